import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import Libsql from "libsql";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openDatabase } from "../../lib/embedded/database.js";
import { createSqliteQueue } from "../../lib/embedded/sqlite-queue.js";
import { createSqliteTable } from "../../lib/embedded/sqlite-table.js";
import { copyEmbeddedStore, openEmbeddedStore } from "../../lib/embedded/store.js";
import { commitOf, consume, freshKey, messages, put, receive, write } from "../contract/stores.js";
import { scratchDirectory } from "../support/scratch.js";
import { until } from "../support/until.js";

const day = 24 * 3_600_000;
const scratchFile = () => join(scratchDirectory(), "data", "store.db");

function open(file = scratchFile(), options = {}) {
  const store = openEmbeddedStore(file, options);
  onTestFinished(store.close);
  return store;
}

function runSql(file: string, sql: string) {
  const connection = new Libsql(file);
  connection.exec(sql);
  connection.close();
}

async function startWriter(file: string) {
  const script = fileURLToPath(new URL("writer.ts", import.meta.url));
  const child = spawn(process.execPath, ["--import", "tsx", script, file], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  let acknowledged = 0;
  createInterface(child.stdout).on("line", (line) => {
    acknowledged = Number(line);
  });
  async function kill() {
    child.kill("SIGKILL");
    await closed;
    return acknowledged;
  }
  onTestFinished(async () => void (await kill()));
  await until("some commits", () => acknowledged >= 20);
  return { kill };
}

async function pairIn({ table }) {
  return (await table.query({ pk: "pair", limit: 2 })).map((item) => Number(item.data));
}

describe("a store that another process has open", () => {
  test("is refused until that process is killed, and has then lost nothing", async () => {
    const file = scratchFile();
    const writer = await startWriter(file);
    const alias = join(scratchDirectory(), "alias.db");
    symlinkSync(file, alias);
    expect(() => open(file)).toThrow(`${file} is in use by another Wakelock process`);
    expect(() => open(alias)).toThrow("in use");

    const acknowledged = await writer.kill();
    const openedAt = Date.now();
    const store = open(file, { now: () => openedAt });
    const [left, right] = await pairIn(store);
    expect(left).toBe(right);
    expect(left).toBeGreaterThanOrEqual(acknowledged);
    expect(await receive(store.queue, "claim")).toMatchObject([
      { body: "in flight", attributes: { ApproximateReceiveCount: "2" } },
    ]);
  });

  test("can be copied as it was at one instant, without its messages", async () => {
    const [file, copy] = [scratchFile(), scratchFile()];
    await startWriter(file);
    copyEmbeddedStore(file, copy);
    expect(readdirSync(dirname(copy))).toEqual(["store.db"]);
    expect(statSync(copy).mode & 0o777).toBe(0o600);

    const store = open(copy);
    const [left, right] = await pairIn(store);
    expect(left).toBe(right);
    expect(left).toBeGreaterThanOrEqual(20);
    await store.queue.send("claim", messages("new"));
    expect(await consume(store.queue, "claim")).toEqual(["new"]);
  });
});

describe("the file", () => {
  test("is private to its user", async () => {
    const file = scratchFile();
    await write(open(file).table, put(freshKey()));
    expect([file, `${file}-wal`].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0]);
  });

  test("is not changed by a copy, and not replaced by one", async () => {
    const [file, copy] = [scratchFile(), scratchFile()];
    const store = open(file);
    await store.queue.send("wake", messages("kept"));
    store.close();
    const before = readFileSync(file);
    copyEmbeddedStore(file, copy);
    expect(() => copyEmbeddedStore(copy, file)).toThrow("exists already");
    expect(() => copyEmbeddedStore(scratchFile(), scratchFile())).toThrow("There is no store");
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  test("of a newer Wakelock is neither opened nor copied", () => {
    const file = scratchFile();
    open(file).close();
    runSql(file, "PRAGMA user_version = 2");
    expect(() => open(file)).toThrow("written by a newer Wakelock");
    expect(() => copyEmbeddedStore(file, scratchFile())).toThrow("written by a newer Wakelock");
  });

  test.each([
    ["text", (file) => writeFileSync(file, "Notes that somebody keeps.\n".repeat(50))],
    ["another program's database", (file) => runSql(file, "CREATE TABLE photos (name)")],
  ])("is refused and left alone if it is %s", (_, make) => {
    const file = join(scratchDirectory(), "store.db");
    make(file);
    const before = readFileSync(file);
    expect(() => open(file)).toThrow("is not a Wakelock store");
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  test("takes no write once it is closed", async () => {
    const store = open();
    store.close();
    await expect(write(store.table, put(freshKey()))).rejects.toThrow("The store is closed");
    await expect(store.queue.deadLetter("wake", "x", "y")).rejects.toThrow("The store is closed");
  });

  test("is synced for each write to the table, and not for messages", async () => {
    const file = scratchFile();
    const database = openDatabase(file);
    onTestFinished(database.close);
    database.prepare("CREATE TABLE syncing (name, level)").run();
    for (const name of ["items", "counters", "messages"]) {
      const note = `INSERT INTO syncing SELECT '${name}', synchronous FROM pragma_synchronous`;
      database.prepare(`CREATE TEMP TRIGGER on_${name} INSERT ON ${name} BEGIN ${note}; END`).run();
    }
    const table = createSqliteTable(database);
    await write(table, put(freshKey()));
    await createSqliteQueue(database, Date.now).send("wake", messages("hint"));
    await table.increment(freshKey());
    const [normal, full] = [1, 2];
    expect(database.prepare("SELECT * FROM syncing").all()).toEqual([
      ["items", full],
      ["messages", normal],
      ["counters", full],
    ]);
  });

  test("takes the writes of one turn in one synced transaction, and shows none before", async () => {
    const database = openDatabase(scratchFile());
    onTestFinished(database.close);
    const [table, queue] = [createSqliteTable(database), createSqliteQueue(database, Date.now)];
    const [first, second, counter] = [freshKey(), freshKey(), freshKey()];
    const level = database.prepare("SELECT synchronous FROM pragma_synchronous");
    const writes = Promise.all([
      queue.send("wake", messages("first")),
      database.write(() => level.first()),
      table.commit(commitOf(put(first, "absent"))),
      table.commit(commitOf(put(first, "absent"), put(second))),
      table.increment(counter),
      table.increment(counter),
    ]);
    expect(await table.get(first)).toBeUndefined();
    const full = 2;
    expect(await writes).toEqual([undefined, [full], "committed", "conflict", 1, 2]);
    expect(await table.get(second)).toBeUndefined();
  });

  test("acknowledges no write of a turn whose transaction fails", async () => {
    const database = openDatabase(scratchFile());
    onTestFinished(database.close);
    const [table, key] = [createSqliteTable(database), freshKey()];
    const failing = database.prepare("INSERT INTO counters VALUES (NULL, NULL, NULL)");
    const writes = [write(table, put(key)), database.write(() => failing.run())];
    expect(await Promise.allSettled(writes)).toMatchObject([
      { status: "rejected" },
      { status: "rejected" },
    ]);
    expect(await table.get(key)).toBeUndefined();
    expect(await table.commit(commitOf(put(key)))).toBe("committed");
  });

  test("loses its expired items and old dead letters, and nothing else", async () => {
    const file = scratchFile();
    const first = open(file);
    const inDays = (days) => ({ expiresAtSeconds: Math.round((Date.now() + days * day) / 1000) });
    for (let page = 0; page < 10; page++) {
      const keys = Array.from({ length: 25 }, (_, index) => ({ pk: "p", sk: `${page}.${index}` }));
      await write(first.table, ...keys.map((key) => put(key, "absent", inDays(1))));
    }
    const [later, never] = [
      { pk: "p", sk: "later" },
      { pk: "p", sk: "never" },
    ];
    await write(first.table, put(later, "absent", inDays(30)), put(never));
    await first.queue.deadLetter("wake", "old", "A test");
    first.close();

    const { table, queue } = open(file, { now: () => Date.now() + 15 * day });
    await until("the purge", async () => (await table.query({ pk: "p", limit: 3 })).length < 3);
    expect(await table.query({ pk: "p", limit: 3 })).toMatchObject([later, never]);
    expect(await queue.deadLetters("wake", 1)).toEqual([]);
  });
});

describe("messages", () => {
  test("reach a waiting receiver with no timer", async () => {
    const { queue } = open();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const waiting = queue.receive("wake", new AbortController().signal);
    await queue.send("wake", messages("now"));
    expect(await waiting).toMatchObject([{ body: "now" }]);
  });

  test("that were hidden stay hidden when the store is opened again", async () => {
    const file = scratchFile();
    const first = open(file);
    await first.queue.send("claim", messages("deferred", "in flight"));
    const [deferred] = await receive(first.queue, "claim", 2);
    await first.queue.hide("claim", deferred!.receiptHandle, 3_600_000);
    first.close();
    expect(await consume(open(file).queue, "claim")).toEqual(["in flight"]);
  });

  test("come back after their visibility timeout, when the old receipt does nothing", async () => {
    let now = 0;
    const { queue } = open(scratchFile(), { now: () => now });
    await queue.send("claim", messages("slow"));
    const [first] = await receive(queue, "claim");
    now += 30_000;
    const [second] = await receive(queue, "claim");
    await queue.delete("claim", [first!.receiptHandle]);
    await queue.hide("claim", second!.receiptHandle, 0);
    expect(await consume(queue, "claim")).toEqual(["slow"]);
  });
});
