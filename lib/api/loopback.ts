import type { MiddlewareHandler } from "hono";
import { forbid } from "../plane/replies/request-error.js";

const loopbackHost = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

/** Protects a local server from web pages, by refusing DNS rebinding and cross-site requests. */
export const loopbackOnly: MiddlewareHandler = async ({ req }, next) => {
  const host = req.header("host") ?? new URL(req.url).host;
  if (!loopbackHost.test(host))
    forbid("This server answers only as localhost or 127.0.0.1. Use one of those.");

  const origin = req.header("origin");
  if (origin !== undefined && origin.toLowerCase() !== `http://${host.toLowerCase()}`) {
    forbid("This server takes no requests from other sites' pages. Use its own dashboard.");
  }
  await next();
};
