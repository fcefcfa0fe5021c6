import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  type DueEntry,
  LimitError,
  listPositions,
  type Table,
  tableLimits,
} from "../../lib/plane/ports/table.js";
import { until } from "../support/until.js";
import { commitOf, freshKey, put, stores, write } from "./stores.js";

const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));
const textOf = (bytes: number) => JSON.stringify("x".repeat(bytes - 2));

describe.each(stores)("the table on $name", ({ open }) => {
  let store;
  let table: Table;
  beforeAll(async () => {
    store = await open();
    table = store.table;
  });
  afterAll(() => store.close());

  describe("items", () => {
    test("an item comes back with every field that it was given, and no other", async () => {
      const [plain, full] = [freshKey(), freshKey("ключ 🔒")];
      const fields = {
        format: 7,
        data: JSON.stringify({ text: "naïve \0 \ud800 🔒" }),
        due: { shard: 0, at: 1_798_000_000_123 },
        listed: { names: [null, "a", null, "b"], order: "o" },
        expiresAtSeconds: 4_000_000_000,
      };
      const { version } = await write(table, put(plain), put(full, "absent", fields));
      expect(await table.get(plain)).toStrictEqual({ ...plain, version, format: 1, data: "{}" });
      expect(await table.get(full)).toStrictEqual({ ...full, version, ...fields });
    });

    test("getMany answers in the order asked, with gaps and repeats, past one batch", async () => {
      const keys = times(120, () => freshKey());
      const written = keys.filter((_, index) => index % 6 === 0);
      await write(table, ...written.map((key) => put(key)));
      const asked = [keys[0]!, ...keys];
      expect((await table.getMany(asked)).map((item) => item?.pk)).toEqual(
        asked.map((key) => (written.includes(key) ? key.pk : undefined)),
      );
      expect(await table.getMany([])).toEqual([]);
    });

    test("an item can stand in for its own key", async () => {
      const key = freshKey();
      const expected = await write(table, put(key));
      const item = (await table.get(key))!;
      expect(await table.getMany([item])).toEqual([item]);
      await write(table, { type: "delete", key: item, expected });
      expect(await table.get(item)).toBeUndefined();
    });

    test("a counter can be read, and moved on by many", async () => {
      const key = freshKey();
      const values = [];
      for (const by of [0, 40, 0, undefined]) values.push(await table.increment(key, by));
      expect(values).toEqual([0, 40, 40, 41]);
    });

    test("a counter never gives a value twice, and is no item", async () => {
      const key = freshKey();
      const values = await Promise.all(times(20, () => table.increment(key)));
      expect(values.sort((a, b) => a - b)).toEqual(times(20, (index) => index + 1));
      expect(await table.get(key)).toBeUndefined();
      expect(await table.query({ pk: key.pk, limit: 1 })).toEqual([]);
    });
  });

  describe.each([
    { size: "one action", beside: () => [] },
    { size: "several actions", beside: () => [put(freshKey())] },
  ])("a commit of $size", ({ beside }) => {
    test.each(["put", "delete", "check"] as const)(
      "holds a %s to what it expects",
      async (type) => {
        const [key, missing] = [freshKey(), freshKey()];
        const stale = await write(table, put(key));
        const current = await write(table, put(key));
        const attempt = (target, expected) => {
          const action = type === "put" ? put(target, expected) : { type, key: target, expected };
          return table.commit(commitOf(action, ...beside()));
        };
        expect(await attempt(key, "absent")).toBe("conflict");
        expect(await attempt(key, stale)).toBe("conflict");
        expect(await attempt(missing, current)).toBe("conflict");
        expect(await table.get(key)).toMatchObject(current);

        expect(await attempt(missing, "absent")).toBe("committed");
        expect(await attempt(key, current)).toBe("committed");
        const after = await table.get(key);
        expect(after === undefined).toBe(type === "delete");
        expect(after?.version === current.version).toBe(type === "check");
      },
    );

    test("has one winner among fifty that race", async () => {
      const key = freshKey();
      const commits = times(50, () => commitOf(put(key, "absent"), ...beside()));
      const outcomes = await Promise.all(commits.map((commit) => table.commit(commit)));
      const winners = commits.filter((_, index) => outcomes[index] === "committed");
      expect(winners.map(({ id }) => id)).toEqual([(await table.get(key))?.version]);
    });
  });

  describe("commits", () => {
    test("one failed condition leaves every item as it was", async () => {
      const [kept, added, taken] = [freshKey(), freshKey(), freshKey()];
      const before = await write(table, put(kept), put(taken));
      const removal = { type: "delete", key: kept, expected: before } as const;
      const outcome = await table.commit(commitOf(put(added), removal, put(taken, "absent")));
      expect(outcome).toBe("conflict");
      expect(await table.getMany([kept, added, taken])).toMatchObject([before, undefined, before]);
    });

    test("racers for overlapping pairs of locks each get both or neither", async () => {
      const locks = times(5, () => freshKey());
      const pair = (index: number) => [locks[index % 5]!, locks[(index + 1) % 5]!];
      const commits = times(50, (index) =>
        commitOf(...pair(index).map((key) => put(key, "absent"))),
      );
      const outcomes = await Promise.all(commits.map((commit) => table.commit(commit)));
      const holders = (await table.getMany(locks)).map((lock) => lock?.version);
      expect(outcomes).toContain("committed");
      expect(commits.map(({ id }) => holders.filter((holder) => holder === id).length)).toEqual(
        outcomes.map((outcome) => (outcome === "committed" ? 2 : 0)),
      );
    });

    test("a put that is sent twice recognises its own write", async () => {
      const commit = commitOf(put(freshKey(), "absent"));
      expect(await table.commit(commit)).toBe("committed");
      expect(await table.commit(commit)).toBe("committed");
    });

    test("a commit with no actions succeeds", async () => {
      expect(await table.commit(commitOf())).toBe("committed");
    });
  });

  describe("limits", () => {
    const twice = freshKey();
    const large = { data: textOf(390 * 1024) };
    test.each([
      ["too many actions", times(tableLimits.actionsPerCommit, () => put(freshKey()))],
      ["one key twice", [put(twice), put(twice)]],
      ["too large an item", [put(freshKey(), "absent", { data: `"${"é".repeat(205_000)}"` })]],
      ["too many bytes", times(11, () => put(freshKey(), "absent", large))],
      ["an empty key", [put(freshKey(""))]],
      ["too long a key", [put(freshKey("k".repeat(1025)))]],
      ["a NUL in a key", [put(freshKey("a\0b"))]],
      ["a list with no name", [put(freshKey(), "absent", { listed: { names: [""], order: "o" } })]],
    ])("a commit with %s is refused whole", async (_, actions) => {
      const key = freshKey();
      await expect(table.commit(commitOf(put(key), ...actions))).rejects.toThrow(LimitError);
      expect(await table.get(key)).toBeUndefined();
    });

    test("a commit may have as many actions as the limit", async () => {
      const keys = times(tableLimits.actionsPerCommit, () => freshKey());
      await write(table, ...keys.map((key) => put(key, "absent")));
      expect(await table.getMany(keys)).not.toContain(undefined);
    });

    test.each(["", "k".repeat(3000)])(
      "a read of a key that cannot exist finds nothing",
      async (pk) => {
        expect(await table.get({ pk, sk: "item" })).toBeUndefined();
        expect(await table.getMany([{ pk, sk: "item" }])).toEqual([undefined]);
        expect(await table.query({ pk, limit: 1 })).toEqual([]);
        expect(await table.list({ position: 0, name: pk, limit: 1 })).toEqual([]);
      },
    );
  });

  describe("queries", () => {
    const pk = randomUUID();
    // In UTF-16 the lock would sort before U+FF5E.
    const sortKeys = ["a", "b#1", "b#2", "b#4", "b#\uff5e", "b#🔒", "b$", "c"];
    beforeAll(() => write(table, ...sortKeys.map((sk) => put({ pk, sk })), put(freshKey("b#3"))));

    test.each([
      [{}, sortKeys],
      [{ prefix: "", limit: 2 }, ["a", "b#1"]],
      [{ prefix: "b#" }, sortKeys.slice(1, 6)],
      [{ prefix: "b#1" }, ["b#1"]],
      [{ prefix: "b%" }, []],
      [{ prefix: "b#", after: "b#1", limit: 2 }, ["b#2", "b#4"]],
      [{ prefix: "b#", after: "b#3", limit: 1 }, ["b#4"]],
      [{ prefix: "b#", descending: true, limit: 2 }, ["b#🔒", "b#\uff5e"]],
      [{ prefix: "b#", descending: true, after: "b#3" }, ["b#2", "b#1"]],
      [{ descending: true, after: "b#1" }, ["a"]],
      [{ after: "c" }, []],
      [{ limit: 0 }, []],
    ])("%j gives %j", async (query, expected) => {
      const items = await table.query({ pk, limit: 100, ...query });
      expect(items.map((item) => item.sk)).toEqual(expected);
    });

    test("a query gives all that was asked for, beyond a page of 1 MB", async () => {
      const big = randomUUID();
      const data = textOf(350 * 1024);
      await write(
        table,
        ...times(5, (index) => put({ pk: big, sk: `${index}` }, "absent", { data })),
      );
      const items = await table.query({ pk: big, limit: 10 });
      expect(items.map((item) => item.data.length)).toEqual(times(5, () => data.length));
    });
  });

  describe("indexes", () => {
    const settled = <T>(count: number, read: () => Promise<T[]>) =>
      until(`${count} entries`, async () => {
        const entries = await read();
        return entries.length === count && entries;
      });

    test.each(listPositions)("list %i pages from the greatest order down", async (position) => {
      const name = randomUUID();
      const names = [...times(position, () => null), name];
      const entries = ["3", "2", "1"].map((order) => ({ ...freshKey(), order }));
      await write(
        table,
        ...entries.map(({ order, ...key }) => put(key, "absent", { listed: { names, order } })),
      );
      expect(await settled(3, () => table.list({ position, name, limit: 9 }))).toEqual(entries);
      expect(await table.list({ position, name, before: "3", limit: 1 })).toEqual([entries[1]]);
      expect(await table.list({ position: position ? 0 : 1, name, limit: 9 })).toEqual([]);
    });

    test("an item leaves the indexes when it is rewritten without them, or deleted", async () => {
      const [name, rewritten, deleted] = [randomUUID(), freshKey(), freshKey()];
      const indexed = { due: { shard: 1, at: 5 }, listed: { names: [name], order: "1" } };
      const entries = async () => [
        ...(await table.list({ position: 0, name, limit: 9 })),
        ...(await table.due({ shard: 1, until: 5, limit: 9 })),
      ];
      await write(table, put(rewritten, "absent", indexed), put(deleted, "absent", indexed));
      await settled(4, entries);
      await write(table, put(rewritten), { type: "delete", key: deleted, expected: "anything" });
      expect(await settled(0, entries)).toEqual([]);
    });

    test("the due index pages through ties, earliest first, up to and with `until`", async () => {
      const dueAt = (shard: number, at: number) =>
        put(freshKey(), "absent", { due: { shard, at } });
      await write(table, ...[100, 9, 20, 20, 20, 101].map((at) => dueAt(2, at)), dueAt(3, 1));
      await settled(6, () => table.due({ shard: 2, until: 101, limit: 9 }));
      const seen: DueEntry[] = [];
      for (let page = 0; page < 4; page++) {
        seen.push(...(await table.due({ shard: 2, until: 100, after: seen.at(-1), limit: 2 })));
      }
      expect(seen.map((entry) => entry.at)).toEqual([9, 20, 20, 20, 100]);
      expect(new Set(seen.map((entry) => entry.pk)).size).toBe(5);
      expect(await table.due({ shard: 2, until: 50, after: seen.at(-1), limit: 2 })).toEqual([]);
    });
  });
});
