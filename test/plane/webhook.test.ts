import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { Config } from "../../lib/model/config.js";
import { postWebhook } from "../../lib/plane/ports/webhook.js";
import { webhookEvent } from "../../lib/plane/replies/webhook-event.js";
import { createWorld } from "../support/world.js";

const secretOf = (bytes: number, fill = 251) =>
  `whsec_${Buffer.alloc(bytes, fill).toString("base64")}`;

async function listen({ failures = 0 } = {}) {
  const requests: (IncomingMessage & { body: string })[] = [];
  const server = createServer(async (request, response) => {
    requests.push(Object.assign(request, { body: await text(request) }));
    if (requests.length <= failures) return response.writeHead(502).end();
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

test("each try is signed under one id, and the Standard Webhooks library accepts it", async () => {
  const { requests, host } = await listen({ failures: 1 });
  const webhookSecret = secretOf(32);
  const world = await createWorld({ settings: { webhookUrl: `http://${host}/`, webhookSecret } });
  world.post = postWebhook;
  await world.issue();
  await (await world.start()).finish();
  await world.advance("5m");

  expect(requests).toHaveLength(2);
  for (const { body, headers } of requests) {
    const event = new Webhook(webhookSecret).verify(body, headers);
    expect(event).toMatchObject({ event: "review_ready", id: requests[0].headers["webhook-id"] });
    expect(headers["webhook-id"]).toBe(event.id);
    expect(() => new Webhook(secretOf(32, 1)).verify(body, headers)).toThrow("signature");
  }
  expect(JSON.stringify(world.logs)).toContain("The webhook failed");
  expect(JSON.stringify([world.logs, requests[0].body])).not.toContain(webhookSecret.slice(6));
});

test("a post is signed as UTF-8, and is not signed without a secret", async () => {
  const { requests, host } = await listen();
  const event = { id: "one", text: "Größe 🙂" };
  await postWebhook(`http://${host}/`, event, secretOf(64));
  await postWebhook(`http://${host}/`, event);
  expect(new Webhook(secretOf(64)).verify(requests[0].body, requests[0].headers)).toEqual(event);
  expect(requests[1].headers).not.toHaveProperty("webhook-signature");
});

test("only an admin can read the secret", async () => {
  const world = await createWorld({ settings: { webhookSecret: secretOf(24) } });
  for (const role of ["viewer", "operator"]) {
    const { token } = await world.client.createToken({ name: role, role });
    const headers = { authorization: `Bearer ${token}` };
    expect((await world.app.request("/v1/config", { headers })).status).toBe(403);
  }
});

test.each([
  ["webhookSecret", secretOf(23), "openssl rand"],
  ["webhookSecret", secretOf(65), "openssl rand"],
  ["webhookSecret", secretOf(32).slice(6), "openssl rand"],
  ["webhookSecret", `whsec_${"not base64 ".repeat(4)}`, "openssl rand"],
  ["dashboardUrl", "http://127.0.0.1:7420/#token=abc", "only the address"],
  ["dashboardUrl", "https://me:abc@wakelock.example", "only the address"],
])("%s: %s is refused", (key, value, advice) => {
  const { error } = Config.safeParse({ settings: { [key]: value } });
  expect(error.issues).toMatchObject([{ message: expect.stringContaining(advice) }]);
});

test("an event links to its issue, or else to the overview", async () => {
  const dashboardUrl = "https://wakelock.example";
  const world = await createWorld({
    settings: { webhookUrl: "http://127.0.0.1/hook", dashboardUrl },
  });
  const { identifier } = await world.issue();
  await (await world.start()).finish();
  world.silence();
  await world.advance("5m");
  expect(world.posts).toMatchObject([
    { event: "review_ready", url: `${dashboardUrl}/#/issues/${identifier}` },
    { event: "runner_offline", url: `${dashboardUrl}/#/` },
  ]);
  for (const { text, plainText, url } of world.posts) expect(text).toBe(`${plainText}\n${url}`);
});

const eventWith = (text: string, url?: string) =>
  webhookEvent({ id: "one", createdAt: 0 }, { event: "question", text }, url);

test("text notifies nobody and hides no link in a chat tool", () => {
  const written = "<!channel> @here <http://a.example|b> [c](http://d.example) &lt; me@e.example";
  expect(eventWith(written)).toMatchObject({
    plainText: written,
    text: "&lt;!channel&gt; @\u200bhere &lt;http://a.example|b&gt; [c]\u200b(http://d.example) &amp;lt; me@e.example",
  });
});

test("a long text is cut before its link", () => {
  const { text, plainText } = eventWith("é".repeat(5_000), "https://wakelock.example");
  expect(text).toBe(`${"é".repeat(1_500)}…\nhttps://wakelock.example/#/`);
  expect(plainText).toHaveLength(5_000);
});

test("links lead to where the config was last applied, even if it was unchanged", async () => {
  const world = await createWorld({ settings: { webhookUrl: "http://127.0.0.1/hook" } });
  const { config } = await world.client.getConfig();
  const applyAt = (origin: string, dryRun: boolean) =>
    world.app.request(`${origin}/v1/config`, {
      method: "PUT",
      headers: { authorization: `Bearer ${world.token}`, "content-type": "application/json" },
      body: JSON.stringify({ config, dryRun }),
    });
  const reply = await applyAt("https://moved.example", false);
  expect(await reply.json()).toMatchObject({ changed: false });
  await applyAt("https://trial.example", true);
  await world.issue();
  await (await world.start()).finish();
  expect(world.posts[0].url).toMatch("https://moved.example/#/issues/");
});
