import type { Dirent, Stats } from "node:fs";
import {
  chmod,
  cp,
  lstat,
  mkdir,
  readdir,
  readFile,
  rename,
  rm,
  writeFile,
} from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { hasCode } from "../../system/os-error.js";

/** The result of a file operation, or undefined if there is no such file. */
export async function ifPresent<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation;
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw error;
  }
}

export function tryLstat(path: string): Promise<Stats | undefined> {
  return ifPresent(lstat(path));
}

export async function listEntries(directory: string): Promise<Dirent[]> {
  return (await ifPresent(readdir(directory, { withFileTypes: true }))) ?? [];
}

/** The trimmed text of a regular file. An agent may have left a link or a pipe in its place. */
export async function readPlainFile(path: string): Promise<string | undefined> {
  if (!(await tryLstat(path))?.isFile()) return undefined;
  return (await ifPresent(readFile(path, "utf8")))?.trim();
}

/** Replaces whatever is at `path` with a new file, and never writes through a link. */
export async function replaceFile(path: string, text: string): Promise<void> {
  await removeTree(path);
  await writeFile(path, text, { flag: "wx" });
}

export async function createIfMissing(path: string, text: string, mode = 0o666): Promise<void> {
  try {
    await writeFile(path, text, { flag: "wx", mode });
  } catch (error) {
    if (hasCode(error, "EEXIST")) return;
    // A full disk would leave an empty file, which would count as present from then on.
    if (hasCode(error, "ENOSPC", "EDQUOT")) await rm(path, { force: true });
    throw error;
  }
}

/** Whether `path` is `directory` or lies under it, going by the names alone. */
export function isWithin(directory: string, path: string): boolean {
  const way = relative(directory, path);
  return way !== ".." && !way.startsWith("../");
}

/** Also removes read-only directories, which some package caches are made of. */
export async function removeTree(path: string): Promise<void> {
  const options = { recursive: true, force: true, maxRetries: 3 };
  try {
    await rm(path, options);
  } catch (error) {
    if (!hasCode(error, "EACCES", "EPERM")) throw error;
    await makeWritable(path);
    await rm(path, options);
  }
}

async function makeWritable(directory: string): Promise<void> {
  if (!(await tryLstat(directory))?.isDirectory()) return;
  await ifPresent(chmod(directory, 0o700));
  for (const entry of await listEntries(directory)) {
    if (entry.isDirectory()) await makeWritable(join(directory, entry.name));
  }
}

/** Across file systems, the source is removed only after the copy is complete. */
export async function moveTree(from: string, to: string): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  try {
    await rename(from, to);
  } catch (error) {
    if (!hasCode(error, "EXDEV")) throw error;
    const filter = async (path: string): Promise<boolean> => {
      const stats = await lstat(path);
      return !stats.isSocket() && !stats.isFIFO();
    };
    await cp(from, to, { recursive: true, verbatimSymlinks: true, filter });
    await removeTree(from);
  }
}
