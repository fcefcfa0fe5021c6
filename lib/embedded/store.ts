/** The table and the queues in one SQLite file, for one process. */
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import Libsql from "libsql";
import type { Log } from "../model/log.js";
import type { PollableQueue } from "../plane/ports/queue.js";
import type { Table } from "../plane/ports/table.js";
import {
  busyTimeoutMs,
  createPrivately,
  openDatabase,
  openDatabaseToRead,
  readSchemaVersion,
} from "./database.js";
import { startPurging } from "./purge.js";
import { createSqliteQueue } from "./sqlite-queue.js";
import { createSqliteTable } from "./sqlite-table.js";
import { explainFault } from "./store-error.js";

export interface EmbeddedStore {
  readonly table: Table;
  readonly queue: PollableQueue;
  /** Stop the pollers first. */
  close(): void;
}

export function openEmbeddedStore(
  file: string,
  { now = Date.now, log }: { readonly now?: () => number; readonly log?: Log } = {},
): EmbeddedStore {
  const database = openDatabase(file);
  try {
    const table = createSqliteTable(database);
    const queue = createSqliteQueue(database, now);
    const stopPurging = startPurging(database, now, log);
    return {
      table,
      queue,
      close() {
        stopPurging();
        database.close();
      },
    };
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Reads from a store, which may be in use. */
export async function peekEmbeddedTable<T>(
  file: string,
  read: (table: Table) => Promise<T>,
): Promise<T> {
  const database = openDatabaseToRead(file);
  try {
    return await read(createSqliteTable(database));
  } finally {
    database.close();
  }
}

/** Copies one instant of a store, which may be in use, without its messages. */
export function copyEmbeddedStore(from: string, to: string): void {
  if (!existsSync(from)) throw new Error(`There is no store at ${from} to copy.`);
  if (existsSync(to)) throw new Error(`${to} exists already. Copy the store to a new place.`);
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  // The copy is renamed into place only when it is complete.
  const draft = `${to}.${randomUUID()}`;
  try {
    createPrivately(draft);
    withConnection(from, (source) => {
      if (readSchemaVersion(source, from) === 0) throw new Error(`The store ${from} is empty.`);
      source.prepare("VACUUM INTO ?").run([draft]);
    });
    withConnection(draft, (copy) => copy.exec("DELETE FROM messages; DELETE FROM dead_letters"));
    renameSync(draft, to);
  } finally {
    rmSync(draft, { force: true });
  }
}

function withConnection(file: string, work: (connection: Libsql.Database) => void): void {
  const connection = new Libsql(file, { timeout: busyTimeoutMs });
  try {
    work(connection);
  } catch (error) {
    throw explainFault(file, error);
  } finally {
    connection.close();
  }
}
