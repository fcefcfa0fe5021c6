import { truncateSync } from "node:fs";
import Libsql from "libsql";
import { hasCode } from "../system/os-error.js";
import { explainFault } from "./store-error.js";

/**
 * Takes a lock that dies with this process: an exclusive transaction on an empty database. Gives
 * the way to release it, or undefined if another holds it.
 */
export function tryLock(file: string): (() => void) | undefined {
  try {
    return lock(file);
  } catch (error) {
    if (!hasCode(error, "SQLITE_NOTADB", "SQLITE_CORRUPT")) throw explainFault(file, error);
    // The file holds no data, so emptying it mends it.
    truncateSync(file);
    return lock(file);
  }
}

function lock(file: string): (() => void) | undefined {
  const connection = new Libsql(file, { timeout: 0 });
  try {
    connection.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    connection.close();
    if (hasCode(error, "SQLITE_BUSY")) return undefined;
    throw error;
  }
  return () => {
    connection.exec("ROLLBACK");
    connection.close();
  };
}
