import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { CreateQueueCommand, SQSClient } from "@aws-sdk/client-sqs";
import { expect, onTestFinished, test } from "vitest";
import { sqsConfig } from "../../lib/aws/client-config.js";
import { createNotificationQueues } from "../../lib/aws/notification-queues.js";
import { createNotificationReceiver } from "../../lib/runner/machine/notification-queue.js";
import { startEmulators } from "../support/emulators.js";

const credentials = { accessKeyId: "id", secretAccessKey: "secret", sessionToken: "session" };
const receive = createNotificationReceiver(console);
const { signal } = new AbortController();

function clientOf(endpoint: string) {
  const client = new SQSClient({ ...sqsConfig, endpoint, credentials });
  onTestFinished(() => client.destroy());
  return client;
}

/** No emulator checks a signature, so this works one out from what arrived, as AWS would. */
function signatureOf({ method, url, headers }: IncomingMessage, body: string) {
  const hash = (data: string) => createHash("sha256").update(data).digest("hex");
  const [, scope, names] = /Credential=id\/(\S+), SignedHeaders=(\S+),/.exec(
    headers.authorization!,
  )!;
  const signed = names!.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = [method, url, "", signed.join(""), names, hash(body)].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash(canonical)].join("\n");
  return [...scope!.split("/"), toSign]
    .reduce(
      (key, part) => createHmac("sha256", key).update(part).digest(),
      Buffer.from("AWS4secret"),
    )
    .toString("hex");
}

test("what a runner sends is what was signed, with the action, the queue and the session", async () => {
  const arrived: { request: IncomingMessage; body: string }[] = [];
  const server = createServer(async (request, response) => {
    arrived.push({ request, body: await text(request) });
    response.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const urls = [`${endpoint}/1/first`, `${endpoint}/1/second`];

  const signed = await createNotificationQueues(clientOf(endpoint), urls).signReceive(1);
  expect(JSON.stringify(signed)).not.toContain("secret");
  expect(await receive(signed, signal)).toBe("empty");

  expect(arrived).toHaveLength(1);
  const { request, body } = arrived[0]!;
  expect(request.headers.authorization).toMatch(/host;.*x-amz-security-token;x-amz-target/);
  expect(request.headers.authorization).toContain(`Signature=${signatureOf(request, body)}`);
  expect(request.headers["x-amz-target"]).toBe("AmazonSQS.ReceiveMessage");
  expect(JSON.parse(body)).toMatchObject({ QueueUrl: urls[1], WaitTimeSeconds: 20 });
});

test("each copy of a notification wakes one runner", async () => {
  const aws = await startEmulators();
  onTestFinished(aws.close);
  const client = clientOf(aws.url);
  const { QueueUrl } = await client.send(new CreateQueueCommand({ QueueName: "notifications" }));
  const pool = createNotificationQueues(client, [QueueUrl!]);
  const signed = await pool.signReceive(0);
  const recording = aws.record();

  const waiting = Promise.all([1, 2, 3].map(() => receive(signed, signal)));
  await pool.send(0, 3);
  expect(await waiting).toEqual(Array(3).fill("notified"));
  const messages = recording.exchanges.flatMap(({ output }) => output.Messages ?? []);
  expect(new Set(messages.map(({ MessageId }) => MessageId)).size).toBe(3);
});
