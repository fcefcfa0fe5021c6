/** Where the programs that a confined process needs are installed. */
import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { packageRoot } from "../machine/package-files.js";

/** The `node_modules` folder that a program is installed in, or else the program's real path. */
export function findInstallation(path: string): string {
  const real = realpathSync(path);
  return packagesAround(real) ?? real;
}

/** The chain of symbolic links from `path` to its file, without the file itself. */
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
