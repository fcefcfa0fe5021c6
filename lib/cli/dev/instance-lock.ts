import { join } from "node:path";
import { tryLock } from "../../embedded/file-lock.js";
import { devConnectionFile, readConnectionFile } from "../connection-file.js";
import { CliError } from "../errors.js";

/** Locks the data directory until this process exits or calls the returned function. */
export async function lockInstance(dataDirectory: string): Promise<() => void> {
  const unlock = tryLock(join(dataDirectory, "dev.lock"));
  if (unlock) return unlock;
  // The URL only improves the message, so a damaged file must not hide the conflict.
  const other = await readConnectionFile(devConnectionFile(dataDirectory)).catch(() => undefined);
  const where = other ? `, at ${other.url}` : "";
  throw new CliError(`\`wakelock dev\` is already running on ${dataDirectory}${where}.`, {
    exit: "conflict",
    hint: "Use that one, stop it, or give this one a folder of its own with --data.",
  });
}
