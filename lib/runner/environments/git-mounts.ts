/** The part of a repository that a confined agent gets, and which of it the agent may write. */
import { copyFile, cp, mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { type GitData, isLinked, refStores } from "../git/git-data.js";
import { createIfMissing, listEntries, removeTree, tryLstat } from "../machine/files.js";
import { type Mount, readOnly, writable } from "./mounts.js";

/** A commit or a fetch writes these folders. Nothing in them is executed or read as a setting. */
const stores = [...refStores, "objects", "lfs"];

/** Where the real common directory can be read in confinement. */
const view = "/run/wakelock/git";

/** Git follows at most five links to decide where a lock file goes, so this must be more. */
const linksToPackedRefs = 8;

/** `standIn` is a directory to make, in a place that the agent cannot write. */
export async function prepareGitMounts(data: GitData, standIn: string): Promise<Mount[]> {
  const { workTree, gitDirectory, commonDirectory } = data;
  const common = (name: string): string => join(commonDirectory, name);
  const own = (name: string): string => join(gitDirectory, name);
  // A read-only path must exist to be mounted. Otherwise the agent could create it.
  const guarded = ["objects/info", "worktrees", ...(isLinked(data) ? [] : ["hooks", "info"])];
  // A store must exist too, or the agent would create it in the stand-in, which is thrown away.
  for (const name of [...guarded, "logs", "lfs"]) await mkdir(common(name), { recursive: true });
  await createIfMissing(own("config.worktree"), "");

  const settings = isLinked(data)
    ? [join(workTree, ".git"), own("commondir"), own("gitdir")]
    : [common("config"), common("modules")];
  const wanted = [
    ...[gitDirectory, ...stores.map(common)].map(writable),
    ...[...guarded.map(common), ...settings, own("config.worktree")].map(readOnly),
  ];
  const found = await Promise.all(wanted.map(({ source }) => tryLstat(source)));
  // Mounting a link would expose its target.
  const mounts = wanted.filter((_, index) => found[index]?.isSymbolicLink() === false);
  if (!isLinked(data)) return mounts;

  await makeStandIn(commonDirectory, standIn, new Set(mounts.map(({ path }) => path)));
  return [
    { source: commonDirectory, path: view, writable: false },
    { source: standIn, path: commonDirectory, writable: true },
    ...mounts,
  ];
}

/**
 * Makes the directory that the agent gets in place of the common directory. That cannot be
 * writable, since a new `commondir` or `config` would make the user's own git run the agent's
 * commands. It cannot be read-only, since git makes its locks there. The stand-in has links, and
 * throwaway copies of the config and the hooks. Tools such as Git LFS install their hooks in that
 * copy.
 */
async function makeStandIn(real: string, standIn: string, mounted: Set<string>): Promise<void> {
  await removeTree(standIn);
  await mkdir(standIn, { recursive: true });
  for (const entry of await listEntries(real)) {
    const { name } = entry;
    const path = join(standIn, name);
    if (mounted.has(join(real, name))) await mkdir(path);
    else if (name === "config" && entry.isFile()) await copyFile(join(real, name), path);
    else if (name === "hooks" && entry.isDirectory()) await copyHooks(join(real, name), path);
    else if (!/^packed-refs|\.lock$/.test(name)) await symlink(join(view, name), path);
  }
  await linkPackedRefs(standIn);
}

function copyHooks(from: string, to: string): Promise<void> {
  const filter = (path: string): boolean => !path.endsWith(".sample");
  return cp(from, to, { recursive: true, verbatimSymlinks: true, filter });
}

/**
 * Links `packed-refs` through a long chain. Git locks that file to delete any ref, as every rebase
 * does. A copy would go stale when the user's git packs the agent's branch. With one link, git
 * would put the lock in the read-only view. With many, it reads the real file and locks here. The
 * `.new` directories make a rewrite fail, since it would move refs into a throwaway file.
 */
async function linkPackedRefs(standIn: string): Promise<void> {
  let target = join(view, "packed-refs");
  for (let step = linksToPackedRefs; step >= 0; step--) {
    const name = step === 0 ? "packed-refs" : `packed-refs-${step}`;
    await symlink(target, join(standIn, name));
    await mkdir(join(standIn, `${name}.new`));
    target = name;
  }
}
