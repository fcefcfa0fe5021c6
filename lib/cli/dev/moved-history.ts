/** Finds data directories that were left behind when a config's folder was moved. */
import { existsSync, statSync } from "node:fs";
import type { Client } from "../../client/client.js";
import { peekEmbeddedTable } from "../../embedded/store.js";
import { errorFields, type Log } from "../../model/log.js";
import { kinds } from "../../plane/store/kinds.js";
import { read } from "../../plane/store/read.js";
import { realPathOf } from "../../system/real-path.js";
import { shellQuote } from "../../system/shell-quote.js";
import {
  findOwnDataDirectory,
  findOwningFolder,
  hasDefaultName,
  listDataDirectories,
} from "./data-directory.js";
import { type Owner, recordOwner } from "./data-owner.js";
import { storeFile } from "./store.js";

export interface Startup {
  readonly configFile: string | undefined;
  readonly dataDirectory: string;
  /** The command line that started it, without `--data`. */
  readonly command: string;
  readonly log: Log;
}

/** A default data directory whose recorded folder is gone, or is the current config's folder. */
interface Orphan {
  readonly path: string;
  readonly folder: string;
}

const maxSuggestions = 5;

/**
 * Records the config's folder as the owner of its default data directory, or of an orphan. Call it
 * before the config is applied, which overwrites the stored folder.
 */
export async function adoptDataDirectory({
  configFile,
  dataDirectory,
  log,
}: Startup): Promise<void> {
  const folder = findOwningFolder(configFile);
  const isThis = (path: string): boolean => realPathOf(path) === realPathOf(dataDirectory);
  if (isThis(findOwnDataDirectory(configFile)) || (await findOrphans(folder, isThis)).length > 0) {
    recordOwner(dataDirectory, folder, log);
  }
}

/** Says where earlier issues may be, if the instance has none. It never throws. */
export async function suggestHistory(start: Startup, client: Client): Promise<void> {
  try {
    if ((await client.listIssues({ limit: 1 })).items.length === 0) await suggest(start);
  } catch (error) {
    start.log.warn("Could not look for earlier issues", errorFields(error));
  }
}

async function suggest({ configFile, dataDirectory, command, log }: Startup): Promise<void> {
  const isOther = (path: string): boolean => realPathOf(path) !== realPathOf(dataDirectory);
  const orphans = await findOrphans(findOwningFolder(configFile), isOther);
  log.info(
    `There are no issues in ${dataDirectory} yet. ` +
      `If you moved an earlier data directory, use it with: ${command} --data NEW_PLACE`,
  );
  for (const { path, folder } of orphans.slice(0, maxSuggestions)) {
    log.warn(
      `The history of ${folder} is not in use. If that was this folder, stop and run this once:\n` +
        `${command} --data ${shellQuote(path)}`,
    );
  }
}

/** Returns the most recently used orphan first. */
async function findOrphans(asking: string, isWanted: (path: string) => boolean): Promise<Orphan[]> {
  const orphans: (Orphan & { usedAtMs: number })[] = [];
  for (const { path, owner } of listDataDirectories()) {
    if (!isWanted(path) || !hasDefaultName(path) || !existsSync(storeFile(path))) continue;
    const folder = await readFolder(path, owner);
    if (folder === undefined || (existsSync(folder) && realPathOf(folder) !== asking)) continue;
    orphans.push({ path, folder, usedAtMs: statSync(storeFile(path)).mtimeMs });
  }
  return orphans.sort((a, b) => b.usedAtMs - a.usedAtMs);
}

/** Without `owner.json`, reads the folder from the stored config. Skips an unreadable store. */
async function readFolder(path: string, owner: Owner | undefined): Promise<string | undefined> {
  if (owner) return owner.folder;
  return peekEmbeddedTable(storeFile(path), async (table) => {
    const revision = (await read(table, kinds.installation, "current"))?.revision;
    return revision ? (await read(table, kinds.revision, revision))?.config.directory : undefined;
  }).catch(() => undefined);
}
