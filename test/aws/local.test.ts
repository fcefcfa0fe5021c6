import { CreateTableCommand, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { openAwsStore } from "../../lib/aws/local.js";
import { consume, freshKey, messages, put, write } from "../contract/stores.js";
import { startEmulators } from "../support/emulators.js";

async function emulators() {
  const aws = await startEmulators();
  onTestFinished(aws.close);
  return aws;
}

async function open(options) {
  const store = await openAwsStore(options);
  onTestFinished(store.close);
  return store;
}

afterEach(() => vi.unstubAllEnvs());

test("a second opening finds what the first left, and another name finds nothing", async () => {
  const { url: endpoint } = await emulators();
  const key = freshKey();
  const first = await open({ endpoint });
  const written = await write(first.table, put(key));
  await first.queue.send("wake", messages("kept"));

  const second = await open({ endpoint });
  expect(await second.table.get(key)).toMatchObject(written);
  expect(await consume(second.queue, "wake")).toEqual(["kept"]);
  expect(await (await open({ endpoint, name: "other" })).table.get(key)).toBeUndefined();
});

test("expiry is turned on once", async () => {
  const aws = await emulators();
  const { exchanges } = aws.record();
  await open({ endpoint: aws.url });
  await open({ endpoint: aws.url });
  expect(exchanges.filter(({ action }) => action === "UpdateTimeToLive")).toMatchObject([
    { input: { TimeToLiveSpecification: { Enabled: true, AttributeName: "x" } } },
  ]);
});

test.each([
  ["AWS_ENDPOINT_URL_SQS", "sqs", "dynamodb"],
  ["AWS_ENDPOINT_URL_DYNAMODB", "dynamodb", "sqs"],
])("%s sets one service apart", async (variable, moved, left) => {
  const [common, apart] = [await emulators(), await emulators()];
  const recordings = [common.record(), apart.record()];
  vi.stubEnv(variable, apart.url);
  await open({ endpoint: common.url });
  const seen = recordings.map(({ exchanges }) => [...new Set(exchanges.map((e) => e.service))]);
  expect(seen).toEqual([[left], [moved]]);
});

test("an emulator needs no credentials and no region", async () => {
  const { url: endpoint } = await emulators();
  const unset = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_DEFAULT_REGION"];
  for (const name of unset) vi.stubEnv(name, undefined);
  expect(await (await open({ endpoint })).table.increment(freshKey())).toBe(1);
});

test("an endpoint that fails is named in the error", async () => {
  const aws = await emulators();
  aws.inject({ fault: "error", times: Infinity });
  await expect(open({ endpoint: aws.url })).rejects.toThrow(`DynamoDB and SQS at ${aws.url}`);
});

test("someone else's table of the same name is refused", async () => {
  const { url: endpoint } = await emulators();
  const client = new DynamoDBClient({ endpoint });
  onTestFinished(() => client.destroy());
  await client.send(
    new CreateTableCommand({
      TableName: "wakelock",
      BillingMode: "PAY_PER_REQUEST",
      KeySchema: [{ AttributeName: "id", KeyType: "HASH" }],
      AttributeDefinitions: [{ AttributeName: "id", AttributeType: "S" }],
    }),
  );
  await expect(open({ endpoint })).rejects.toThrow("so Wakelock did not make it");
});
