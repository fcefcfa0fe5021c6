/** Repairs a worktree's git data after a power cut, a full disk or a move. */

import { realpath, rename, rm } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { ifPresent, isWithin, readPlainFile, replaceFile, tryLstat } from "../machine/files.js";
import type { RunContext } from "../processes/run-context.js";
import { GitCli } from "./git.js";
import { type GitData, removeUnsafeFiles } from "./git-data.js";
import { findGitFiles } from "./nested.js";

/** Git does not recognise a repository without a HEAD. Returns whether HEAD had to be written. */
export async function repairHead(data: GitData, branch: string | null): Promise<boolean> {
  const head = join(data.gitDirectory, "HEAD");
  if (/^(ref: \S|[0-9a-f]{40})/.test((await readPlainFile(head)) ?? "")) return false;
  await replaceFile(head, `ref: refs/heads/${branch ?? "wakelock-unknown"}\n`);
  return true;
}

/** Rebuilds an empty index from HEAD. Staged changes become unstaged, and no file changes. */
export async function repairIndex(context: RunContext, data: GitData): Promise<void> {
  const index = join(data.gitDirectory, "index");
  if ((await tryLstat(index))?.size !== 0) return;
  await removeUnsafeFiles(data);
  // Written under another name, so that a failure leaves the empty file for the next run to find.
  const draft = `${index}.new`;
  await rm(draft, { force: true });
  await GitCli.inWorktree(context, data).with({ GIT_INDEX_FILE: draft }).run(["read-tree", "HEAD"]);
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

  const git = new GitCli(context, context.directories.root);
  for await (const [folder, named] of findGitFiles(data.workTree)) {
    const [, place] = named.split(marker);
    const target = place && (await ifPresent(realpath(join(modules, place))));
    if (!target || !isWithin(modules, target)) continue;
    const config = join(target, "config");
    if (!(await tryLstat(config))?.isFile()) continue;
    await git.run(["config", "--file", config, "core.worktree", relative(target, folder)]);
    await replaceFile(join(folder, ".git"), `gitdir: ${relative(folder, target)}\n`);
  }
}
