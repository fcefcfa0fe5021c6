import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { CliError } from "../errors.js";

export const configFileNames = ["wakelock.yaml", "wakelock.yml", "wakelock.json"] as const;

/** The first of `names` in `start`, or else in the nearest folder above it. */
export function findAbove(start: string, names: readonly string[]): string | undefined {
  const folder = resolve(start);
  const found = names.map((name) => join(folder, name)).find(existsSync);
  return found ?? (dirname(folder) === folder ? undefined : findAbove(dirname(folder), names));
}

export function findConfigFile(cwd: string): string | undefined {
  return findAbove(cwd, configFileNames);
}

/** The file that `--config` named, or else the nearest. */
export function requireConfigFile(given: string | undefined): string {
  const file = given ?? findConfigFile(process.cwd());
  if (file !== undefined) return file;
  const hint = "Name one with --config, or write one with `wakelock init`.";
  throw new CliError("There is no wakelock.yaml here or in a folder above.", { hint });
}
