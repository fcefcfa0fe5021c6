import { join } from "node:path";
import Database from "libsql";
import { systemCodeOf } from "../../system/os-error.js";
import { devConnectionFile, readConnectionFile } from "../connection-file.js";
import { CliError } from "../errors.js";

/** Takes the data directory for this process, until it dies or calls the function returned. */
export async function lockInstance(dataDirectory: string): Promise<() => void> {
  const database = new Database(join(dataDirectory, "dev.lock"), { timeout: 0 });
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    database.close();
    if (systemCodeOf(error) !== "SQLITE_BUSY") throw error;
    const other = await readConnectionFile(devConnectionFile(dataDirectory));
    const where = other ? `, at ${other.url}` : "";
    throw new CliError(`\`wakelock dev\` is already running on ${dataDirectory}${where}.`, {
      exit: "conflict",
      hint: "Use that one, stop it, or give this one a folder of its own with --data.",
    });
  }
  return () => {
    database.exec("ROLLBACK");
    database.close();
  };
}
