/** What AWS does and emulators do not, injected in front of them. */
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { SQSClient } from "@aws-sdk/client-sqs";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { clientConfig, sqsConfig } from "../../lib/aws/client-config.js";
import { createDynamoTable } from "../../lib/aws/dynamo-table.js";
import { type AwsStore, openAwsStore } from "../../lib/aws/local.js";
import { createSqsQueue } from "../../lib/aws/sqs-queue.js";
import { commitOf, consume, freshKey, messages, put, receive, write } from "../contract/stores.js";
import { type Emulators, startEmulators } from "../support/emulators.js";

let aws: Emulators;
let table: AwsStore["table"];
let queue: AwsStore["queue"];
let queueUrls: AwsStore["queueUrls"];
let close: AwsStore["close"];

beforeAll(async () => {
  aws = await startEmulators();
  ({ table, queue, queueUrls, close } = await openAwsStore({ endpoint: aws.url }));
});
afterEach(() => aws.clearFaults());
afterAll(async () => {
  close();
  await aws.close();
});

function record() {
  const recording = aws.record();
  onTestFinished(recording.stop);
  return recording;
}

const shapes = {
  put: (key) => commitOf(put(key, "absent")),
  delete: (key) => commitOf({ type: "delete", key, expected: "absent" }),
  transaction: (key) => commitOf(put(key, "absent"), put(freshKey())),
};

describe("commits", () => {
  test("a lone write needs no transaction, and a transaction's token is its commit's id", async () => {
    const { exchanges } = record();
    const transaction = shapes.transaction(freshKey());
    for (const commit of [shapes.put(freshKey()), shapes.delete(freshKey()), transaction]) {
      await table.commit(commit);
    }
    expect(exchanges).toMatchObject([
      { action: "PutItem" },
      { action: "DeleteItem" },
      { action: "TransactWriteItems", input: { ClientRequestToken: transaction.id } },
    ]);
  });

  test.each([
    ["put", "conflict"],
    ["delete", "conflict"],
    ["transaction", "conflict"],
    ["transaction", "throttle"],
  ] as const)("a %s that meets a %s is a conflict, and can be sent again", async (shape, fault) => {
    const key = freshKey();
    const commit = shapes[shape](key);
    aws.inject({ fault });
    expect(await table.commit(commit)).toBe("conflict");
    expect(await table.get(key)).toBeUndefined();
    expect(await table.commit(commit)).toBe("committed");
  });

  test("a cancellation that no retry can mend is thrown", async () => {
    aws.inject({ fault: "invalid" });
    await expect(table.commit(shapes.transaction(freshKey()))).rejects.toThrow("ValidationError");
  });

  test.each([
    ["put", "lostReply"],
    ["put", "throttle"],
    ["put", "error"],
    ["transaction", "lostReply"],
    ["transaction", "error"],
  ] as const)("a %s rides out a %s", async (shape, fault) => {
    const key = freshKey();
    const commit = shapes[shape](key);
    const injected = aws.inject({ fault });
    expect(await table.commit(commit)).toBe("committed");
    expect(injected.hits()).toBe(1);
    expect(await table.get(key)).toMatchObject({ version: commit.id });
  });

  test("a put that landed unheard and was then overwritten is never called a conflict", async () => {
    const key = freshKey();
    let later;
    aws.inject({
      fault: "lostReply",
      meanwhile: async () => {
        later = await write(table, put(key));
      },
    });
    await expect(table.commit(shapes.put(key))).rejects.toThrow("may have landed");
    expect(await table.get(key)).toMatchObject(later);
  });

  test("a delete that landed unheard is never called a conflict", async () => {
    const key = freshKey();
    const expected = await write(table, put(key));
    aws.inject({ fault: "lostReply" });
    const removal = commitOf({ type: "delete", key, expected });
    await expect(table.commit(removal)).rejects.toThrow("may have landed");
  });

  test("a transaction that landed unheard, and whose retry is cancelled, is thrown", async () => {
    aws.inject({ fault: "lostReply" });
    aws.inject({ fault: "conflict" });
    await expect(table.commit(shapes.transaction(freshKey()))).rejects.toThrow("may have landed");
  });

  test("an outage is thrown after three attempts", async () => {
    const outage = aws.inject({ fault: "error", times: Infinity });
    await expect(table.commit(shapes.put(freshKey()))).rejects.toThrow("Injected");
    expect(outage.hits()).toBe(3);
  });

  test("a counter's lost reply leaves a gap", async () => {
    const key = freshKey();
    aws.inject({ fault: "lostReply" });
    expect([await table.increment(key), await table.increment(key)]).toEqual([2, 3]);
  });
});

