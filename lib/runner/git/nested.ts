/** Repositories inside a worktree. No git is run in one: its config is the agent's to write. */
import { realpath, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import {
  ifPresent,
  isWithin,
  listEntries,
  moveTree,
  readPlainFile,
  tryLstat,
} from "../machine/files.js";
import { type GitRunner, invalidWorkspace, linesOf } from "./git.js";
import type { GitData } from "./git-data.js";

/** The outermost folders, relative to the worktree, whose files a commit would leave out. */
export async function findNested(git: GitRunner, { workTree }: GitData): Promise<string[]> {
  const listIgnored = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];
  const ignored = new Set(linesOf(await git.run([...listIgnored, "--directory"]), "\0"));
  const staged = linesOf(await git.run(["ls-files", "-z", "--stage"]), "\0");
  const submodules = new Set(
    staged.flatMap((row) => (row.startsWith("160000") ? [row.slice(row.indexOf("\t") + 1)] : [])),
  );

  async function search(folder: string): Promise<string[]> {
    const entries = await listEntries(join(workTree, folder));
    const isRepository = submodules.has(folder) || entries.some(({ name }) => name === ".git");
    if (folder !== "" && isRepository) return entries.length > 0 ? [folder] : [];
    const found: string[] = [];
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (!entry.isDirectory() || ignored.has(`${path}/`)) continue;
      if (!(await tryLstat(join(workTree, path)))) {
        throw invalidWorkspace(`Cannot look into ${path}, whose name is not UTF-8. Rename it.`);
      }
      found.push(...(path === ".git" ? [path] : await search(path)));
    }
    return found;
  }
  return search("");
}

/** Moves nested repositories to `destination`, each whole. Says whether there were any. */
export async function setNestedAside(
  git: GitRunner,
  data: GitData,
  nested: readonly string[],
  destination: string,
): Promise<boolean> {
  const modules = join(data.gitDirectory, "modules");
  for (const folder of nested) {
    await embedGitDirectories(git, join(data.workTree, folder), modules);
    await moveTree(join(data.workTree, folder), join(destination, folder));
  }
  // What is left is of submodules that were removed from the worktree, commits and all.
  const hasRemoved = await holdsFiles(modules);
  if (hasRemoved) await moveTree(modules, join(destination, ".git-modules"));
  return nested.length > 0 || hasRemoved;
}

/** Gives each submodule its commits, which git keeps among the worktree's data. Innermost first. */
async function embedGitDirectories(git: GitRunner, folder: string, modules: string): Promise<void> {
  for (const entry of await listEntries(folder)) {
    if (!entry.isDirectory() || entry.name === ".git") continue;
    await embedGitDirectories(git, join(folder, entry.name), modules);
  }
  const link = join(folder, ".git");
  const named = /^gitdir: (.+)$/.exec((await readPlainFile(link)) ?? "")?.[1];
  const target = named && (await ifPresent(realpath(resolve(dirname(link), named))));
  if (!target || !isWithin(modules, target)) return;
  await rm(link);
  await moveTree(target, link);
  const config = join(link, "config");
  if (!(await tryLstat(config))?.isFile()) return;
  await git.attempt(["config", "--file", config, "--unset", "core.worktree"]);
}

async function holdsFiles(directory: string): Promise<boolean> {
  for (const entry of await listEntries(directory)) {
    if (!entry.isDirectory() || (await holdsFiles(join(directory, entry.name)))) return true;
  }
  return false;
}
