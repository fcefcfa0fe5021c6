import type { Waiter } from "../../rules/wait-queues.js";
import type { Plane } from "../ports/plane.js";
import { type Action, type Expected, type Key, tableLimits } from "../ports/table.js";
import { Effects } from "./effects.js";
import { lookAheadMs } from "./grace-periods.js";
import { encode, format, type Kind, keyOf, type Row, type Stored } from "./kind.js";
import { tryDecode, type Unreadable } from "./read.js";
import { type Reader, readerOf } from "./reader.js";
import { readHead, waitQueueOfRow } from "./rows.js";

/** A record's id. Reading a null or undefined one, such as a run's missing issue, finds nothing. */
type Id = string | null | undefined;

interface Entry {
  readonly kind: Kind<Stored>;
  readonly key: Key;
  readonly expected: Expected;
  readonly before: Stored | undefined;
  after: Stored | undefined;
  use: "peeked" | "checked" | "written";
}

/**
 * One try at a step: what it has read, and what it will write. Reads see the try's own writes.
 * Every write is conditional on the version that was read.
 */
export class Transaction {
  readonly now: number;
  readonly afterCommit: Effects;
  readonly reader: Reader;
  private readonly entries = new Map<string, Entry>();
  private readonly loaded = new Map<string, Promise<unknown>>();

  constructor(readonly plane: Plane) {
    this.now = plane.now();
    this.afterCommit = new Effects(plane);
    this.reader = readerOf(plane);
  }

  /** Reads a record that the decision rests on: the commit fails if it has changed. */
  async get<T extends Stored>(kind: Kind<T>, id: Id): Promise<T | undefined> {
    if (typeof id !== "string") return undefined;
    const entry = await this.load(kind, id);
    if (entry.use === "peeked") entry.use = "checked";
    return entry.after as T | undefined;
  }

  /** Reads a record that may change before the commit, unless this step writes it. */
  async peek<T extends Stored>(kind: Kind<T>, id: Id): Promise<T | undefined> {
    if (typeof id !== "string") return undefined;
    return (await this.load(kind, id)).after as T | undefined;
  }

  /**
   * Peeks at a record that can be made anew. A damaged one reads as missing, and `put` replaces it.
   * One in a newer format is refused, as always.
   */
  async peekUnlessDamaged<T extends Stored>(kind: Kind<T>, id: string): Promise<T | undefined> {
    return (await this.load(kind, id, new Set())).after as T | undefined;
  }

  /** Adds a record that will be needed later to the request that is about to be sent. */
  prefetch<T extends Stored>(kind: Kind<T>, id: Id): void {
    if (id) void this.reader.read(keyOf(kind, id));
  }

  /** Shares one query among all that ask for it by `name`. The commit does not depend on it. */
  once<T>(name: string, load: () => Promise<T>): Promise<T> {
    if (!this.loaded.has(name)) this.loaded.set(name, load());
    return this.loaded.get(name) as Promise<T>;
  }

  /** The first run in a wait queue. */
  head(queue: string): Promise<Waiter | undefined> {
    return this.once(`head ${queue}`, () => readHead(this.plane.table, queue));
  }

  /** Replaces a record that this try has read, or creates one that must not exist yet. */
  put<T extends Stored>(kind: Kind<T>, record: T): T {
    this.write(kind, record.id, record, "absent");
    return record;
  }

  /** Writes without a condition. The record must have no rows, and another record must guard it. */
  overwrite<T extends Stored>(kind: Kind<T>, record: T): void {
    this.write(kind, record.id, record, "anything");
  }

  /** Deletes a record. If this try has not read it, the rules of `overwrite` apply. */
  delete<T extends Stored>(kind: Kind<T>, id: string): void {
    this.write(kind, id, undefined, "anything");
  }

