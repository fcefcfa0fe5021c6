/** Worlds on each store's table, and edits to items that stand for another version's writes. */
import { afterAll, beforeAll, describe, onTestFinished } from "vitest";
import { openAwsStore } from "../../lib/aws/local.js";
import type { ConfigInput } from "../../lib/model/config.js";
import type { Item, Key, Table } from "../../lib/plane/ports/table.js";
import { put, write } from "../contract/stores.js";
import { type Emulators, startEmulators } from "./emulators.js";
import { createWorld, type World } from "./world.js";

export function onBothStores(define: (open: (config?: ConfigInput) => Promise<World>) => void) {
  describe("on SQLite", () => define((config) => createWorld(config)));
  describe("on DynamoDB", () => {
    let aws: Emulators;
    let tables = 0;
    beforeAll(async () => {
      aws = await startEmulators();
    });
    afterAll(() => aws.close());
    define(async (config) => {
      const { table, close } = await openAwsStore({ endpoint: aws.url, name: `test${tables++}` });
      onTestFinished(close);
      return createWorld(config, { onTable: table });
    });
  });
}

export const keyOf = (kind: string, id: string, sk = "-"): Key => ({ pk: `${kind}#${id}`, sk });

export async function editItem(table: Table, key: Key, edit: (item: Item) => Partial<Item>) {
  const { version: _, ...item } = await table.get(key).then((old) => ({ ...old!, ...edit(old!) }));
  await write(table, put(key, "anything", item));
}

export function editRecord(table: Table, key: Key, edit: (record: never) => object) {
  return editItem(table, key, ({ data }) => ({
    data: JSON.stringify(edit(JSON.parse(data) as never)),
  }));
}

/** Stores a config unchecked, as a new revision. */
export async function storeConfig(table: Table, config: unknown) {
  const id = crypto.randomUUID();
  const key = keyOf("revision", id);
  await write(table, put(key, "absent", { data: JSON.stringify({ id, config }) }));
  await editRecord(table, keyOf("installation", "current"), (old: object) => ({
    ...old,
    revision: id,
  }));
  return key;
}

/** The keys of the items that `work` reads from the table itself, not from an index. */
export async function readsOf({ table }: World, work: () => Promise<unknown>) {
  const { get, getMany, query } = table;
  const keys: string[] = [];
  const noted = <T extends (Item | undefined)[]>(items: T) => {
    keys.push(...items.flatMap((item) => item?.pk ?? []));
    return items;
  };
  table.get = async (key) => noted([await get(key)])[0];
  table.getMany = async (wanted) => noted(await getMany(wanted));
  table.query = async (search) => noted(await query(search));
  try {
    await work();
  } finally {
    Object.assign(table, { get, getMany, query });
  }
  return (kind: string) => keys.filter((pk) => pk.startsWith(`${kind}#`)).length;
}
