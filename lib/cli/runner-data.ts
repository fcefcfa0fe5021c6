import { resolve } from "node:path";
import { findConfigFile } from "./config/find.js";
import { defaultDataDirectory } from "./dev/data-directory.js";

/** The one that `wakelock dev` would use here, unless it is given. A quota hook has WAKELOCK_DATA. */
export function runnerDataDirectory(given: string | undefined): string {
  const named = given ?? (process.env.WAKELOCK_DATA || undefined);
  return resolve(named ?? defaultDataDirectory(findConfigFile(process.cwd())));
}
