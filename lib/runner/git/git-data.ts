/** Finds a folder's git data, and undoes what a confined agent may have left in it. */
import { mkdir, realpath, rm, symlink } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import {
  isWithin,
  listEntries,
  readPlainFile,
  removeTree,
  replaceFile,
  tryLstat,
} from "../machine/files.js";

export interface GitData {
  readonly workTree: string;
  /** This work tree's HEAD and index. In a base checkout it is the common directory. */
  readonly gitDirectory: string;
  readonly commonDirectory: string;
}

export const refStores = ["refs", "logs", "reftable"];

export function isLinked(data: GitData): boolean {
  return data.gitDirectory !== data.commonDirectory;
}

/** The git directory that a folder's `.git` file names, as it is written there. */
export async function readGitFile(folder: string): Promise<string | undefined> {
  return /^gitdir: (.+)$/.exec((await readPlainFile(join(folder, ".git"))) ?? "")?.[1];
}

/** The git data of a shared folder, found without starting git. */
export async function readGitData(workTree: string): Promise<GitData | undefined> {
  const link = join(workTree, ".git");
  const stats = await tryLstat(link);
  if (stats?.isDirectory()) return { workTree, gitDirectory: link, commonDirectory: link };
  const named = await readGitFile(workTree);
  if (named === undefined) return undefined;
  // An agent can write this file, so it counts only if the repository names the folder in return.
  const gitDirectory = resolve(workTree, named);
  const back = await readPlainFile(join(gitDirectory, "gitdir"));
  const real = await realpath(workTree);
  if (back === undefined || resolve(gitDirectory, back) !== join(real, ".git")) return undefined;
  if (isWithin(real, await realpath(gitDirectory))) return undefined;
  return { workTree, gitDirectory, commonDirectory: dirname(dirname(gitDirectory)) };
}

/** Points a worktree back at its repository. A changed link could lead git to an agent's config. */
export async function repairLinks(data: GitData): Promise<void> {
  const commondir = join(data.gitDirectory, "commondir");
  if (!isLinked(data)) return removeTree(commondir);
  if ((await readPlainFile(commondir)) !== "../..") await replaceFile(commondir, "../..\n");
  await linkKeys(data);
  const link = join(data.workTree, ".git");
  const isDirectory = (await tryLstat(link))?.isDirectory();
  // A `.git` directory is a repository that the agent made, and may hold work, so it stays.
  if (isDirectory || !(await tryLstat(data.workTree))) return;
  const named = (await readPlainFile(link))?.replace(/^gitdir: /, "") ?? "";
  if (resolve(data.workTree, named) === data.gitDirectory) return;
  await replaceFile(link, `gitdir: ${data.gitDirectory}\n`);
}

/** git-crypt looks for its keys in the worktree's own git directory, and not in the common one. */
async function linkKeys({ gitDirectory, commonDirectory }: GitData): Promise<void> {
  const keys = "git-crypt/keys";
  if (!(await tryLstat(join(commonDirectory, keys)))) return;
  const link = join(gitDirectory, keys);
  const folder = await tryLstat(dirname(link));
  if (!folder) await mkdir(dirname(link));
  else if (!folder.isDirectory() || (await tryLstat(link))) return;
  await symlink(join("../../..", keys), link);
}

/** Removes links and pipes from git's stores: git would read or write through one, or hang on it. */
export async function removeUnsafeFiles(data: GitData): Promise<void> {
  const stores = [...refStores, "lfs"].map((name) => join(data.commonDirectory, name));
  for (const directory of isLinked(data) ? [...stores, data.gitDirectory] : stores) {
    await removeSpecialFiles(directory);
  }
  await repairLinks(data);
}

async function removeSpecialFiles(directory: string): Promise<void> {
  for (const entry of await listEntries(directory)) {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) await removeSpecialFiles(path);
    else if (!entry.isFile()) await rm(path, { force: true });
  }
}