  /** Puts a record, and sends its recovery message if the sweep would see its `dueAt` too late. */
  schedule<T extends Stored & { dueAt: number | null }>(kind: Kind<T>, record: T): T {
    if (record.dueAt !== null && record.dueAt <= this.now + lookAheadMs(this.plane)) {
      this.afterCommit.remind(keyOf(kind, record.id), record.dueAt);
    }
    return this.put(kind, record);
  }

  /** How many more actions the commit could take. */
  get room(): number {
    return tableLimits.actionsPerCommit - this.actions("").length;
  }

  /** The commit's actions. There are none unless something is written. */
  actions(version: string): Action[] {
    const entries = [...this.entries.values()];
    const writes = entries.flatMap((entry) => writesOf(entry, version));
    if (writes.length === 0) return [];
    const checks = entries.flatMap(({ use, key, expected }): Action[] =>
      use === "checked" && expected !== "anything" ? [{ type: "check", key, expected }] : [],
    );
    return [...writes, ...checks];
  }

  /** Runs the effects once the commit has landed. Leaving a wait queue notifies its next run. */
  async finish(actions: readonly Action[]): Promise<void> {
    for (const { kind, before, after } of this.entries.values()) {
      const freed = before && after && before !== after ? kind.frees?.(before, after) : [];
      for (const queue of freed ?? []) this.afterCommit.admitAllIn(queue);
    }
    for (const action of actions) {
      const queue = action.type === "delete" ? waitQueueOfRow(action.key) : undefined;
      if (queue !== undefined) this.afterCommit.admitNextIn(queue);
    }
    await this.afterCommit.flush();
  }

  private async load<T extends Stored>(
    kind: Kind<T>,
    id: string,
    damaged?: Unreadable,
  ): Promise<Entry> {
    const name = `${kind.name}#${id}`;
    const known = this.entries.get(name);
    if (known) return known;

    const key = keyOf(kind, id);
    const item = await this.reader.read(key);

    const isNewer = item !== undefined && item.format > format;
    const before = tryDecode(kind.schema, item, isNewer ? undefined : damaged);
    const expected = item ? { version: item.version } : "absent";
    const read: Entry = { kind, key, expected, before, after: before, use: "peeked" };
    const entry = this.entries.get(name) ?? read;
    this.entries.set(name, entry);
    return entry;
  }

  private write<T extends Stored>(
    kind: Kind<T>,
    id: string,
    after: T | undefined,
    ifUnread: Expected,
  ): void {
    const name = `${kind.name}#${id}`;
    const unread = { kind, key: keyOf(kind, id), expected: ifUnread, before: undefined };
    const written = { after, use: "written" } as const;
    this.entries.set(name, Object.assign(this.entries.get(name) ?? unread, written));
  }
}

function writesOf(entry: Entry, version: string): Action[] {
  const { kind, key, expected, after, use } = entry;
  if (use !== "written") return [];
  const { added, removed } = rowChanges(entry);
  return [
    after
      ? { type: "put", item: encode(kind, after, version), expected }
      : { type: "delete", key, expected },
    ...added.map(({ pk, sk, listed, data }): Action => {
      const item = {
        pk,
        sk,
        version,
        format,
        data: JSON.stringify(data),
        ...(listed && { listed }),
      };
      return { type: "put", item, expected: "anything" };
    }),
    ...removed.map(
      ({ pk, sk }): Action => ({ type: "delete", key: { pk, sk }, expected: "anything" }),
    ),
  ];
}

/** A row needs no condition of its own: its record's version guards it. */
function rowChanges({ kind, before, after }: Entry): { added: Row[]; removed: Row[] } {
  const old = (before && kind.rows?.(before)) ?? [];
  const fresh = (after && kind.rows?.(after)) ?? [];
  const texts = new Set(old.map((row) => JSON.stringify(row)));
  return {
    added: fresh.filter((row) => !texts.has(JSON.stringify(row))),
    removed: old.filter((row) => !fresh.some(({ pk, sk }) => pk === row.pk && sk === row.sk)),
  };
}
