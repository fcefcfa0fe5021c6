/** The store's one SQLite connection, with the workarounds that libsql needs. */

import { closeSync, mkdirSync, openSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import Libsql from "libsql";
import * as z from "zod";
import { hasCode } from "../system/os-error.js";
import { createFileCheck } from "./file-check.js";
import { tryLock } from "./file-lock.js";
import { groupCommits } from "./group-commit.js";
import { schema, schemaVersion } from "./schema.js";
import { explainFault, StoreError } from "./store-error.js";

type Value = string | number | null;

/** A prepared statement. Rows are arrays, in the order of the columns selected. */
export interface Statement {
  /** Returns the number of rows changed. Call it inside a transaction, which checks the file. */
  run(...values: Value[]): number;
  first(...values: Value[]): unknown;
  all(...values: Value[]): unknown[];
}

/** A fault of the file or the machine is thrown as a `StoreError`. */
export interface Database {
  prepare(sql: string): Statement;
  /** A transaction that survives the death of the process. */
  transaction<T>(work: () => T): T;
  /**
   * Runs `work` in one transaction with all the other writes of this turn of the event loop. With
   * `synced`, the write is on the disk when it resolves, and so survives a power cut too.
   */
  write<T>(work: () => T, durability?: "synced"): Promise<T>;
  /** Registers a listener that is called before each `StoreError` is thrown. */
  onFault(listener: () => void): void;
  close(): void;
}

/** How long to wait for a reader in another process, such as a copy being taken. */
export const busyTimeoutMs = 5_000;

export const NumberRow = z.tuple([z.number()]);

export function openDatabase(file: string): Database {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  createPrivately(file);
  // The lock is on a file of its own, so that the store can still be read for a copy.
  const unlock = tryLock(`${realpathSync(file)}.lock`);
  if (!unlock) {
    throw new StoreError(
      `${file} is in use by another Wakelock process. Stop that one, or use another --data.`,
    );
  }
  try {
    return wrap(connect(file), file, unlock);
  } catch (error) {
    unlock();
    throw explainFault(file, error);
  }
}

/** For reading a store that another process may be using. It takes no lock. */
export function openDatabaseToRead(file: string): Database {
  const connection = new Libsql(file, { timeout: busyTimeoutMs });
  return { ...wrap(connection, file, () => {}), close: () => connection.close() };
}

/** Refuses a file that this build cannot read. Returns 0 for an empty one. */
export function readSchemaVersion(connection: Libsql.Database, file: string): number {
  const numberFrom = (sql: string): number =>
    NumberRow.parse(connection.prepare(sql).raw().get([]))[0];
  const notAStore = `${file} is not a Wakelock store, or is damaged. Move it away, restore it from a backup, or use another --data.`;
  try {
    const version = numberFrom("PRAGMA user_version");
    if (version > schemaVersion) {
      throw new StoreError(
        `${file} was written by a newer Wakelock (schema ${version}; this one reads ` +
          `${schemaVersion}). Upgrade Wakelock, or use another --data.`,
      );
    }
    if (version === 0 && numberFrom("SELECT count(*) FROM sqlite_schema") > 0) {
      throw new StoreError(notAStore);
    }
    return version;
  } catch (cause) {
    throw hasCode(cause, "SQLITE_NOTADB") ? new StoreError(notAStore, { cause }) : cause;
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

function connect(file: string): Libsql.Database {
  const connection = new Libsql(file, { timeout: busyTimeoutMs });
  try {
    const version = readSchemaVersion(connection, file);
    // Without `fullfsync`, macOS leaves synced data in the drive's cache.
    connection.exec("PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON");
    if (version === 0) connection.exec(`BEGIN; ${schema} COMMIT`);
    connection.exec("PRAGMA synchronous = NORMAL");
    // The first read creates the write-ahead log, which a newly copied store lacks.
    connection.exec("SELECT count(*) FROM sqlite_schema");
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}

function wrap(connection: Libsql.Database, file: string, unlock: () => void): Database {
  const fileCheck = createFileCheck(connection, file);
  const faultListeners: (() => void)[] = [];

  function use<T>(work: () => T): T {
    // libsql's statements outlive `close`, and would write without the lock.
    if (!connection.open) throw new Error("The store is closed.");
    try {
      return work();
    } catch (cause) {
      const error = explainFault(file, cause);
      if (error instanceof StoreError) for (const listener of faultListeners) listener();
      throw error;
    }
  }

  function transaction<T>(work: () => T): T {
    fileCheck.beforeWrite();
    connection.exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      connection.exec("COMMIT");
      fileCheck.afterWrite();
      return result;
    } catch (error) {
      // SQLite rolls back by itself on some faults, such as a full disk.
      if (connection.inTransaction) connection.exec("ROLLBACK");
      throw error;
    }
  }

  function syncedTransaction<T>(work: () => T): T {
    connection.exec("PRAGMA synchronous = FULL");
    try {
      return transaction(work);
    } finally {
      connection.exec("PRAGMA synchronous = NORMAL");
    }
  }

  function prepare(sql: string): Statement {
    let idle: Libsql.Statement<Value[][]> | undefined;

    /** A statement that failed is not used again: libsql would ignore its next call's values. */
    function call<T>(work: (statement: Libsql.Statement<Value[][]>) => T): T {
      return use(() => {
        const statement = idle ?? compile(connection, sql);
        idle = undefined;
        const result = work(statement);
        idle = statement;
        return result;
      });
    }

    return {
      run: (...values) => call((statement) => statement.run(values).changes),
      first: (...values) => call((statement) => statement.get(values)),
      all: (...values) => call((statement) => statement.all(values)),
    };
  }

  return {
    prepare,
    transaction: (work) => use(() => transaction(work)),
    write: groupCommits((work, isSynced) =>
      use(() => (isSynced ? syncedTransaction : transaction)(work)),
    ),
    onFault: (listener) => void faultListeners.push(listener),
    close() {
      if (!connection.open) return;
      try {
        // libsql closes the file only once its statements are garbage collected, so checkpoint now.
        use(() => connection.exec("PRAGMA wal_checkpoint(TRUNCATE)"));
      } finally {
        connection.close();
        unlock();
      }
    },
  };
}

function compile(connection: Libsql.Database, sql: string): Libsql.Statement<Value[][]> {
  const statement = connection.prepare<Value[][]>(sql);
  return statement.reader ? statement.raw() : statement;
}
