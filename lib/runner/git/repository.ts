import { mkdir, realpath, rename, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { redactUrl } from "../../model/redact-url.js";
import { realPathOf } from "../../system/real-path.js";
import { ifPresent, isWithin, listEntries, readPlainFile, removeTree } from "../machine/files.js";
import type { Env } from "../machine/programs.js";
import type { RunContext } from "../processes/run-context.js";
import { errorOutputOf, GitCli, invalidWorkspace } from "./git.js";
import type { GitData } from "./git-data.js";

/** The shell's exit code for a command that it cannot find. */
const notFound = 127;

export type CheckoutSpec = NonNullable<WorkspaceSpec["checkout"]>;

export interface LocalRepository {
  readonly checkout: string;
  /** What all its worktrees share: usually the checkout's `.git`. */
  readonly commonDirectory: string;
  readonly git: GitCli;
  /** Git's own locks fail rather than wait, so changes to one repository take turns. */
  exclusively<T>(work: () => Promise<T>): Promise<T>;
}

/** Makes sure that the checkout's folder is there. That starts no process unless it must clone. */
export async function ensureCheckout(
  context: RunContext,
  { path, repoUrl }: CheckoutSpec,
  env: Env,
): Promise<void> {
  const isEmpty = async (): Promise<boolean> => (await listEntries(path)).length === 0;
  if (repoUrl !== null && (await isEmpty())) {
    await context.withLock(`clone:${path}`, async () => {
      if (await isEmpty()) await clone(context, repoUrl, path, env);
    });
  }
  if ((await ifPresent(stat(path)))?.isDirectory()) return;
  throw invalidWorkspace(
    `The project's folder ${path} does not exist on this runner, or is not a directory. ` +
      "Create it, correct workspace.cwd, or set workspace.repoUrl so that the runner clones it.",
  );
}

/** Clones beside the target and renames, so that half a clone is never taken for a checkout. */
async function clone(context: RunContext, url: string, path: string, env: Env): Promise<void> {
  const shown = redactUrl(url);
  const partial = join(dirname(path), `.${basename(path)}.wakelock-clone`);
  context.log(`Cloning ${shown} into ${path}`);
  await mkdir(dirname(path), { recursive: true });
  await removeTree(partial);
  const git = new GitCli(context, dirname(path), env);
  const result = await git.attempt(["clone", "--", url, partial]);
  if (result.exitCode !== 0) {
    await removeTree(partial);
    throw invalidWorkspace(
      `Could not clone ${shown}: ${errorOutputOf(result)}\n` +
        "Check workspace.repoUrl, and that the runner's user may read that repository.",
    );
  }
  await rename(partial, path);
}

/** The runner's own clone that has the same name as `checkout`, wherever the data directory was. */
export function cloneNamedAs({ directories }: RunContext, checkout: string): string {
  return join(directories.root, "checkouts", basename(checkout));
}

export async function openRepository(
  context: RunContext,
  checkout: string,
): Promise<LocalRepository> {
  const git = new GitCli(context, checkout);
  const result = await git.attempt(["rev-parse", "--git-common-dir", "--show-cdup"]);
  if (result.exitCode === notFound) {
    throw invalidWorkspace("Worktrees need git, which is not on the runner's PATH. Install it.");
  }
  const advice = "or use defaultMode: shared_workspace without isolation: run.";
  if (result.exitCode !== 0 && isWithin(context.directories.root, checkout)) {
    throw invalidWorkspace(
      `git cannot read the runner's clone ${checkout}: ${errorOutputOf(result)}\n` +
        "If it is damaged, move it away. The next run clones the repository again.",
    );
  }
  if (result.exitCode !== 0) {
    throw invalidWorkspace(
      `${checkout} is not a git checkout, so no worktree can be made from it: ` +
        `${errorOutputOf(result)}\nPoint workspace.cwd at a repository, ${advice}`,
    );
  }
  const [common = "", wayUp] = result.stdout.split("\n");
  const real = await realpath(checkout);
  if (wayUp) {
    throw invalidWorkspace(
      `${checkout} is a folder inside the repository ${resolve(real, wayUp)}, and a worktree ` +
        `is of a whole repository. Point workspace.cwd at its top, ${advice}`,
    );
  }
  const commonDirectory = await realpath(resolve(real, common));
  const exclusively: LocalRepository["exclusively"] = (work) =>
    context.withLock(`repository:${commonDirectory}`, work);
  return { checkout, commonDirectory, git, exclusively };
}

/**
 * Looks `workTree` up in the repository's own list. An agent can write the worktree's `.git` file.
 */
export async function findWorktree(
  { commonDirectory }: LocalRepository,
  workTree: string,
): Promise<GitData | undefined> {
  const links = [workTree, realPathOf(workTree)].map((folder) => join(folder, ".git"));
  const registry = join(commonDirectory, "worktrees");
  for (const entry of await listEntries(registry)) {
    const gitDirectory = join(registry, entry.name);
    const named = await readPlainFile(join(gitDirectory, "gitdir"));
    if (named !== undefined && links.includes(resolve(gitDirectory, named))) {
      return { workTree, gitDirectory, commonDirectory };
    }
  }
  return undefined;
}

/** The folder in which `branch` is checked out, if any. */
export async function findBranchFolder(git: GitCli, branch: string): Promise<string | undefined> {
  const listing = await git.run(["worktree", "list", "--porcelain"]);
  const entry = listing
    .split("\n\n")
    .map((block) => block.split("\n"))
    .find((lines) => lines.includes(`branch refs/heads/${branch}`));
  return entry?.[0]?.slice("worktree ".length);
}
