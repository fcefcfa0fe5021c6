/** The git half of `wakelock pull-request`. */
import { SetupError } from "../errors.js";
import type { GitCli } from "./git.js";

export interface BranchOptions {
  /** By default, the one that is checked out. */
  readonly branch?: string;
  /** What the branch started from: a branch's name without its remote, a tag or a commit. */
  readonly baseRef?: string;
  readonly remote: string;
}

export interface Branch {
  readonly name: string;
  readonly tip: string;
  /** Whether it has commits of its own, as far as can be told without the network. */
  readonly hasCommits: boolean;
}

export async function readBranch(git: GitCli, options: BranchOptions): Promise<Branch> {
  const { baseRef, remote } = options;
  await git.run("rev-parse", "--git-dir");
  const name = options.branch ?? (await git.tryRun("symbolic-ref", "--quiet", "--short", "HEAD"));
  const tip = name && (await git.findCommit(`refs/heads/${name}`));
  if (!name || !tip) {
    throw new SetupError(`There is no branch ${name ?? "checked out"} in ${git.cwd} to push.`);
  }
  // The worktree may have started from the local or the remote copy of the base branch.
  const baseNames = baseRef ? [baseRef, `refs/remotes/${remote}/${baseRef}`] : [];
  const bases = await Promise.all(baseNames.map((each) => git.findCommit(each)));
  if (await git.isAhead("HEAD", tip, ...bases)) {
    const fix = `In ${git.cwd}, bring them onto that branch and switch to it.`;
    throw new SetupError(`HEAD has commits that are not on ${name}. ${fix}`);
  }
  return { name, tip, hasCommits: await git.isAhead(tip, ...bases) };
}

/** Lines of `git status --porcelain`. */
export async function listUncommitted(git: GitCli): Promise<string[]> {
  const status = await git.run("status", "--porcelain", "--untracked-files=all");
  return status.split("\n").filter(Boolean);
}

/** Pushes only as a fast-forward. Returns whether there was anything to push. */
export async function push(git: GitCli, remote: string, { name, tip }: Branch): Promise<boolean> {
  const theirs = await git.fetchTip(remote, name);
  if (theirs && !(await git.isAhead(tip, theirs))) return false;
  if (theirs && (await git.isAhead(theirs, tip))) {
    throw new SetupError(
      `${name} on ${remote} has commits that the worktree lacks, and Wakelock never ` +
        `force-pushes. Run \`git pull --no-rebase ${remote} ${name}\` in ${git.cwd}, ` +
        "or ask the agent to in a comment.",
    );
  }
  await uploadLfsFiles(git, remote, name);
  await git.run("push", "--no-follow-tags", "--", remote, `${tip}:refs/heads/${name}`);
  return true;
}

/** `git push` uploads LFS files only in a pre-push hook, which may be missing or replaced. */
async function uploadLfsFiles(git: GitCli, remote: string, branch: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const attributes = ":(top,glob)**/.gitattributes";
  const usesLfs =
    (await git.tryRun("grep", "--quiet", "filter=lfs", ref, "--", attributes)) !== undefined;
  // Without Git LFS, no commit made here has a file for it to upload.
  if (!usesLfs || (await git.tryRun("lfs", "version")) === undefined) return;
  await git.run("lfs", "push", "--", remote, ref);
}
