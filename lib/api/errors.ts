import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { errorFields } from "../model/log.js";
import type { Plane } from "../plane/ports/plane.js";
import { RequestError, type RequestErrorKind } from "../plane/replies/request-error.js";
import { UnreadableConfigError } from "../plane/store/installation.js";
import { FormatError } from "../plane/store/kind.js";
import { ContentionError } from "../plane/store/step.js";

const statuses: Record<RequestErrorKind, ContentfulStatusCode> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
};

export function errorResponse(plane: Plane, context: Context, error: unknown): Response {
  const reply = (status: ContentfulStatusCode, code: string, message: string): Response =>
    context.json({ error: { code, message } }, status);

  if (error instanceof RequestError) return reply(statuses[error.kind], error.code, error.message);
  if (error instanceof ContentionError) {
    context.header("retry-after", "1");
    const message = "Others kept changing the same thing, and nothing was written. Try again.";
    return reply(503, "busy", message);
  }
  const { method, path } = context.req;
  plane.log.error("Request failed", { method, path, ...errorFields(error) });
  plane.count("Faults");
  if (error instanceof UnreadableConfigError) return reply(500, "config_unreadable", error.message);
  if (error instanceof FormatError) return reply(500, "unknown_format", error.message);
  const message =
    "The request failed, and may or may not have taken effect. The server's log says why.";
  return reply(500, "internal_error", message);
}
