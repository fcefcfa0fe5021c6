import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

export const configFileNames = ["wakelock.yaml", "wakelock.yml", "wakelock.json"] as const;

/** The config in `cwd`, or else in the nearest folder above it. */
export function findConfigFile(cwd: string): string | undefined {
  const folder = resolve(cwd);
  const found = configFileNames.map((name) => join(folder, name)).find(existsSync);
  return found ?? (dirname(folder) === folder ? undefined : findConfigFile(dirname(folder)));
}
