import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { postWebhook } from "../../lib/plane/ports/webhook.js";

async function listen() {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    response.writeHead(request.url === "/moved" ? 302 : 200, { location: "/login" }).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { requests, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test("a user and password in the URL go as basic authentication", async () => {
  const { requests, host } = await listen();
  await postWebhook(`http://${host}/open`, {});
  await postWebhook(`http://bot:p%40ss%@${host}/guarded?key=1`, {});
  expect(requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ["/open", undefined],
    ["/guarded?key=1", `Basic ${btoa("bot:p@ss%")}`],
  ]);
});

test("a redirect is a failure, since following it would drop the body", async () => {
  const { requests, host } = await listen();
  await expect(postWebhook(`http://${host}/moved`, {})).rejects.toThrow("answered 302");
  expect(requests).toHaveLength(1);
});
