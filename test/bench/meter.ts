/** Counts what DynamoDB and SQS would bill for the requests that the emulators answer. */
import { tableDefinition } from "../../lib/aws/definitions.js";
import type { Exchange } from "../support/emulators.js";
import type { AwsInput } from "../support/emulators-protocol.js";
import { sum } from "./figures.js";

const unitBytes = { read: 4_096, write: 1_024 };
/** What DynamoDB adds to each stored item and index entry. */
const overheadBytes = 100;

const nothing = {
  readUnits: 0,
  writeUnits: 0,
  indexUnits: 0,
  storedBytes: 0,
  /** Of DynamoDB, but for transactions. */
  plainRequests: 0,
  transactions: 0,
  /** But for empty receives, whose number depends on who polls. */
  sqsRequests: 0,
  batchesReceived: 0,
  /** The messages that runners received, which invoke no function. */
  notifications: 0,
};

export type Usage = typeof nothing;

/** Names count, and a number takes a byte for each two digits and one more. */
function bytesOf(item: AwsInput = {}) {
  const sizes = Object.entries<AwsInput>(item).map(
    ([name, { S, N }]) =>
      name.length + (S === undefined ? Math.ceil(N.length / 2) + 1 : Buffer.byteLength(S)),
  );
  return sum(sizes);
}

/** Finding or deleting nothing costs a unit too. */
const unitsOf = (bytes: number, kind: keyof typeof unitBytes) =>
  Math.max(1, Math.ceil(bytes / unitBytes[kind]));

/** The item's entry in each index, or undefined where it has none. */
function entriesOf(item: AwsInput) {
  return tableDefinition.indexes.map(({ partitionKey: { name: p }, sortKey: { name: s } }) =>
    item?.[p] && item[s] ? { pk: item.pk, sk: item.sk, [p]: item[p], [s]: item[s] } : undefined,
  );
}

function storedBytesOf(item: AwsInput) {
  return sum([item, ...entriesOf(item)].map((each) => (each ? bytesOf(each) + overheadBytes : 0)));
}

/** An entry that moves is deleted and put, and one that stays is free: indexes hold only keys. */
function indexWrites(before: AwsInput, after: AwsInput) {
  const fresh = entriesOf(after);
  const changed = entriesOf(before).flatMap((old, index) =>
    JSON.stringify(old) === JSON.stringify(fresh[index]) ? [] : [old, fresh[index]],
  );
  return changed.filter(Boolean).length;
}

/** Making and describing a table costs nothing. */
const setUpActions = /^(Create|Describe|Update)(Table|TimeToLive)$/;

export function createMeter() {
  /** A copy of the table, since a write is billed by the larger of the old item and the new. */
  const items = new Map<string, AwsInput>();
  let usage = { ...nothing };

  function write({ Item, Key }: AwsInput, factor: number, applies: boolean) {
    const { pk, sk } = Item ?? Key;
    const key = JSON.stringify([pk.S, sk.S]);
    const before = items.get(key);
    usage.writeUnits += factor * unitsOf(Math.max(bytesOf(before), bytesOf(Item)), "write");
    if (!applies) return;
    usage.indexUnits += indexWrites(before, Item);
    usage.storedBytes += storedBytesOf(Item) - storedBytesOf(before);
    if (Item) items.set(key, Item);
    else items.delete(key);
  }

  function addDynamo({ action, input, output }: Exchange) {
    if (setUpActions.test(action)) return;
    const succeeded = output.__type === undefined;
    usage[action === "TransactWriteItems" ? "transactions" : "plainRequests"] += 1;
    if (action === "GetItem") usage.readUnits += unitsOf(bytesOf(output.Item), "read");
    else if (action === "BatchGetItem") {
      const asked = Object.values<AwsInput>(input.RequestItems).flatMap(({ Keys }) => Keys);
      const found = Object.values(output.Responses).flat();
      usage.readUnits += sum(asked.map((_, index) => unitsOf(bytesOf(found[index]), "read")));
    } else if (action === "Query") {
      const units = unitsOf(sum(output.Items.map(bytesOf)), "read");
      usage.readUnits += input.ConsistentRead ? units : units / 2;
    } else if (action === "PutItem" || action === "DeleteItem") write(input, 1, succeeded);
    else if (action === "UpdateItem") write(input, 1, false);
    else if (action === "TransactWriteItems") {
      for (const { Put, Delete, ConditionCheck } of input.TransactItems) {
        write(Put ?? Delete ?? ConditionCheck, 2, succeeded && !ConditionCheck);
      }
    } else throw new Error(`The meter has no price for ${action}.`);
  }

  return {
    add(exchange: Exchange) {
      if (exchange.service === "dynamodb") return addDynamo(exchange);
      const isReceive = exchange.action === "ReceiveMessage";
      if (isReceive && !exchange.output.Messages?.length) return;
      usage.sqsRequests += 1;
      const isByRunner = /notifications$/.test(exchange.input.QueueUrl);
      if (isReceive) usage[isByRunner ? "notifications" : "batchesReceived"] += 1;
    },
    /** What has been used since the last call. */
    take() {
      const taken = usage;
      usage = { ...nothing };
      return taken;
    },
  };
}
