import type { ServerResponse } from "node:http";
import { expect, test } from "vitest";
import { devConnectionFile, writeConnectionFile } from "../../lib/cli/connection-file.js";
import { createRetryingClient } from "../../lib/cli/retrying-client.js";
import { scratchDirectory } from "../support/scratch.js";
import { standIn } from "./stand-in.js";

const patienceMs = 30_000;
const failWith = (status: number) => (response: ServerResponse) => response.writeHead(status).end();
const hangUp = (response: ServerResponse) => response.destroy();

async function failingOnce(fault: (response: ServerResponse) => unknown) {
  const { url, requests } = await standIn((response, _, nth) =>
    nth === 1 ? fault(response) : response.end('{"paused": [], "moved": 1}'),
  );
  return {
    requests,
    client: createRetryingClient({ url, token: "t", source: "flags" }, patienceMs),
  };
}

test.each([
  ["a lost reply", hangUp],
  ["a 503", failWith(503)],
])("after %s, only a write that is safe to repeat is repeated", async (_, fault) => {
  const safe = await failingOnce(fault);
  await safe.client.pause();
  expect(safe.requests).toHaveLength(2);

  const unsafe = await failingOnce(fault);
  const name = '","idempotencyKey":"';
  await expect(unsafe.client.createToken({ name, role: "admin" })).rejects.toThrow();
  expect(unsafe.requests).toHaveLength(1);
});

test("a write that takes an idempotency key is repeated only if it has one", async () => {
  for (const [idempotencyKey, tries] of [
    ["key", 2],
    [undefined, 1],
  ] as const) {
    const { client, requests } = await failingOnce(failWith(503));
    await expect(client.createWake({ agent: "coder", idempotencyKey })).rejects.toThrow();
    expect(requests).toHaveLength(tries);
  }
});

test("any request is repeated after a throttle, and none after a refusal", async () => {
  const throttled = await failingOnce(failWith(429));
  expect(await throttled.client.redriveDeadLetters()).toEqual({ moved: 1 });

  const refused = await failingOnce(failWith(403));
  await expect(refused.client.pause()).rejects.toMatchObject({ status: 403 });
  expect(refused.requests).toHaveLength(1);
});

test("a dev that restarts on another port is found again, with its new token", async () => {
  const [old, restarted] = [await standIn(), await standIn()];
  const file = devConnectionFile(scratchDirectory());
  const client = createRetryingClient(
    { url: old.url, token: "a", source: "dev", file },
    patienceMs,
  );
  await old.close();
  const listing = client.listAgents();
  await writeConnectionFile(file, { url: restarted.url, token: "b" });
  await listing;
  expect(restarted.requests).toMatchObject([{ path: "/v1/agents", token: "b" }]);
});
