import { resolve } from "node:path";
import { findConfigFile } from "./config/find.js";
import { defaultDataDirectory } from "./dev/data-directory.js";

/** `--data`, else WAKELOCK_DATA, which a quota hook has, else that of `wakelock dev`. */
export function runnerDataDirectory(
  given: string | undefined,
  configFile = findConfigFile(process.cwd()),
): string {
  const named = given ?? (process.env.WAKELOCK_DATA || undefined);
  return resolve(named ?? defaultDataDirectory(configFile));
}
