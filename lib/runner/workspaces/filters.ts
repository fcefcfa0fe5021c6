/**
 * Checking out files that have a content filter, such as git-crypt's. A filter may be a script that
 * a confined agent wrote, or need a key or program that `provisionCommand` has yet to supply. In
 * both cases the files are first written as they are stored, and filtered later.
 */
import { lutimes } from "node:fs/promises";
import { join } from "node:path";
import { minuteMs } from "../../model/duration.js";
import type { RunEnvironment } from "../environments/run-environment.js";
import { errorOutputOf, GitCli, gitTimeoutMs } from "../git/git.js";
import { type GitData, removeUnsafeFiles } from "../git/git-data.js";
import { ifPresent } from "../machine/files.js";

/** Writes the files of a new worktree. Returns whether some of them still await their filter. */
export async function checkOut(git: GitCli, data: GitData, isConfined: boolean): Promise<boolean> {
  const readTree = ["read-tree", "--reset", "-u", "HEAD"];
  if (!isConfined && (await git.attempt(readTree)).exitCode === 0) return false;
  const filters = await listDeferredFilters(git);
  const unfiltered = git.withoutFilters(filters);
  await unfiltered.run(readTree);
  const paths = await listFiltered(unfiltered, filters);
  await markUnchanged(unfiltered, data, paths);
  return paths.length > 0;
}

/**
 * Writes the filtered files again, in the run's environment, except those that were edited. If a
 * filter fails, the files are put back as they are stored, and git's error output is returned.
 */
export async function applyFilters(
  { context, launch }: RunEnvironment,
  data: GitData,
): Promise<string | undefined> {
  const git = GitCli.inWorktree(context, data);
  const filters = await listDeferredFilters(git);
  const unfiltered = git.withoutFilters(filters);
  const paths = await listFiltered(unfiltered, filters);
  if (paths.length === 0) return undefined;
  const listEdited = ["diff", "-z", "--name-only", "--diff-filter=d", "--ignore-submodules"];
  const edited = new Set(await unfiltered.list(listEdited));
  const unedited = paths.filter((path) => !edited.has(path));
  const wanted = new Set(unedited);
  const staged = await unfiltered.list(["ls-files", "-z", "--stage"]);
  const entries = staged.filter((row) => wanted.has(row.slice(row.indexOf("\t") + 1)));
  // Git skips a file whose times match the index. Adding its entry again clears those times.
  const forgetTimes = (): Promise<string> =>
    unfiltered.run(["update-index", "-z", "--index-info"], { stdin: terminated(entries) });
  const rewrite = ["checkout-index", "--force", "--index", "-z", "--stdin"];
  const stdin = terminated(unedited);

  await forgetTimes();
  const command = { ...launch(["git", ...rewrite]), stdin, timeoutMs: gitTimeoutMs };
  const result = await context.exec({ ...command, output: "capture" });
  if (result.exitCode === 0) return undefined;
  await removeUnsafeFiles(data);
  await forgetTimes();
  await unfiltered.run(rewrite, { stdin });
  await markUnchanged(unfiltered, data, unedited);
  return errorOutputOf(result);
}

/** LFS is never deferred: it runs no script, and needs the runner's credentials to download. */
async function listDeferredFilters(git: GitCli): Promise<string[]> {
  return (await git.listFilters()).filter((name) => name !== "lfs");
}

async function listFiltered(git: GitCli, filters: readonly string[]): Promise<string[]> {
  if (filters.length === 0) return [];
  const stdin = await git.run(["ls-files", "-z"]);
  const rows = await git.run(["check-attr", "-z", "--stdin", "filter"], { stdin });
  return [...rows.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)].flatMap(([, path = "", name = ""]) =>
    filters.includes(name) ? [path] : [],
  );
}

/**
 * Git runs the filter on a file that is as new as the index, to see whether it has changed. With
 * older files, `git status` works while the filter does not, which `git-crypt unlock` relies on.
 */
async function markUnchanged(git: GitCli, data: GitData, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return;
  const earlier = new Date(Date.now() - minuteMs);
  for (const path of paths) await ifPresent(lutimes(join(data.workTree, path), earlier, earlier));
  await git.run(["update-index", "-q", "--ignore-submodules", "--refresh"]);
}

function terminated(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join("");
}
