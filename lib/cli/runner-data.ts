import { resolve } from "node:path";
import type { Log } from "../model/log.js";
import { findConfigFile } from "./config/find.js";
import {
  findDefaultDataDirectory,
  findOwnDataDirectory,
  findOwningFolder,
} from "./dev/data-directory.js";
import { recordOwner } from "./dev/data-owner.js";

/** `--data`, else WAKELOCK_DATA (set for quota hooks), else the default of `wakelock dev`. */
export function runnerDataDirectory(
  given: string | undefined,
  configFile = findConfigFile(process.cwd()),
): string {
  const named = given ?? (process.env.WAKELOCK_DATA || undefined);
  return resolve(named ?? findDefaultDataDirectory(configFile));
}

/** Records the owner of a default data directory, so that it is found after the folder moves. */
export function keepWithFolder(
  dataDirectory: string,
  configFile: string | undefined,
  log: Log,
): void {
  if (dataDirectory !== findOwnDataDirectory(configFile)) return;
  recordOwner(dataDirectory, findOwningFolder(configFile), log);
}
