import { execFileSync } from "node:child_process";
import { copyFileSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../lib/embedded/database.js";
import { createSqliteQueue } from "../../lib/embedded/sqlite-queue.js";
import { createSqliteTable } from "../../lib/embedded/sqlite-table.js";
import { openEmbeddedStore } from "../../lib/embedded/store.js";
import { maxReceiveCount } from "../../lib/plane/ports/queue.js";
import { freshKey, messages, put, receive, write } from "../contract/stores.js";
import { scratchDirectory } from "../support/scratch.js";

const large = (key = freshKey()) => put(key, "absent", { data: "x".repeat(100_000) });

function open(file = join(scratchDirectory(), "data", "store.db")) {
  const database = openDatabase(file);
  onTestFinished(database.close);
  const table = createSqliteTable(database);
  return { file, database, table, queue: createSqliteQueue(database, Date.now) };
}

/** A closed store with some pages in use. */
async function usedFile() {
  const { file, table, database } = open();
  await write(table, large(), large());
  database.close();
  return file;
}

describe("a store that is changed from outside", () => {
  test.each([
    ["its folder is deleted", (file) => rmSync(dirname(file), { recursive: true })],
    ["it is deleted", (file) => rmSync(file)],
    ["its log is deleted", (file) => rmSync(`${file}-wal`)],
    ["another is moved into its place", async (file) => renameSync(await usedFile(), file)],
  ])("refuses every write when %s", async (_, change) => {
    const { file, table, queue } = open();
    await change(file);
    const why = /store\.db.* was deleted, moved or replaced.*restart/;
    await expect(write(table, put(freshKey()))).rejects.toThrow(why);
    await expect(table.increment(freshKey())).rejects.toThrow(why);
    await expect(queue.send("wake", messages("lost"))).rejects.toThrow(why);
  });

  test("is whole where it was moved to, and takes writes again when it is moved back", async () => {
    const { file, table } = open();
    const key = freshKey();
    await write(table, put(key));
    renameSync(file, `${file}.moved`);
    await expect(write(table, put(freshKey()))).rejects.toThrow("moved");
    copyFileSync(`${file}.moved`, `${file}.copy`);
    expect(await open(`${file}.copy`).table.get(key)).toMatchObject(key);
    renameSync(`${file}.moved`, file);
    await expect(write(table, put(freshKey()))).resolves.toBeDefined();
  });

  test("refuses writes once it is overwritten, but not for a mere touch", async () => {
    const { file, table, database } = open(await usedFile());
    execFileSync("touch", ["-t", "200001010000", file]);
    await expect(write(table, large())).resolves.toBeDefined();
    truncateSync(file, 8_192);
    await expect(write(table, put(freshKey()))).rejects.toThrow(`${file} is damaged`);
    expect(database.close).toThrow(`${file} is damaged`);
  });
});

describe("damage", () => {
  test("at the opening names the file and the remedy", async () => {
    const file = await usedFile();
    truncateSync(file, statSync(file).size / 2);
    copyFileSync(file, `${file}.cut`);
    expect(() => openEmbeddedStore(`${file}.cut`)).toThrow(/store\.db\.cut is damaged.*backup/);
  });

  test("that a read meets names the file, and spares the other items", async () => {
    const { file, table, database } = open();
    const [whole, damaged] = [freshKey(), freshKey()];
    await write(table, put(whole), large(damaged));
    database.close();
    copyFileSync(file, `${file}.hole`);
    const lastPages = `seek=${statSync(file).size / 4_096 - 10}`;
    const zeroes = ["if=/dev/zero", `of=${file}.hole`, "bs=4096", "count=5", "conv=notrunc"];
    execFileSync("dd", [...zeroes, lastPages], { stdio: "ignore" });

    const reopened = open(`${file}.hole`).table;

    await expect(reopened.get(damaged)).rejects.toThrow(/store\.db\.hole is damaged.*backup/);
    expect(await reopened.get(whole)).toMatchObject(whole);
  });

  test("to the lock's file is mended", async () => {
    const file = await usedFile();
    writeFileSync(`${file}.lock`, "Not a database. ".repeat(100));
    open(file);
    expect(() => open(file)).toThrow("in use");
  });
});

describe("on a full disk", () => {
  test("a write says so, and a message is delivered again without nearing its limit", async () => {
    const { file, database, table, queue } = open();
    await queue.send("wake", messages("kept"));
    database.prepare("PRAGMA max_page_count = 1").first();
    for (let delivery = 0; delivery < 2 * maxReceiveCount; delivery++) {
      const [record] = await receive(queue, "wake");
      expect(record.attributes.ApproximateReceiveCount).toBe("1");
      await expect(write(table, large())).rejects.toThrow(
        `${file}: database or disk is full. Free`,
      );
      await queue.hide("wake", record.receiptHandle, 0);
    }

    database.prepare("PRAGMA max_page_count = 1000000").first();
    await expect(write(table, large())).resolves.toBeDefined();
    const [record] = await receive(queue, "wake");
    await queue.hide("wake", record.receiptHandle, 0);
    expect(await receive(queue, "wake")).toMatchObject([
      { attributes: { ApproximateReceiveCount: "2" } },
    ]);
  });

  test("a message that could not be handed back returns as soon as writes work", async () => {
    const { database, queue } = open();
    await queue.send("wake", messages("kept"));
    const [record] = await receive(queue, "wake");
    database.prepare("PRAGMA query_only = ON").run();
    await expect(queue.hide("wake", record.receiptHandle, 0)).rejects.toThrow("Cannot use");
    database.prepare("PRAGMA query_only = OFF").run();
    expect(await queue.receive("wake", new AbortController().signal)).toEqual([record]);
  });
});
