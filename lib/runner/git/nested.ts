/** Repositories inside a worktree. Git never runs in one, since the agent can write its config. */
import { realpath, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { ifPresent, isWithin, listEntries, moveTree, tryLstat } from "../machine/files.js";
import { type GitCli, invalidWorkspace } from "./git.js";
import { type GitData, readGitFile } from "./git-data.js";

/** The outermost folders, relative to the worktree, whose files a commit would leave out. */
export async function findNested(git: GitCli, { workTree }: GitData): Promise<string[]> {
  const listIgnored = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];
  const ignored = new Set(await git.list([...listIgnored, "--directory"]));
  const staged = await git.list(["ls-files", "-z", "--stage"]);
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

/** Moves each nested repository whole to `destination`. Returns whether there were any. */
export async function setNestedAside(
  git: GitCli,
  data: GitData,
  nested: readonly string[],
  destination: string,
): Promise<boolean> {
  const modules = join(data.gitDirectory, "modules");
  for (const folder of nested) {
    await embedGitDirectories(git, join(data.workTree, folder), modules);
    await moveTree(join(data.workTree, folder), join(destination, folder));
  }
  // What remains in `modules` is the commits of submodules that were removed from the worktree.
  const hasRemoved = await holdsFiles(modules);
  if (hasRemoved) await moveTree(modules, join(destination, ".git-modules"));
  return nested.length > 0 || hasRemoved;
}

/** Moves each submodule's git directory, and so its commits, into the submodule's own folder. */
async function embedGitDirectories(git: GitCli, top: string, modules: string): Promise<void> {
  for await (const [folder, named] of findGitFiles(top)) {
    const target = await ifPresent(realpath(resolve(folder, named)));
    if (!target || !isWithin(modules, target)) continue;
    const [link, config] = [join(folder, ".git"), join(folder, ".git/config")];
    await rm(link);
    await moveTree(target, link);
    if (!(await tryLstat(config))?.isFile()) continue;
    await git.attempt(["config", "--file", config, "--unset", "core.worktree"]);
  }
}

/** Yields each folder that has a `.git` file, and the path in that file. Innermost comes first. */
export async function* findGitFiles(folder: string): AsyncGenerator<[string, string]> {
  for (const entry of await listEntries(folder)) {
    if (entry.isDirectory() && entry.name !== ".git") yield* findGitFiles(join(folder, entry.name));
  }
  const named = await readGitFile(folder);
  if (named !== undefined) yield [folder, named];
}

async function holdsFiles(directory: string): Promise<boolean> {
  for (const entry of await listEntries(directory)) {
    if (!entry.isDirectory() || (await holdsFiles(join(directory, entry.name)))) return true;
  }
  return false;
}
