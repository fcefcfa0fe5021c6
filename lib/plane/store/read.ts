/** Reads outside a transaction. */
import type { Query, Table } from "../table.js";
import { decode, type Kind, keyOf, type Stored } from "./kind.js";
import type { List } from "./kinds.js";

/** Bounds the work that one page of a filtered list may take. */
const maxRounds = 10;

export async function read<T extends Stored>(
  table: Table,
  kind: Kind<T>,
  id: string,
): Promise<T | undefined> {
  const item = await table.get(keyOf(kind, id));
  return item && decode(kind.schema, item);
}

/** Those that exist, in order. */
export async function readMany<T extends Stored>(
  table: Table,
  kind: Kind<T>,
  ids: readonly string[],
): Promise<T[]> {
  const items = ids.length > 0 ? await table.getMany(ids.map((id) => keyOf(kind, id))) : [];
  return items.flatMap((item) => (item ? [decode(kind.schema, item)] : []));
}

export async function readPartition<T extends Stored>(
  table: Table,
  kind: Kind<T>,
  partition: string,
  page: Omit<Query, "pk">,
): Promise<T[]> {
  const items = await table.query({ pk: `${kind.name}#${partition}`, ...page });
  return items.map((item) => decode(kind.schema, item));
}

export interface Page<T> {
  readonly items: T[];
  readonly nextCursor: string | null;
}

/**
 * A page of a list, newest first. The index may lag, so `keep` should repeat the list's own
 * condition. A page that is short, or even empty, may still have a cursor.
 */
export async function readList<T extends Stored>(
  table: Table,
  kind: Kind<T>,
  { position, names }: List,
  { cursor, limit }: { readonly cursor?: string; readonly limit: number },
  keep: (record: T) => boolean = () => true,
): Promise<Page<T>> {
  const items: T[] = [];
  let before = cursor;
  for (let round = 0; round < maxRounds; round++) {
    const shards = names.map((name) => table.list({ position, name, before, limit: limit + 1 }));
    const merged = (await Promise.all(shards)).flat().sort((a, b) => (a.order < b.order ? 1 : -1));
    const entries = merged.slice(0, limit);
    const found = entries.length > 0 ? await table.getMany(entries) : [];
    for (const [index, item] of found.entries()) {
      if (items.length === limit) return { items, nextCursor: before ?? null };
      const record = item && decode(kind.schema, item);
      if (record && keep(record)) items.push(record);
      before = entries[index]?.order;
    }
    if (merged.length <= limit) return { items, nextCursor: null };
    if (items.length === limit) break;
  }
  return { items, nextCursor: before ?? null };
}

/** A whole list, a page at a time. */
export async function* eachOf<T extends Stored>(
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