describe("reads", () => {
  const { pk } = freshKey();
  const keys = ["1", "2", "3", "4"].map((sk) => ({ pk, sk }));
  beforeAll(async () => {
    const indexed = (order) => ({ listed: { names: [pk], order }, due: { shard: 0, at: 1 } });
    await write(table, ...keys.map((key) => put(key, "absent", indexed(key.sk))));
  });

  test("every read of the table itself is consistent", async () => {
    const { exchanges } = record();
    await table.get(keys[0]!);
    await table.query({ pk, limit: 1 });
    await table.getMany(keys);
    const asked = exchanges.map(({ input }) => input.RequestItems?.wakelock ?? input);
    expect(asked.map((input) => input.ConsistentRead)).toEqual([true, true, true]);
  });

  test("unprocessed keys are asked for again", async () => {
    aws.inject({ fault: "unprocessedKeys", times: 2 });
    expect(await table.getMany(keys)).toMatchObject(keys);
  });

  test("a key that stays unprocessed is thrown, and never passed off as absent", async () => {
    aws.inject({ fault: "unprocessedKeys", times: Infinity });
    await expect(table.getMany(keys)).rejects.toThrow("BatchGetItem left 1 of its entries");
  });

  test.each([
    ["query", () => table.query({ pk, limit: 3 })],
    ["list", () => table.list({ position: 0, name: pk, limit: 3 })],
    ["due", () => table.due({ shard: 0, until: 1, limit: 3 })],
  ])("%s follows short and empty pages", async (_, read) => {
    const whole = await read();
    aws.inject({ fault: "shortPage" });
    const empty = aws.inject({ fault: "emptyPage" });
    expect(whole).toHaveLength(3);
    expect(await read()).toEqual(whole);
    expect(empty.hits()).toBe(1);
  });

  test("a call that hangs is tried again, while a long poll is left to wait", async () => {
    // The functions' own clients: those for an emulator are more patient.
    const dynamo = new DynamoDBClient({ ...clientConfig, endpoint: aws.url });
    const sqs = new SQSClient({ ...sqsConfig, endpoint: aws.url });
    const table = createDynamoTable(dynamo, "wakelock");
    const queue = createSqsQueue(sqs, (name) => queueUrls[name]);
    const { counts } = record();
    const polled = consume(queue, "recovery");
    aws.inject({ fault: "hang", when: ({ action }) => action === "GetItem" });
    expect(await table.get(keys[0]!)).toMatchObject(keys[0]!);
    await queue.send("recovery", messages("at last"));
    expect(await polled).toEqual(["at last"]);
    expect(counts()).toMatchObject({ GetItem: 2, ReceiveMessage: 1 });
  });
});

describe("queues", () => {
  test("only the entries that failed in a batch are sent or deleted again", async () => {
    const { exchanges } = record();
    aws.inject({ fault: "partialBatch" });
    await queue.send("wake", messages("a", "b", "c"));
    aws.inject({ fault: "partialBatch" });
    expect(await consume(queue, "wake", 3)).toEqual(["a", "b", "c"]);
    expect(exchanges.flatMap(({ input }) => input.Entries?.length ?? [])).toEqual([3, 1, 3, 1]);
  });

  test("a message that SQS keeps failing is thrown", async () => {
    aws.inject({ fault: "partialBatch", times: Infinity });
    await expect(queue.send("wake", messages("a"))).rejects.toThrow("SendMessageBatch left 1");
  });

  test("times round up to seconds, and stay within 900 s and 12 h of the receive", async () => {
    const { exchanges } = record();
    await queue.send(
      "claim",
      [0, 60_001, 1e9].map((delayMs) => ({ body: "x", delayMs })),
    );
    const [message] = await receive(queue, "claim");
    await queue.hide("claim", message!.receiptHandle, 1e9);
    expect(exchanges[0]?.input.Entries.map((entry) => entry.DelaySeconds)).toEqual([0, 61, 900]);
    expect(exchanges.at(-1)?.input.VisibilityTimeout).toBe(12 * 3600 - 180);
  });

  test("a dead letter is deleted only once its copy has been accepted", async () => {
    await queue.deadLetter("wake", "precious", "A test");
    const { counts } = record();
    aws.inject({ fault: "error", times: 3, when: ({ action }) => action === "SendMessageBatch" });
    await expect(queue.redrive("wake", 1)).rejects.toThrow("Injected");
    expect(counts()).not.toHaveProperty("DeleteMessageBatch");
  });
});
