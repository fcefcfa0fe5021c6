/**
 * SQLite writes to the files that it opened, even when they have since been deleted or replaced,
 * and trusts its cache when they have been overwritten. Such writes would be gone at the next start.
 */
import { type BigIntStats, realpathSync, statSync } from "node:fs";
import type Libsql from "libsql";
import * as z from "zod";
import { unless } from "../system/os-error.js";
import { damagedStore, StoreError } from "./store-error.js";

export interface FileCheck {
  /** Throws unless a write would be found at the next start. */
  beforeWrite(): void;
  /** Records this connection's own write, so that it is not taken for another program's. */
  afterWrite(): void;
}

const CheckRow = z.tuple([z.string()]);

/** Call it once the connection has opened its write-ahead log. */
export function createFileCheck(connection: Libsql.Database, file: string): FileCheck {
  const logFile = `${realpathSync(file)}-wal`;
  const opened = { store: statIfExists(file), log: statIfExists(logFile) };
  let trusted = opened.store;
  let damage: StoreError | undefined;

  function requireSame(path: string, before: BigIntStats | undefined): BigIntStats {
    const now = statIfExists(path);
    if (now !== undefined && now.ino === before?.ino && now.dev === before.dev) return now;
    // The checkpoint completes a moved store, and keeps its log from being applied to another.
    connection.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    throw new StoreError(
      `${path} was deleted, moved or replaced while it was in use, so nothing can be stored. ` +
        "Move it back, or restart `wakelock dev`, with --data if it has a new place.",
    );
  }

  return {
    beforeWrite() {
      if (damage) throw damage;
      const now = requireSame(file, opened.store);
      requireSame(logFile, opened.log);
      if (now.mtimeNs === trusted?.mtimeNs && now.size === trusted.size) return;
      // Another program wrote to the file. A backup tool's checkpoint does that harmlessly.
      connection.exec("PRAGMA shrink_memory");
      const [verdict] = CheckRow.parse(connection.prepare("PRAGMA quick_check(1)").raw().get([]));
      if (verdict !== "ok") damage = damagedStore(file, "it was overwritten while it was in use");
      if (damage) throw damage;
      trusted = now;
    },
    afterWrite() {
      trusted = statIfExists(file);
    },
  };
}

function statIfExists(path: string): BigIntStats | undefined {
  return unless(["ENOENT", "ENOTDIR"], () => statSync(path, { bigint: true }));
}
