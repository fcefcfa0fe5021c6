import { once } from "node:events";
import { createServer } from "node:net";

export const loopback = "127.0.0.1";

/** A port that a run was given looks free until it is bound, and must not be given twice. */
const promisedPorts = new Set<number>();

export async function reservePort(): Promise<number> {
  const server = createServer().listen(0, loopback);
  await once(server, "listening");
  const address = server.address();
  const bound = typeof address === "object" ? address?.port : undefined;
  // The server stays open during the next try, so the system cannot offer the same port again.
  const port = bound === undefined || promisedPorts.has(bound) ? await reservePort() : bound;
  promisedPorts.add(port);
  await once(server.close(), "close");
  return port;
}

export function releasePort(port: number): void {
  promisedPorts.delete(port);
}
