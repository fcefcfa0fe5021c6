import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import {
  BatchGetCommand,
  DynamoDBDocumentClient,
  GetCommand,
  QueryCommand,
  type QueryCommandInput,
  UpdateCommand,
} from "@aws-sdk/lib-dynamodb";
import { checkKey, isStorable, keyText } from "../plane/ports/limits.js";
import type { DueQuery, Item, Key, ListQuery, Query, Table } from "../plane/ports/table.js";
import { inBatches } from "./batches.js";
import { dueIndex, listIndex } from "./definitions.js";
import { commitToDynamo } from "./dynamo-commit.js";
import { fromStored, StoredCounter, StoredDueEntry, StoredListEntry } from "./dynamo-item.js";

type Search = Omit<QueryCommandInput, "TableName" | "Limit">;

/** BatchGetItem takes 100 keys but returns at most 16 MB, which fits 40 of the largest items. */
const keysPerBatch = 40;

export function createDynamoTable(dynamo: DynamoDBClient, TableName: string): Table {
  const client = DynamoDBDocumentClient.from(dynamo);

  async function get({ pk, sk }: Key): Promise<Item | undefined> {
    if (!isStorable({ pk, sk })) return undefined;
    const command = new GetCommand({ TableName, Key: { pk, sk }, ConsistentRead: true });
    return fromStored((await client.send(command)).Item);
  }

  async function getMany(keys: readonly Key[]): Promise<(Item | undefined)[]> {
    // DynamoDB refuses a batch that names a key twice.
    const wanted = new Map(
      keys.filter(isStorable).map(({ pk, sk }) => [keyText({ pk, sk }), { pk, sk }]),
    );
    const found = new Map<string, Item>();
    await inBatches("BatchGetItem", [...wanted.values()], keysPerBatch, async (batch) => {
      const RequestItems = { [TableName]: { Keys: [...batch], ConsistentRead: true } };
      const reply = await client.send(new BatchGetCommand({ RequestItems }));
      for (const item of (reply.Responses?.[TableName] ?? []).map(fromStored)) {
        if (item !== undefined) found.set(keyText(item), item);
      }
      const unprocessed = reply.UnprocessedKeys?.[TableName]?.Keys ?? [];
      return batch.filter(({ pk, sk }) =>
        unprocessed.some((key) => key.pk === pk && key.sk === sk),
      );
    });
    return keys.map((key) => found.get(keyText(key)));
  }

  /** A page can be short, or even empty, and still have a next one. */
  async function collect<T>(
    search: Search,
    limit: number,
    decode: (stored: object) => T | undefined,
  ): Promise<T[]> {
    const results: T[] = [];
    let { ExclusiveStartKey } = search;
    while (results.length < limit) {
      const Limit = limit - results.length;
      const page = await client.send(
        new QueryCommand({ ...search, TableName, Limit, ExclusiveStartKey }),
      );
      results.push(...(page.Items ?? []).flatMap((stored) => decode(stored) ?? []));
      ExclusiveStartKey = page.LastEvaluatedKey;
      if (ExclusiveStartKey === undefined) break;
    }
    return results;
  }

  return {
    get,
    getMany,
    async query(query) {
      if (!isStorable({ pk: query.pk, sk: query.prefix || "any" })) return [];
      return collect(partitionSearch(query), query.limit, fromStored);
    },
    async list(query) {
      if (!isStorable({ pk: query.name, sk: query.before ?? "any" })) return [];
      return collect(listSearch(query), query.limit, (stored) => {
        const { pk, sk, o } = StoredListEntry.parse(stored);
        return { pk, sk, order: o };
      });
    },
    async due(query) {
      // DynamoDB refuses a start key that lies outside the range asked for.
      if (query.after !== undefined && query.after.at > query.until) return [];
      return collect(dueSearch(query), query.limit, (stored) => {
        const { pk, sk, da } = StoredDueEntry.parse(stored);
        return { pk, sk, at: da };
      });
    },
    commit: (commit) => commitToDynamo(client, TableName, commit),
    async increment({ pk, sk }, by = 1) {
      checkKey({ pk, sk });
      const command = new UpdateCommand({
        TableName,
        Key: { pk, sk },
        UpdateExpression: "ADD n :by",
        ExpressionAttributeValues: { ":by": by },
        // With UPDATED_NEW, moto leaves out a counter that has not changed.
        ReturnValues: "ALL_NEW",
      });
      return StoredCounter.parse((await client.send(command)).Attributes).n;
    },
  };
}

function partitionSearch({ pk, prefix, after, descending }: Query): Search {
  return {
    ConsistentRead: true,
    KeyConditionExpression: prefix ? "pk = :pk AND begins_with(sk, :prefix)" : "pk = :pk",
    ExpressionAttributeValues: { ":pk": pk, ...(prefix && { ":prefix": prefix }) },
    ExclusiveStartKey: after ? { pk, sk: after } : undefined,
    ScanIndexForward: !descending,
  };
}

function listSearch({ position, name, before }: ListQuery): Search {
  const { indexName, partitionKey } = listIndex(position);
  return {
    IndexName: indexName,
    KeyConditionExpression: `${partitionKey.name} = :name${before ? " AND o < :before" : ""}`,
    ExpressionAttributeValues: { ":name": name, ...(before && { ":before": before }) },
    ScanIndexForward: false,
  };
}

function dueSearch({ shard, until, after }: DueQuery): Search {
  return {
    IndexName: dueIndex.indexName,
    KeyConditionExpression: "ds = :shard AND da <= :until",
    ExpressionAttributeValues: { ":shard": shard, ":until": until },
    ExclusiveStartKey: after && { pk: after.pk, sk: after.sk, ds: shard, da: after.at },
  };
}
