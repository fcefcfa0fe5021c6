import { basename, join } from "node:path";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { invalidWorkspace } from "../git/git.js";
import type { GitData } from "../git/git-data.js";
import { setNestedAside } from "../git/nested.js";
import { repairHead } from "../git/repair.js";
import type { LocalRepository } from "../git/repository.js";
import { takeSnapshot } from "../git/snapshot.js";
import { listEntries, moveTree, removeTree, tryLstat } from "../machine/files.js";
import type { RunContext } from "../processes/run-context.js";
import { hasPodLock } from "./pod-worktrees.js";
import { type WorkspaceRecord, writeRecord } from "./record.js";

/** A worktree that its repository lists, with the runner's record of it. */
export interface ListedWorktree {
  readonly repository: LocalRepository;
  readonly data: GitData;
  readonly record: WorkspaceRecord;
}

/** Begins the id of a worktree in which a merge is verified. That holds nobody's work. */
export const scratchPrefix = "wakelock-merge-";

interface SavedRef {
  readonly ref: string;
  readonly commit: string;
}

/** Saves a worktree's commits and files to a ref, which takes the place of `earlier`. */
export async function saveWorktree(
  { repository, data, record: { spec } }: ListedWorktree,
  earlier?: SavedRef,
): Promise<{ saved: SavedRef | undefined; nested: readonly string[] }> {
  const { git } = repository;
  if (spec.id.startsWith(scratchPrefix)) return { saved: undefined, nested: [] };
  await repairHead(data, spec.branch);
  const { commit, nested } = await takeSnapshot(git.context, data, earlier?.commit);
  if (commit === undefined) return { saved: earlier, nested };
  if (spec.kind === "ephemeral") {
    // One ref for every run that changed nothing would bury those that matter.
    const news = await git.run(["rev-list", "-1", commit, "--not", "--branches", "--remotes"]);
    if (news === "") return { saved: earlier, nested };
  }
  const name = basename(spec.path).replace(/[^\w-]/g, "-");
  const ref = `refs/wakelock/saved/${name}-${commit.slice(0, 12)}`;
  await repository.exclusively(async () => {
    await git.run(["update-ref", "--no-deref", ref, commit]);
    if (earlier && earlier.ref !== ref) {
      await git.run(["update-ref", "--no-deref", "-d", earlier.ref]);
    }
  });
  return { saved: { ref, commit }, nested };
}

/** Git locks a worktree while it makes one. Any other lock but a pod's means that the user wants it kept. */
export async function checkUnlocked({ data, record }: ListedWorktree): Promise<void> {
  if (!record.whole || !(await tryLstat(join(data.gitDirectory, "locked")))) return;
  if (await hasPodLock(data.gitDirectory)) return;
  throw invalidWorkspace(
    `The worktree ${data.workTree} is locked. To let it go, run \`git worktree unlock\` on it.`,
  );
}

/** Every removal of a worktree comes here. Its work is saved first, and its branch stays. */
export async function removeWorktree(
  worktree: ListedWorktree,
  earlier?: SavedRef,
): Promise<string | undefined> {
  const { repository, data, record } = worktree;
  const { context } = repository.git;
  const { spec } = record;
  await checkUnlocked(worktree);
  const { saved, nested } = await saveWorktree(worktree, earlier);
  if (saved) context.log(`Saved the worktree ${spec.path} as ${saved.ref}`);
  await writeRecord(context, { ...record, whole: false });
  const destination = savedFolderOf(context, spec);
  if (await setNestedAside(repository.git, data, nested, destination)) {
    context.log(`Moved the repositories that were inside it to ${destination}`);
  }
  await removeTree(spec.path);
  // `git worktree prune` would also forget the user's own worktrees on disks that are not mounted.
  await repository.exclusively(() => removeTree(data.gitDirectory));
  return saved?.ref;
}

/** Removes a folder that no repository lists. If it has files, they are moved to `saved/`. */
export async function removePlainFolder(context: RunContext, spec: WorkspaceSpec): Promise<void> {
  if ((await listEntries(spec.path)).length === 0) return removeTree(spec.path);
  const destination = savedFolderOf(context, spec);
  await moveTree(spec.path, destination);
  context.log(`Moved the files of ${spec.path} to ${destination}`);
}

function savedFolderOf(context: RunContext, { path }: WorkspaceSpec): string {
  const time = new Date().toISOString().replace(/[-:.]/g, "");
  return join(context.directories.root, "saved", `${basename(path)}-${time}`);
}
