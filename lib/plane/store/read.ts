/** Reads outside a transaction. */
import type * as z from "zod";
import type { Item, Query, Table } from "../ports/table.js";
import type { List } from "./kind.js";
import { decode, FormatError, type Kind, keyOf, type Stored } from "./kind.js";

/** Bounds the work that one page of a filtered list may take. */
const maxRounds = 10;

/**
 * Collects a sentence for each item that cannot be read. A report passes one to its reads, which
 * then skip such items. A decision passes none, so its reads throw.
 */
export type Unreadable = Set<string>;

/** Adds to a reply the field that names the items that were left out, if any were. */
export function withUnreadable<T>(reply: T, unreadable: Unreadable): T & { unreadable?: string[] } {
  return { ...reply, ...(unreadable.size > 0 && { unreadable: [...unreadable] }) };
}

/** Decodes an item. If that fails, it throws, or notes it in `unreadable` and returns undefined. */
export function tryDecode<T>(
  schema: z.ZodType<T>,
  item: Item | undefined,
  unreadable: Unreadable | undefined,
): T | undefined {
  try {
    return item && decode(schema, item);
  } catch (error) {
    if (!unreadable || !(error instanceof FormatError)) throw error;
    unreadable.add(error.message);
    return undefined;
  }
}

export async function read<T extends Stored>(
  table: Table,
  kind: Kind<T>,
  id: string,
): Promise<T | undefined> {
  const item = await table.get(keyOf(kind, id));
  return item && decode(kind.schema, item);
}

/** Reads the records that exist, in the order of `ids`. */
export async function readMany<T extends Stored>(
  table: Table,
  kind: Kind<T>,
  ids: readonly string[],
  unreadable?: Unreadable,
): Promise<T[]> {
  const items = ids.length > 0 ? await table.getMany(ids.map((id) => keyOf(kind, id))) : [];
  return items.flatMap((item) => tryDecode(kind.schema, item, unreadable) ?? []);
}

export async function readPartition<T extends Stored>(
  table: Table,
  kind: Kind<T>,
  partition: string,
  page: Omit<Query, "pk">,
  unreadable?: Unreadable,
): Promise<T[]> {
  const items = await table.query({ pk: `${kind.name}#${partition}`, ...page });
  return items.flatMap((item) => tryDecode(kind.schema, item, unreadable) ?? []);
}

export interface Page<T> {
  readonly items: T[];
  readonly nextCursor: string | null;
  readonly unreadable?: string[];
}

export interface PageRequest {
  readonly cursor?: string;
  readonly limit: number;
  /** How many records each round reads. By default, `limit`. */
  readonly perRound?: number;
}

/** Reads a page of a list's index entries, newest first, without their records. */
export async function readEntries(
  table: Table,
  { position, names }: List,
  { cursor: before, limit }: PageRequest,
): Promise<Page<{ id: string; order: string }>> {
  const shards = names.map((name) => table.list({ position, name, before, limit: limit + 1 }));
  // A record that moves between two of the partitions while they are read can be in both.
  const orders = [...new Set((await Promise.all(shards)).flat().map(({ order }) => order))];
  const page = orders.sort().reverse().slice(0, limit);
  return {
    items: page.map((order) => ({ id: order.slice(order.indexOf("#") + 1), order })),
    nextCursor: orders.length > limit ? (page.at(-1) ?? null) : null,
  };
}

/**
 * Reads a page of the records that `keep` accepts, newest first. Each of `candidates` must hold
 * them all, and each round follows the sparsest. The index may lag, so `keep` should repeat the
 * lists' own conditions. A page that is short, or even empty, may still have a cursor.
 */
export async function readList<T extends Stored>(
  table: Table,
  kind: Kind<T>,
  candidates: List | readonly List[],
  { cursor, limit, perRound = limit }: PageRequest,
  keep: (record: T) => boolean = () => true,
): Promise<Page<T>> {
  const items: T[] = [];
  const unreadable: Unreadable = new Set();
  const pageTo = (nextCursor: string | null): Page<T> =>
    withUnreadable({ items, nextCursor }, unreadable);

  let before = cursor;
  for (let round = 0; round < maxRounds && items.length < limit; round++) {
    const pages = [candidates]
      .flat()
      .map((list) => readEntries(table, list, { cursor: before, limit: perRound }));
    const entries = (await Promise.all(pages)).reduce(sparser);
    const ids = entries.items.map(({ id }) => id);
    const found = await readMany(table, kind, ids, unreadable);
    const records = new Map(found.map((record) => [record.id, record]));
    for (const { id, order } of entries.items) {
      if (items.length === limit) return pageTo(before ?? null);
      const record = records.get(id);
      if (record && keep(record)) items.push(record);
      before = order;
    }
    if (entries.nextCursor === null) return pageTo(null);
  }
  return pageTo(before ?? null);
}

/** Returns the page that reaches further back or, if both end their lists, the shorter. */
function sparser<T>(a: Page<T>, b: Page<T>): Page<T> {
  if (a.nextCursor === b.nextCursor) return a.items.length <= b.items.length ? a : b;
  return (a.nextCursor ?? "") < (b.nextCursor ?? "") ? a : b;
}

/** Yields every readable record of a list, a page at a time. */
export async function* readEach<T extends Stored>(
  table: Table,
  kind: Kind<T>,
  list: List,
): AsyncGenerator<T> {
  let cursor: string | undefined;
  do {
    const page = await readList(table, kind, list, { cursor, limit: 100 });
    yield* page.items;
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined);
}
