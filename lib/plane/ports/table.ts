/** The table port. `docs/storage.md` describes what is kept in it. */

/** DynamoDB's limits, or tighter ones of our own. Every implementation enforces them. */
export const tableLimits = {
  actionsPerCommit: 50,
  itemBytes: 400 * 1024,
  commitBytes: 4 * 1024 * 1024,
  pageBytes: 1024 * 1024,
} as const;

/** How many lists one item can be in. Each position is an index of its own. */
export const listPositions = [0, 1, 2, 3] as const;
export type ListPosition = (typeof listPositions)[number];

export interface Key {
  readonly pk: string;
  readonly sk: string;
}

export interface Item extends Key {
  /** The id of the commit that last wrote the item. */
  readonly version: string;
  readonly format: number;
  /** The record, as JSON text. */
  readonly data: string;
  /** Puts the item in the due index. `at` is in epoch milliseconds. */
  readonly due?: { readonly shard: number; readonly at: number };
  /** Puts the item in a list for each position that has a name. `names` has no trailing null. */
  readonly listed?: { readonly names: readonly (string | null)[]; readonly order: string };
  /** Epoch seconds after which the store may drop the item, at its leisure. */
  readonly expiresAtSeconds?: number;
}

/** An item that is built field by field. On hot paths that costs far less than object spreads. */
export type ItemDraft = { -readonly [Field in keyof Item]: Item[Field] };

/** What an action requires of the stored item. */
export type Expected = "anything" | "absent" | { readonly version: string };

export type Action =
  | { readonly type: "put"; readonly item: Item; readonly expected: Expected }
  | { readonly type: "delete"; readonly key: Key; readonly expected: Expected }
  | { readonly type: "check"; readonly key: Key; readonly expected: Exclude<Expected, "anything"> };

export interface Commit {
  /** A UUID, which is also the `version` of every item put. */
  readonly id: string;
  /** Each key may appear in at most one action. */
  readonly actions: readonly Action[];
}

export interface Query {
  readonly pk: string;
  readonly prefix?: string;
  /** The query continues after this sort key, which starts with `prefix` and need not exist. */
  readonly after?: string;
  readonly descending?: boolean;
  readonly limit: number;
}

export interface ListQuery {
  readonly position: ListPosition;
  readonly name: string;
  /** The query returns only entries whose `order` is less than this. */
  readonly before?: string;
  readonly limit: number;
}

export interface DueQuery {
  readonly shard: number;
  /** The latest due time to return. */
  readonly until: number;
  readonly after?: DueEntry;
  readonly limit: number;
}

export interface ListEntry extends Key {
  readonly order: string;
}

export interface DueEntry extends Key {
  readonly at: number;
}

/**
 * `query`, `list` and `due` return fewer than `limit` results only when there are no more: an
 * implementation follows its store's own pages. Sort keys compare as UTF-8 bytes.
 */
export interface Table {
  /** Reads one item, with strong consistency. */
  get(key: Key): Promise<Item | undefined>;
  /** Reads any number of items, in order. Each is strongly consistent, but they are no snapshot. */
  getMany(keys: readonly Key[]): Promise<(Item | undefined)[]>;
  /** Reads a partition's items. Each is strongly consistent, but they are no snapshot. */
  query(query: Query): Promise<Item[]>;
  /** Reads a list, greatest `order` first. It uses an index, which may lag without bound. */
  list(query: ListQuery): Promise<ListEntry[]>;
  /** Reads the due items, earliest first. It uses an index, which may lag without bound. */
  due(query: DueQuery): Promise<DueEntry[]>;
  /**
   * Applies every action or none. `conflict` means that nothing was written and trying again may
   * work. When it throws anything but a `LimitError`, the commit may or may not have landed.
   */
  commit(commit: Commit): Promise<"committed" | "conflict">;
  /** Adds `by`, or 1, to a counter that starts at 0. A lost reply leaves a gap, never a repeat. */
  increment(key: Key, by?: number): Promise<number>;
}

/** Thrown before anything is sent, when a commit or message is one that AWS would refuse. */
export class LimitError extends Error {
  override readonly name = "LimitError";
}
