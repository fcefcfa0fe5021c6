/** Reading a request: its caller, and its query or body. */
import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Endpoint } from "../model/endpoints.js";
import { describeProblems, messageOf } from "../model/fields.js";
import { limits } from "../model/limits.js";
import { anyOf } from "../model/phrases.js";
import type { Plane } from "../plane/ports/plane.js";
import { forbid, RequestError } from "../plane/replies/request-error.js";
import { authenticate, type Principal } from "../plane/requests/tokens.js";

const limitBody = bodyLimit({
  maxSize: limits.requestBytes,
  onError() {
    const message = "A request may have at most 1 MiB. Put long text in a file and name its path.";
    throw new RequestError("too_large", "request_too_large", message);
  },
});

export async function authenticateRequest(
  plane: Plane,
  context: Context,
  { roles }: Endpoint,
): Promise<Principal> {
  const token = /^bearer +(\S+) *$/i.exec(context.req.header("authorization") ?? "")?.[1];
  if (token === undefined) {
    throw new RequestError(
      "unauthenticated",
      "missing_token",
      "Send a token, as `Authorization: Bearer TOKEN`.",
    );
  }
  const caller = await authenticate(plane, token);
  if (!roles.includes(caller.role)) {
    const others = anyOf(roles.filter((role) => !["run", "pod", "takeover"].includes(role)));
    forbid(`A token of role ${caller.role} may not do this. It needs the role ${others}.`);
  }
  return caller;
}

export async function readInput(context: Context, endpoint: Endpoint): Promise<unknown> {
  const raw = endpoint.method === "GET" ? queryOf(context) : jsonOf(await readBody(context));
  const input = endpoint.input.safeParse(raw);
  if (input.success) return input.data;
  throw new RequestError("invalid", "invalid_request", describeProblems(input.error));
}

/** An empty parameter, such as `issue` in `?issue=&agent=coder`, counts as not given. */
function queryOf(context: Context): Record<string, string> {
  return Object.fromEntries(
    Object.entries(context.req.query()).filter(([, value]) => value !== ""),
  );
}

async function readBody(context: Context): Promise<string> {
  await limitBody(context, async () => {});
  return context.req.text();
}

function jsonOf(body: string): unknown {
  const text = body.trim();
  try {
    return text === "" ? {} : JSON.parse(text);
  } catch (error) {
    throw new RequestError("invalid", "invalid_json", `The body is not JSON: ${messageOf(error)}`);
  }
}
