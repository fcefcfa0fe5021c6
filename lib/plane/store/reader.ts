import { keyText } from "../ports/limits.js";
import type { Plane } from "../ports/plane.js";
import type { Item, Key, Table } from "../ports/table.js";

/** Reads each item once. Reads that are asked for in the same tick go in one request. */
export class Reader {
  private readonly items = new Map<string, Promise<Item | undefined>>();
  private batch: { keys: Key[]; items: Promise<(Item | undefined)[]> } | undefined;

  constructor(private readonly table: Table) {}

  read(key: Key): Promise<Item | undefined> {
    const name = keyText(key);
    const known = this.items.get(name);
    if (known) return known;
    this.batch ??= this.openBatch();
    const index = this.batch.keys.push(key) - 1;
    const item = this.batch.items.then((items) => items[index]);
    this.items.set(name, item);
    // A read that failed is forgotten, so that it can be tried again without the rest of its batch.
    item.catch(() => this.items.delete(name));
    return item;
  }

  clear(): void {
    this.items.clear();
  }

  private openBatch(): NonNullable<Reader["batch"]> {
    const keys: Key[] = [];
    // The batch closes after all pending microtasks, so reads behind nested `await`s join it.
    const filled = new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
    const items = filled.then(async () => {
      this.batch = undefined;
      const [only, second] = keys;
      return only && !second ? [await this.table.get(only)] : this.table.getMany(keys);
    });
    return { keys, items };
  }
}

const sharedReaders = new WeakMap<Plane, Reader>();

/** Returns a plane for one API request. Its transactions share their reads until a step commits. */
export function withSharedReads(plane: Plane): Plane {
  const scoped = { ...plane };
  sharedReaders.set(scoped, new Reader(plane.table));
  return scoped;
}

export function readerOf(plane: Plane): Reader {
  return sharedReaders.get(plane) ?? new Reader(plane.table);
}
