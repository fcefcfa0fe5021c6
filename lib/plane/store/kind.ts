/** How a kind of record becomes an item, and an item a record. */
import { crc32 } from "node:zlib";
import type * as z from "zod";
import { secondMs } from "../../model/duration.js";
import { describeProblems } from "../../model/fields.js";
import { parseTolerantly } from "../../model/tolerant.js";
import { sortable } from "../../rules/wait-queues.js";
import {
  type Item,
  type ItemDraft,
  type Key,
  type ListPosition,
  listPositions,
} from "../ports/table.js";

/** Every item has this format. Raise it, with a migration, whenever older code would lose data. */
export const format = 1;

export const dueShards = 8;

export interface Stored {
  readonly id: string;
  readonly dueAt?: number | null;
  readonly createdAt?: number;
}

/** A small item that is derived from a record, and is written and deleted along with it. */
export interface Row extends Key {
  readonly data: object;
  readonly listed?: Item["listed"];
}

/** An ordered list of records, which is spread over the index partitions that `names` gives. */
export interface List {
  readonly position: ListPosition;
  readonly names: readonly string[];
}

export interface Kind<T extends Stored> {
  readonly name: string;
  readonly schema: z.ZodType<T>;
  /** The kind's ids are `<partition>/<sort key>`, so that a partition can be read in order. */
  readonly partitioned?: boolean;
  /** The lists that a record is in, at most one for each position. They sort by `createdAt`. */
  lists?(record: T): readonly (List | false)[];
  rows?(record: T): readonly Row[];
  /** The wait queues whose runs a change to the record may free. */
  frees?(before: T, after: T): readonly string[];
  expiresAt?(record: T): number | null;
}

/** Thrown on reading an item that this version does not understand, and so must not rewrite. */
export class FormatError extends Error {
  override readonly name = "FormatError";
}

export function shardOf(id: string, shards: number): number {
  return crc32(id) % shards;
}

export function keyOf<T extends Stored>(kind: Kind<T>, id: string): Key {
  if (!kind.partitioned) return { pk: `${kind.name}#${id}`, sk: "-" };
  const cut = id.lastIndexOf("/");
  return { pk: `${kind.name}#${id.slice(0, cut)}`, sk: id.slice(cut + 1) };
}

export function encode<T extends Stored>(kind: Kind<T>, record: T, version: string): Item {
  const key = keyOf(kind, record.id);
  const { dueAt = null, createdAt = 0 } = record;
  const lists = kind.lists?.(record).filter((list) => list !== false) ?? [];
  const partitions = listPositions.map((position) => {
    const names = lists.find((list) => list.position === position)?.names;
    return names?.[shardOf(record.id, names.length)] ?? null;
  });
  const names = partitions.slice(0, partitions.findLastIndex((name) => name !== null) + 1);
  const expiresAt = kind.expiresAt?.(record) ?? null;
  const item: ItemDraft = { pk: key.pk, sk: key.sk, version, format, data: JSON.stringify(record) };
  if (dueAt !== null) item.due = { shard: shardOf(key.pk, dueShards), at: Math.ceil(dueAt) };
  if (names.length > 0) item.listed = { names, order: `${sortable(createdAt)}#${record.id}` };
  if (expiresAt !== null) item.expiresAtSeconds = Math.ceil(expiresAt / secondMs);
  return item;
}

/** Turns a record that is derived from another into one of that record's rows. */
export function asRow<T extends Stored>(kind: Kind<T>, record: T): Row {
  const { pk, sk, listed } = encode(kind, record, "");
  return { pk, sk, listed, data: record };
}

export function decode<T>(schema: z.ZodType<T>, item: Item): T {
  const where = `Item ${item.pk} ${item.sk}`;
  if (item.format > format) {
    const formats = `has format ${item.format}, and this version of Wakelock knows ${format}`;
    throw new FormatError(`${where} ${formats}. Upgrade Wakelock.`);
  }
  let data: unknown;
  try {
    data = JSON.parse(item.data);
  } catch (cause) {
    throw new FormatError(`${where} is damaged: its data is not JSON.`, { cause });
  }
  const parsed = parseTolerantly(schema, data);
  if (!parsed.success)
    throw new FormatError(`${where} is damaged: ${describeProblems(parsed.error)}.`);
  return parsed.data;
}
