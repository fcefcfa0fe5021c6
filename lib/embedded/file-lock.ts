import { truncateSync } from "node:fs";
import Libsql from "libsql";
import { hasCode } from "../system/os-error.js";
import { explainFault } from "./store-error.js";

/**
 * Takes a lock that ends with this process: an exclusive transaction on an empty database. Returns
 * a function that releases it, or undefined if another process holds it.
 */
export function tryLock(file: string): (() => void) | undefined {
  try {
    return lock(file);
  } catch (error) {
    if (!hasCode(error, "SQLITE_NOTADB", "SQLITE_CORRUPT")) throw explainFault(file, error);
    // The file holds no data, so truncating it repairs it.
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
