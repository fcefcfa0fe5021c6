/** Which of a repository's files a confined agent may write, and undoing what it left in them. */
import { mkdir, realpath, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import {
  createIfMissing,
  entriesOf,
  inspect,
  isWithin,
  readPlainFile,
  removeTree,
  replaceFile,
} from "./files.js";

export interface GitData {
  readonly workTree: string;
  /** This work tree's HEAD and index. In a base checkout it is the common directory. */
  readonly gitDirectory: string;
  readonly commonDirectory: string;
}

export interface Mount {
  readonly path: string;
  readonly writable: boolean;
}

/** Written by a commit or a fetch. Nothing in them is executed or read as a setting. */
const refStores = ["refs", "logs", "reftable"];
const objectStores = ["objects", "lfs"];

export function isLinked(data: GitData): boolean {
  return data.gitDirectory !== data.commonDirectory;
}

/** The git data of a shared folder, found without starting git. */
export async function gitDataOf(workTree: string): Promise<GitData | undefined> {
  const link = join(workTree, ".git");
  const stats = await inspect(link);
  if (stats?.isDirectory()) return { workTree, gitDirectory: link, commonDirectory: link };
  const named = /^gitdir: (.+)$/.exec((await readPlainFile(link)) ?? "")?.[1];
  if (named === undefined) return undefined;
  // An agent can write this file, so it counts only if the repository names the folder in return.
  const gitDirectory = resolve(workTree, named);
  const back = await readPlainFile(join(gitDirectory, "gitdir"));
  const real = await realpath(workTree);
  if (back === undefined || resolve(gitDirectory, back) !== join(real, ".git")) return undefined;
  if (isWithin(real, await realpath(gitDirectory))) return undefined;
  return { workTree, gitDirectory, commonDirectory: dirname(dirname(gitDirectory)) };
}

/** Creates whatever must be read-only and is missing, since the agent could otherwise create it. */
export async function gitMounts(data: GitData): Promise<Mount[]> {
  const { workTree, gitDirectory, commonDirectory } = data;
  const common = (name: string): string => join(commonDirectory, name);
  const own = (name: string): string => join(gitDirectory, name);
  const guarded = ["objects/info", "hooks", "info", "worktrees"].map(common);
  for (const path of [...guarded, common("logs")]) await mkdir(path, { recursive: true });
  await createIfMissing(own("config.worktree"), "");

  const writable = [gitDirectory, ...[...refStores, ...objectStores].map(common)];
  const readOnly = isLinked(data)
    ? [commonDirectory, common("objects/info"), join(workTree, ".git"), ...pointersOf(data)]
    : [...guarded, common("config"), common("modules")];
  const mounts = [
    ...writable.map((path) => ({ path, writable: true })),
    ...[...readOnly, own("config.worktree")].map((path) => ({ path, writable: false })),
  ];
  const found = await Promise.all(mounts.map(({ path }) => inspect(path)));
  // A link would bring its target into the sandbox.
  return mounts.filter((_, index) => found[index]?.isSymbolicLink() === false);
}

function pointersOf({ gitDirectory }: GitData): [commondir: string, gitdir: string] {
  return [join(gitDirectory, "commondir"), join(gitDirectory, "gitdir")];
}

/** Points a worktree back at its repository. Elsewhere, git would find an agent's own config. */
export async function repairLinks(data: GitData): Promise<void> {
  const [commondir] = pointersOf(data);
  if (!isLinked(data)) return removeTree(commondir);
  if ((await readPlainFile(commondir)) !== "../..") await replaceFile(commondir, "../..\n");
  const link = join(data.workTree, ".git");
  const isDirectory = (await inspect(link))?.isDirectory();
  // A directory there is a repository of the agent's own making, and so may be work.
  if (isDirectory || !(await inspect(data.workTree))) return;
  const named = (await readPlainFile(link))?.replace(/^gitdir: /, "") ?? "";
  if (resolve(data.workTree, named) === data.gitDirectory) return;
  await replaceFile(link, `gitdir: ${data.gitDirectory}\n`);
}

/** Removes links and pipes from among the refs: git would write through one, or hang on it. */
export async function removeTraps(data: GitData): Promise<void> {
  const stores = refStores.map((name) => join(data.commonDirectory, name));
  for (const directory of isLinked(data) ? [...stores, data.gitDirectory] : stores) {
    await removeSpecialFiles(directory);
  }
  await repairLinks(data);
}

async function removeSpecialFiles(directory: string): Promise<void> {
  for (const entry of await entriesOf(directory)) {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) await removeSpecialFiles(path);
    else if (!entry.isFile()) await rm(path, { force: true });
  }
}
