/** `copyFiles`: gives a worktree the checkout's ignored files, such as `.env`. */
import { constants } from "node:fs";
import { copyFile, mkdir, readlink, realpath, rename, rm, symlink } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { listIgnoredArguments } from "../../model/copy-files.js";
import { count } from "../../model/phrases.js";
import { errorOutputOf, GitCli, invalidWorkspace, linesOf } from "../git/git.js";
import type { GitData } from "../git/git-data.js";
import { isWithin, tryLstat } from "../machine/files.js";
import type { RunContext } from "../processes/run-context.js";

interface Folders {
  /** A real path. */
  readonly checkout: string;
  readonly workTree: string;
}

/** Copies what each pattern matches. Returns the patterns whose files are all in the worktree. */
export async function copyFiles(
  context: RunContext,
  checkout: string,
  data: GitData,
  patterns: readonly string[],
): Promise<string[]> {
  const folders = { checkout: await realpath(checkout), workTree: data.workTree };
  const done: string[] = [];
  for (const pattern of patterns) {
    const listing = await new GitCli(context, checkout).list(listIgnoredArguments(pattern));
    // A name that ends in a slash is a repository of its own.
    const paths = listing.filter((path) => !path.endsWith("/"));
    if (paths.length === 0) {
      context.log(`copyFiles: ${pattern} matches no file that git ignores in ${checkout}`);
    } else if (await copyMatches(GitCli.inWorktree(context, data), folders, pattern, paths)) {
      done.push(pattern);
    }
  }
  return done;
}

/** Returns whether the worktree has every one of `paths` afterwards. */
async function copyMatches(
  git: GitCli,
  folders: Folders,
  pattern: string,
  paths: readonly string[],
): Promise<boolean> {
  const { context } = git;
  const missing: string[] = [];
  const refused: string[] = [];
  for (const path of paths) {
    if (await isBlocked(folders, path)) refused.push(`${path} is behind a link or a file`);
    else if (!(await tryLstat(join(folders.workTree, path)))) missing.push(path);
  }
  const all = new Set(paths);
  // Ignore files are copied first, since a folder such as `.venv` is ignored by a file inside it.
  const [rules, others] = [missing.filter(isIgnoreFile), missing.filter((p) => !isIgnoreFile(p))];
  for (const path of rules) await copyOne(folders, path, all);
  const ignored = await findIgnored(git, others);
  for (const path of others) {
    if (ignored.has(path)) await copyOne(folders, path, all);
    else refused.push(`${path} is not ignored on this branch, and could be committed`);
  }

  const copied = rules.length + ignored.size;
  if (copied > 0) context.log(`copyFiles: copied ${count(copied, "file")} for ${pattern}`);
  const leftOut = `left out ${count(refused.length, "file")} for ${pattern}`;
  if (refused.length > 0) context.log(`copyFiles: ${leftOut}: ${refused[0]}`);
  return refused.length === 0;
}

function isIgnoreFile(path: string): boolean {
  return basename(path) === ".gitignore";
}

/** A confined agent could replace a parent folder with a link, to redirect the runner's copy. */
async function isBlocked(folders: Folders, path: string): Promise<boolean> {
  for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) {
    for (const top of [folders.checkout, folders.workTree]) {
      if ((await tryLstat(join(top, parent)))?.isDirectory() === false) return true;
    }
  }
  return false;
}

/** Those of `paths` that git ignores in the worktree, which a tracked path never is. */
async function findIgnored(git: GitCli, paths: readonly string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  // With `./` in front, a name that starts with a colon is not read as a pathspec's magic.
  const stdin = paths.map((path) => `./${path}\0`).join("");
  const result = await git.attempt(["check-ignore", "-z", "--stdin"], { stdin });
  if (result.exitCode !== 0 && result.exitCode !== 1) {
    throw invalidWorkspace(`copyFiles could not ask git what it ignores: ${errorOutputOf(result)}`);
  }
  return new Set(linesOf(result.stdout, "\0").map((path) => path.slice(2)));
}

async function copyOne(folders: Folders, path: string, all: ReadonlySet<string>): Promise<void> {
  const [from, to] = [join(folders.checkout, path), join(folders.workTree, path)];
  const stats = await tryLstat(from);
  await mkdir(dirname(to), { recursive: true });
  if (stats?.isSymbolicLink()) return symlink(await readLinkTarget(folders, path, all), to);
  if (!stats?.isFile()) return;
  // An existing file is never replaced, so a partial copy must not appear under the final name.
  const draft = join(dirname(to), ".wakelock-copy");
  await rm(draft, { force: true });
  await copyFile(from, draft, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  await rename(draft, to);
}

/**
 * A link is copied as a link, so that the runner reads nothing that a sandbox hides. It leads to
 * the worktree's own copy of its target if there is one, and otherwise to the same file as before.
 */
async function readLinkTarget(
  { checkout, workTree }: Folders,
  path: string,
  all: ReadonlySet<string>,
): Promise<string> {
  const folder = join(checkout, dirname(path));
  const target = resolve(folder, await readlink(join(checkout, path)));
  const inside = relative(checkout, target);
  const hasOwnCopy =
    isWithin(checkout, target) && (all.has(inside) || (await tryLstat(join(workTree, inside))));
  return hasOwnCopy ? relative(folder, target) || "." : target;
}
