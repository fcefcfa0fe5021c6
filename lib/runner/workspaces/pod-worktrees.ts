/**
 * A pod has only its own worktree, so git there takes every other for deleted, and `git worktree
 * prune` would drop its HEAD and index. Git never prunes a locked worktree.
 */
import { join } from "node:path";
import { dayMs } from "../../model/duration.js";
import type { LocalRepository } from "../git/repository.js";
import { isWithin, listEntries, readPlainFile, removeTree, tryLstat } from "../machine/files.js";

const reason = "Wakelock mounts it only in its own pods";

/** For `git worktree add`. */
export const podLockArguments = ["--lock", "--reason", reason];

/** No run lasts this long. */
const abandonedAfterMs = 8 * dayMs;

export async function hasPodLock(gitDirectory: string): Promise<boolean> {
  return (await readPlainFile(join(gitDirectory, "locked"))) === reason;
}

/** Drops git's entries for the ephemeral worktrees that went with a killed pod. */
export async function pruneAbandoned({ commonDirectory, git }: LocalRepository): Promise<void> {
  const ephemeral = join(git.context.directories.root, "ephemeral");
  const registry = join(commonDirectory, "worktrees");
  for (const { name } of await listEntries(registry)) {
    const entry = join(registry, name);
    const lock = await tryLstat(join(entry, "locked"));
    if (!lock || Date.now() - lock.mtimeMs < abandonedAfterMs) continue;
    const link = await readPlainFile(join(entry, "gitdir"));
    if (link && isWithin(ephemeral, link) && (await hasPodLock(entry))) await removeTree(entry);
  }
}
