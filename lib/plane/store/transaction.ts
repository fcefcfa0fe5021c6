import { keyText } from "../ports/limits.js";
import type { Plane } from "../ports/plane.js";
import { type Action, type Expected, type Item, type Key, tableLimits } from "../ports/table.js";
import { Effects } from "./effects.js";
import { lookAheadMs } from "./grace-periods.js";
import { decode, encode, format, type Kind, keyOf, type Row, type Stored } from "./kind.js";
import { decodeEach, type Unreadable } from "./read.js";
import { waitQueueOfRow } from "./rows.js";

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
  readonly plane: Plane;
  readonly now: number;
  readonly afterCommit: Effects;
  private readonly entries = new Map<string, Entry>();
  private readonly loading = new Map<string, Promise<Item | undefined>>();

  constructor(plane: Plane) {
    this.plane = plane;
    this.now = plane.now();
    this.afterCommit = new Effects(plane);
  }

  /** Reads a record that the decision rests on: the commit fails if it has changed. */
  async get<T extends Stored>(kind: Kind<T>, id: string): Promise<T | undefined> {
    const entry = await this.load(kind, id);
    if (entry.use === "peeked") entry.use = "checked";
    return entry.after as T | undefined;
  }

  /** Reads a record that may change before the commit, unless this step writes it. */
  async peek<T extends Stored>(kind: Kind<T>, id: string): Promise<T | undefined> {
    return (await this.load(kind, id)).after as T | undefined;
  }

  /**
   * Peeks at a record that can be made anew. A damaged one reads as missing, and `put` replaces it.
   * One in a newer format is refused, as always.
   */
  async peekUnlessDamaged<T extends Stored>(kind: Kind<T>, id: string): Promise<T | undefined> {
    return (await this.load(kind, id, new Set())).after as T | undefined;
  }

  /** Fetches several items in one request, for the reads that follow. */
  async preload(keys: readonly Key[]): Promise<void> {
    const wanted = keys.filter((key) => !this.loading.has(keyText(key)));
    const items = wanted.length > 0 ? await this.plane.table.getMany(wanted) : [];
    for (const [index, key] of wanted.entries()) {
      this.loading.set(keyText(key), Promise.resolve(items[index]));
    }
  }

  /** Replaces a record that this try has read. Any other must not exist yet. */
  put<T extends Stored>(kind: Kind<T>, record: T): T {
    this.write(kind, record.id, record, "absent");
    return record;
  }

  /** Writes over whatever is there. For a record with no rows, which another one guards. */
  overwrite<T extends Stored>(kind: Kind<T>, record: T): void {
    this.write(kind, record.id, record, "anything");
  }

  /** If this try has not read the record, it must have no rows and another must guard it. */
  delete<T extends Stored>(kind: Kind<T>, id: string): void {
    this.write(kind, id, undefined, "anything");
  }

  /** Puts a record whose `dueAt` may come before the next sweep could see it. */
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

  /** To be called once the commit has landed. Leaving a line, for any reason, nudges its head. */
  async finish(): Promise<void> {
    for (const entry of this.entries.values()) {
      for (const line of rowChanges(entry).removed.map(waitQueueOfRow)) {
        if (line !== undefined) this.afterCommit.admitNextIn(line);
      }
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
    const loading = this.loading.get(keyText(key)) ?? this.plane.table.get(key);
    this.loading.set(keyText(key), loading);
    const item = await loading;

    const isNewer = item !== undefined && item.format > format;
    const [before] = decodeEach(
      [item],
      (each) => decode(kind.schema, each),
      isNewer ? undefined : damaged,
    );
    const expected = item ? { version: item.version } : "absent";
    const entry = this.entries.get(name) ?? {
      kind,
      key,
      expected,
      before,
      after: before,
      use: "peeked",
    };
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
    ...added.map(({ data, ...placed }): Action => {
      const item = { ...placed, version, format, data: JSON.stringify(data) };
      return { type: "put", item, expected: "anything" };
    }),
    ...removed.map(
      ({ pk, sk }): Action => ({ type: "delete", key: { pk, sk }, expected: "anything" }),
    ),
  ];
}

/** A row needs no condition of its own: its record's version guards it. */
function rowChanges({ kind, before, after, use }: Entry): { added: Row[]; removed: Row[] } {
  if (use !== "written") return { added: [], removed: [] };
  const old = (before && kind.rows?.(before)) ?? [];
  const fresh = (after && kind.rows?.(after)) ?? [];
  const texts = new Set(old.map((row) => JSON.stringify(row)));
  return {
    added: fresh.filter((row) => !texts.has(JSON.stringify(row))),
    removed: old.filter((row) => !fresh.some(({ pk, sk }) => pk === row.pk && sk === row.sk)),
  };
}
