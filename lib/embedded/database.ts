/** The store's one SQLite connection, with libsql's quirks kept behind it. */
import { closeSync, mkdirSync, openSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import Libsql from "libsql";
import * as z from "zod";
import { hasCode } from "../system/os-error.js";
import { schema, schemaVersion } from "./schema.js";

type Value = string | number | null;

/** A prepared statement. Rows are arrays, in the order of the columns selected. */
export interface Statement {
  /** Gives the number of rows changed. */
  run(...values: Value[]): number;
  first(...values: Value[]): unknown;
  all(...values: Value[]): unknown[];
}

export interface Database {
  prepare(sql: string): Statement;
  /** A transaction that survives the death of the process. */
  transaction<T>(work: () => T): T;
  /** A transaction that is on the disk when it returns, and so survives a power cut too. */
  syncedTransaction<T>(work: () => T): T;
  close(): void;
}

/** How long to wait for a reader in another process, such as a copy being taken. */
export const busyTimeoutMs = 5_000;

export const NumberRow = z.tuple([z.number()]);

export function openDatabase(file: string): Database {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  createPrivately(file);
  const lock = takeLock(file);
  try {
    return wrap(connect(file), lock);
  } catch (error) {
    lock.close();
    throw error;
  }
}

/** Refuses a file that this build cannot read. Gives 0 for an empty one. */
export function readSchemaVersion(connection: Libsql.Database, file: string): number {
  const numberFrom = (sql: string): number =>
    NumberRow.parse(connection.prepare(sql).raw().get([]))[0];
  const notAStore = `${file} is not a Wakelock store. Move it away, or use another --data.`;
  try {
    const version = numberFrom("PRAGMA user_version");
    if (version > schemaVersion) {
      throw new Error(
        `${file} was written by a newer Wakelock (schema ${version}; this one reads ` +
          `${schemaVersion}). Upgrade Wakelock, or use another --data.`,
      );
    }
    if (version === 0 && numberFrom("SELECT count(*) FROM sqlite_schema") > 0) {
      throw new Error(notAStore);
    }
    return version;
  } catch (cause) {
    throw hasCode(cause, "SQLITE_NOTADB") ? new Error(notAStore, { cause }) : cause;
  }
}

/** Never opens a file that exists: closing it would drop this process's SQLite locks on it. */
export function createPrivately(file: string): void {
  try {
    closeSync(openSync(file, "wx", 0o600));
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
}

/**
 * An exclusive transaction is an operating-system lock that dies with its process. It is held on a
 * file of its own, so that the store can still be read for a copy.
 */
function takeLock(file: string): Libsql.Database {
  const lock = new Libsql(`${realpathSync(file)}.lock`);
  try {
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return lock;
  } catch (cause) {
    lock.close();
    if (!hasCode(cause, "SQLITE_BUSY")) throw cause;
    throw new Error(
      `${file} is in use by another Wakelock process. Stop that one, or use another --data.`,
      { cause },
    );
  }
}

function connect(file: string): Libsql.Database {
  const connection = new Libsql(file, { timeout: busyTimeoutMs });
  try {
    const version = readSchemaVersion(connection, file);
    // Without `fullfsync`, macOS leaves synced data in the drive's cache.
    connection.exec("PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON");
    if (version === 0) connection.exec(`BEGIN; ${schema} COMMIT`);
    connection.exec("PRAGMA synchronous = NORMAL");
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}

function wrap(connection: Libsql.Database, lock: Libsql.Database): Database {
  /** libsql's statements outlive `close`, and would write without the lock. */
  function whileOpen<T>(target: T): T {
    if (!connection.open) throw new Error("The store is closed.");
    return target;
  }

  function transaction<T>(work: () => T): T {
    whileOpen(connection).exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      connection.exec("COMMIT");
      return result;
    } catch (error) {
      // SQLite rolls back by itself on some faults, such as a full disk.
      if (connection.inTransaction) connection.exec("ROLLBACK");
      throw error;
    }
  }

  return {
    prepare(sql) {
      const statement = connection.prepare<Value[][]>(sql);
      if (statement.reader) statement.raw();
      return {
        run: (...values) => whileOpen(statement).run(values).changes,
        first: (...values) => whileOpen(statement).get(values),
        all: (...values) => whileOpen(statement).all(values),
      };
    },
    transaction,
    syncedTransaction(work) {
      whileOpen(connection).exec("PRAGMA synchronous = FULL");
      try {
        return transaction(work);
      } finally {
        connection.exec("PRAGMA synchronous = NORMAL");
      }
    },
    close() {
      if (!connection.open) return;
      try {
        // libsql really closes only when its statements are collected, so empty the log now.
        connection.exec("PRAGMA wal_checkpoint(TRUNCATE)");
      } finally {
        connection.close();
        lock.close();
      }
    },
  };
}
