import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openAwsStore } from "../../lib/aws/local.js";
import { openEmbeddedStore } from "../../lib/embedded/store.js";
import type { QueueName } from "../../lib/model/messages.js";
import type { PollableQueue, QueueRecord } from "../../lib/plane/ports/queue.js";
import type { Action, Expected, Item, Key, Table } from "../../lib/plane/ports/table.js";
import { startAwsEndpoint } from "../support/emulators.js";

async function openSqlite() {
  const directory = mkdtempSync(join(tmpdir(), "wakelock-test-"));
  const { table, queue, close } = openEmbeddedStore(join(directory, "store.db"));
  return {
    table,
    queue,
    async close() {
      close();
      rmSync(directory, { recursive: true });
    },
  };
}

async function openAws() {
  const emulators = await startAwsEndpoint();
  const { table, queue, close } = await openAwsStore(emulators);
  return {
    table,
    queue,
    async close() {
      close();
      await emulators.close();
    },
  };
}

export const stores = [
  { name: "DynamoDB and SQS", open: openAws },
  { name: "SQLite", open: openSqlite },
];

export function freshKey(sk = "item"): Key {
  return { pk: randomUUID(), sk };
}

/** An action, once the id of its commit is known. */
type Draft = Action | ((version: string) => Action);

export function put(key: Key, expected: Expected = "anything", more: Partial<Item> = {}): Draft {
  return (version) => ({
    type: "put",
    expected,
    item: { ...key, version, format: 1, data: "{}", ...more },
  });
}

export function commitOf(...drafts: Draft[]) {
  const id = randomUUID();
  return { id, actions: drafts.map((draft) => (typeof draft === "function" ? draft(id) : draft)) };
}

/** Commits what must not conflict, and gives the version as an expectation. */
export async function write(table: Table, ...drafts: Draft[]) {
  const commit = commitOf(...drafts);
  const outcome = await table.commit(commit);
  if (outcome !== "committed") throw new Error(`The set-up met a ${outcome}.`);
  return { version: commit.id };
}

export function messages(...bodies: string[]) {
  return bodies.map((body) => ({ body, delayMs: 0 }));
}

/** Receives until it has `count` messages. */
export async function receive(queue: PollableQueue, name: QueueName, count = 1) {
  const signal = AbortSignal.timeout(60_000);
  const records: QueueRecord[] = [];
  while (records.length < count) {
    if (signal.aborted) throw new Error(`Only ${records.length} of ${count} messages came.`);
    records.push(...(await queue.receive(name, signal)));
  }
  return records;
}

/** Receives and deletes `count` messages, and gives their bodies in sorted order. */
export async function consume(queue: PollableQueue, name: QueueName, count = 1) {
  const records = await receive(queue, name, count);
  await queue.delete(
    name,
    records.map((record) => record.receiptHandle),
  );
  return records.map((record) => record.body).sort();
}
