/** Where the programs that a confined process needs are installed. */
import {
  accessSync,
  constants,
  existsSync,
  lstatSync,
  readlinkSync,
  realpathSync,
  statSync,
} from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { hasCode } from "../../system/os-error.js";

export type Env = Readonly<Record<string, string>>;

import { packageRoot } from "./package-files.js";

export function searchPathOf(env: Env): string[] {
  return (env.PATH ?? "")
    .split(delimiter)
    .flatMap((path) => (isAbsolute(path) ? [resolve(path)] : []));
}

/** The file that starting `command` would execute. */
export function findProgram(command: string, env: Env, cwd: string): string | undefined {
  const candidates = command.includes("/")
    ? [resolve(cwd, command)]
    : searchPathOf(env).map((directory) => join(directory, command));
  return candidates.find((path) => isFile(path, constants.X_OK));
}

export function isFile(path: string, access = constants.R_OK): boolean {
  try {
    accessSync(path, access);
    return statSync(path).isFile();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG")) return false;
    throw error;
  }
}

/** Where a program or script really is: among the npm packages that came with it, or alone. */
export function findInstallation(path: string): string {
  const real = realpathSync(path);
  return packagesAround(real) ?? real;
}

/** The names that lead, link by link, from `path` to its file. */
export function readLinkChain(path: string): string[] {
  if (realpathSync(path) === path) return [];
  if (!lstatSync(path).isSymbolicLink()) return [path];
  return [path, ...readLinkChain(resolve(realpathSync(dirname(path)), readlinkSync(path)))];
}

function packagesAround(path: string): string | undefined {
  return /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
}

/** Node and this package's code. Not the package's whole folder, which may be a checkout. */
export function findWakelockFiles(): string[] {
  const node = realpathSync(process.execPath);
  const prefix = dirname(dirname(node));
  const parts = ["package.json", "dist", "node_modules"].map((name) => join(packageRoot, name));
  const packages = packagesAround(packageRoot);
  const files = [process.execPath, node, join(prefix, "lib/node_modules"), join(prefix, "include")];
  return [...new Set([...files, ...(packages ? [packages] : parts)])].filter((path) =>
    existsSync(path),
  );
}
