/**
 * Where an instance keeps its store, secrets and worktrees. It lies outside the checkout, where an
 * agent's `git clean` cannot reach it.
 */
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { unless } from "../../system/os-error.js";
import { realPathOf } from "../../system/real-path.js";
import { findAbove } from "../config/find.js";
import { type Owner, readIdentity, readOwner } from "./data-owner.js";

/** Without a config, uses this folder's seeded copy if there is one, else a shared default. */
export function findDefaultDataDirectory(configFile: string | undefined): string {
  const own = findOwnDataDirectory(configFile);
  return configFile !== undefined || existsSync(own) ? own : join(stateDirectory(), "default");
}

/**
 * Prefers the data directory that records this folder's identity, then the one that records its
 * path. If there is neither, it returns an unused name made from the path.
 */
export function findOwnDataDirectory(configFile: string | undefined): string {
  const folder = findOwningFolder(configFile);
  const identity = readIdentity(folder);
  const owned = listDataDirectories()
    .flatMap(({ path, owner }) => (owner ? { path, ...owner } : []))
    .sort((a, b) => b.since.localeCompare(a.since));
  // A file system snapshot has the same identity as its original, so check that it has moved.
  const isThisFolder = (owner: Owner): boolean =>
    identity !== null &&
    owner.identity === identity &&
    (owner.folder === folder || readIdentity(owner.folder) !== identity);
  const found = owned.find(isThisFolder) ?? owned.find((owner) => owner.folder === folder);
  if (found) return found.path;

  // The first name is taken if an earlier folder at this path has been moved.
  const named = join(stateDirectory(), nameOf(folder));
  let free = named;
  for (let count = 2; owned.some(({ path }) => path === free); count++) free = `${named}-${count}`;
  return free;
}

/** The config's folder. A seeded copy may have no config, and then uses its git worktree. */
export function findOwningFolder(configFile: string | undefined): string {
  const anchor = configFile ?? findAbove(process.cwd(), [".git"]);
  return realPathOf(anchor === undefined ? process.cwd() : dirname(resolve(anchor)));
}

/** Lists the data directories in the default location. */
export function listDataDirectories(): { path: string; owner: Owner | undefined }[] {
  const parent = stateDirectory();
  const names = unless(["ENOENT", "ENOTDIR", "EACCES", "EPERM"], () => readdirSync(parent)) ?? [];
  return names.map((name) => join(parent, name)).map((path) => ({ path, owner: readOwner(path) }));
}

/** Whether `findOwnDataDirectory` generated the name, rather than a user choosing it. */
export function hasDefaultName(dataDirectory: string): boolean {
  return /-[0-9a-f]{8}(-\d+)?$/.test(dataDirectory);
}

function nameOf(folder: string): string {
  const label =
    basename(folder)
      .replace(/[^\w-]/g, "")
      .slice(0, 24) || "project";
  return `${label}-${createHash("sha256").update(folder).digest("hex").slice(0, 8)}`;
}

function stateDirectory(): string {
  const { XDG_STATE_HOME: state = "" } = process.env;
  return join(isAbsolute(state) ? state : join(homedir(), ".local", "state"), "wakelock");
}
