import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { errorFields, type Log } from "../../model/log.js";
import { systemCodeOf } from "../../system/os-error.js";
import { CliError } from "../errors.js";
import { defaultPort } from "./defaults.js";

export interface Listener {
  readonly url: string;
  close(): Promise<void>;
}

const loopback = "127.0.0.1";
/** How long in-flight requests may take once the server is closing. */
const closeGraceMs = 1_000;

/** Serves on loopback. With no port it takes the default one, or any free one if that is taken. */
export async function listen(
  handler: (request: Request) => Response | Promise<Response>,
  port: number | undefined,
  log: Log,
): Promise<Listener> {
  const server = createServer(getRequestListener(handler, { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port ?? defaultPort, loopback), "listening");
  } catch (cause) {
    const code = systemCodeOf(cause);
    if (code !== "EADDRINUSE" && code !== "EACCES") throw cause;
    if (port === undefined) return listen(handler, 0, log);
    const why = code === "EACCES" ? "is closed to this user" : "is already in use";
    const hint = "Choose another with --port. Port 0 picks a free one.";
    throw new CliError(`Port ${port} ${why}.`, { exit: "conflict", hint, cause });
  }
  // With no descriptors left a connection cannot be accepted, but the server goes on listening.
  server.on("error", (error) => log.error("Cannot accept a connection", errorFields(error)));
  const address = server.address();
  if (address === null || typeof address === "string") throw new Error("The server has no port.");
  return { url: `http://${loopback}:${address.port}`, close: () => close(server) };
}

async function close(server: Server): Promise<void> {
  const timer = setTimeout(() => server.closeAllConnections(), closeGraceMs);
  await once(server.close(), "close");
  clearTimeout(timer);
}
