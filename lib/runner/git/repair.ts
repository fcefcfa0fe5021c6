/** Mends a worktree's git data after a power cut, a full disk or a move. */
import { realpath, rename, rm } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import {
  ifPresent,
  isWithin,
  listEntries,
  readPlainFile,
  replaceFile,
  tryLstat,
} from "../machine/files.js";
import type { RunContext } from "../processes/run-context.js";
import { gitIn, gitInWorktree } from "./git.js";
import { type GitData, removeUnsafeFiles, repairLinks } from "./git-data.js";

export async function repairWorktree(
  context: RunContext,
  data: GitData,
  branch: string | null,
): Promise<void> {
  await repairLinks(data);
  if (await repairHead(data, branch))
    context.log(`Wrote ${data.gitDirectory}/HEAD again, which was empty`);
  await repairIndex(context, data);
}

/** Without a HEAD, git does not take the directory for a repository. Says whether it had none. */
export async function repairHead(
  { gitDirectory }: GitData,
  branch: string | null,
): Promise<boolean> {
  const head = join(gitDirectory, "HEAD");
  if (/^(ref: \S|[0-9a-f]{40})/.test((await readPlainFile(head)) ?? "")) return false;
  await replaceFile(head, `ref: refs/heads/${branch ?? "wakelock-unknown"}\n`);
  return true;
}

/** Only what was staged is forgotten. The files stay as they are. */
async function repairIndex(context: RunContext, data: GitData): Promise<void> {
  const index = join(data.gitDirectory, "index");
  if ((await tryLstat(index))?.size !== 0) return;
  await removeUnsafeFiles(data);
  // Written under another name, so that a failure leaves the empty file for the next run to find.
  const draft = `${index}.new`;
  await rm(draft, { force: true });
  await gitInWorktree(context, data, { GIT_INDEX_FILE: draft }).run(["read-tree", "HEAD"]);
  await rename(draft, index);
  context.log(`Wrote ${index} again, which was empty`);
}

/**
 * A submodule and its git directory name each other by relative paths, which break when the worktree
 * or the repository moves. Each `.git` file still ends in the directory's place under `modules`.
 */
export async function relinkSubmodules(context: RunContext, data: GitData): Promise<void> {
  const modules = join(data.gitDirectory, "modules");
  if (!(await tryLstat(modules))?.isDirectory()) return;
  const marker = `/worktrees/${basename(data.gitDirectory)}/modules/`;

  async function visit(folder: string): Promise<void> {
    for (const entry of await listEntries(folder)) {
      if (entry.isDirectory() && entry.name !== ".git") await visit(join(folder, entry.name));
    }
    const link = join(folder, ".git");
    const [, place] = (await readPlainFile(link))?.split(marker) ?? [];
    const target = place && (await ifPresent(realpath(join(modules, place))));
    if (!target || !isWithin(modules, target)) return;
    const config = join(target, "config");
    if (!(await tryLstat(config))?.isFile()) return;
    const setting = ["core.worktree", relative(target, folder)];
    await gitIn(context, context.directories.root).run(["config", "--file", config, ...setting]);
    await replaceFile(link, `gitdir: ${relative(folder, target)}\n`);
  }
  await visit(data.workTree);
}
