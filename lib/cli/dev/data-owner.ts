/** `owner.json`, which ties a data directory to its config's folder, even when that is renamed. */
import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { errorFields, type Log } from "../../model/log.js";
import { hasCode, unless } from "../../system/os-error.js";
import { readState, writeState } from "./state-file.js";

const Owner = z.object({
  folder: z.string(),
  identity: z.string().nullable(),
  /** If two data directories have the same owner, the one with the later time is used. */
  since: z.iso.datetime(),
});
export type Owner = z.infer<typeof Owner>;

function ownerFile(dataDirectory: string): string {
  return join(dataDirectory, "owner.json");
}

/**
 * A folder's inode number and birth time, which survive a move within its file system. Inode
 * numbers are reused after a deletion, so this is null without a birth time.
 */
export function readIdentity(folder: string): string | null {
  const stats = unless(["ENOENT", "ENOTDIR", "EACCES"], () => statSync(folder, { bigint: true }));
  return stats?.birthtimeNs ? `${stats.ino}-${stats.birthtimeNs}` : null;
}

/** Returns undefined if the file is missing, damaged or unreadable by this user. */
export function readOwner(dataDirectory: string): Owner | undefined {
  try {
    const saved = readState(ownerFile(dataDirectory), Owner);
    return saved.kind === "read" ? saved.state : undefined;
  } catch (error) {
    if (error instanceof Error && hasCode(error.cause, "EACCES", "EPERM", "EISDIR"))
      return undefined;
    throw error;
  }
}

export function recordOwner(dataDirectory: string, folder: string, log: Log): void {
  try {
    const before = readOwner(dataDirectory);
    if (before && before.folder !== folder) {
      log.info(`${before.folder} has moved to ${folder}, and keeps its data in ${dataDirectory}.`);
    }
    const since = new Date().toISOString();
    const owner: Owner = { folder, identity: readIdentity(folder), since };
    mkdirSync(dataDirectory, { recursive: true, mode: 0o700 });
    writeState(ownerFile(dataDirectory), owner);
  } catch (error) {
    log.warn("The data directory may not be found if its folder is moved", errorFields(error));
  }
}
