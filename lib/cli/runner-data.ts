import { resolve } from "node:path";
import type { Log } from "../model/log.js";
import { findConfigFile } from "./config/find.js";
import {
  findDefaultDataDirectory,
  findOwnDataDirectory,
  findOwningFolder,
} from "./dev/data-directory.js";
import { recordOwner } from "./dev/data-owner.js";

/** `--data`, else WAKELOCK_DATA, which a quota hook has, else that of `wakelock dev`. */
export function runnerDataDirectory(
  given: string | undefined,
  configFile = findConfigFile(process.cwd()),
): string {
  const named = given ?? (process.env.WAKELOCK_DATA || undefined);
  return resolve(named ?? findDefaultDataDirectory(configFile));
}

/** If `dataDirectory` is the default of the config's folder, it stays so when that is moved. */
export function keepWithFolder(
  dataDirectory: string,
  configFile: string | undefined,
  log: Log,
): void {
  if (dataDirectory !== findOwnDataDirectory(configFile)) return;
  recordOwner(dataDirectory, findOwningFolder(configFile), log);
}
