import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface SeenRequest {
  method: string;
  path: string;
  token: string | undefined;
  body: string;
}

/** A loopback server that records its requests. By default it answers each with an empty list. */
export async function standIn(
  answer: (response: ServerResponse, request: SeenRequest, nth: number) => unknown = (response) =>
    response.end('{"items": [], "nextCursor": null}'),
) {
  const requests: SeenRequest[] = [];
  const server = createServer(async (request, response) => {
    const { method = "", url: path = "", headers } = request;
    const token = headers.authorization?.replace("Bearer ", "");
    const seen = { method, path, token, body: await text(request) };
    await answer(response, seen, requests.push(seen));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.closeAllConnections();
    return new Promise<void>((resolve) => server.close(() => resolve()));
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, close };
}

/** Passes a request on to a real API. The function that it gives sends the reply back. */
export async function relay(url: string, { method, path, token, body }: SeenRequest) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const reply = await fetch(url + path, { method, headers, body: body || undefined });
  const own = [...reply.headers].filter(([name]) => name.startsWith("wakelock-"));
  const answer = await reply.text();
  return (response: ServerResponse) =>
    response.writeHead(reply.status, Object.fromEntries(own)).end(answer);
}
