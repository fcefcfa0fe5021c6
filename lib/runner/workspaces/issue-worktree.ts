/** Reads what an issue's worktree has checked out, and which of its files are not committed. */
import { join } from "node:path";
import type { Inspection } from "../../model/change.js";
import type { RunEnvironment } from "../environments/run-environment.js";
import { errorOutputOf, GitCli, invalidWorkspace, linesOf } from "../git/git.js";
import type { GitData } from "../git/git-data.js";
import { inspectionTimeoutMs, type WorktreeStatus } from "../git/inspection.js";
import type { LocalRepository } from "../git/repository.js";
import { tryLstat } from "../machine/files.js";

export interface IssueWorktree {
  readonly environment: RunEnvironment;
  readonly repository: LocalRepository;
  readonly gitData: GitData;
  readonly branch: string;
  /** The `baseRef` of its record. */
  readonly base: string;
}

export interface HeadStatus extends WorktreeStatus {
  /** The commit that is checked out. Null on a branch without commits. */
  readonly head: string | null;
}

/** The flags override settings with which a repository could hide files from the list. */
const statusCommand = [
  ...["git", "--no-optional-locks", "--no-replace-objects"],
  ...["-c", "core.useReplaceRefs=false", "-c", "core.fsmonitor=false"],
  ...["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"],
  ...["--untracked-files=all", "--ignore-submodules=none"],
];

/** How many fields precede the path in a changed, an unmerged and an untracked entry. */
const fieldsBeforePath: Readonly<Record<string, number>> = { 1: 8, u: 10, "?": 1 };

/** `git status` runs content filters, which an agent may have written, so it runs confined. */
export async function readStatus(worktree: IssueWorktree): Promise<HeadStatus> {
  const { context, launch, cwd } = worktree.environment;
  const options = { output: "capture", timeoutMs: inspectionTimeoutMs } as const;
  const result = await context.exec({ ...launch(statusCommand), ...options });
  if (result.exitCode !== 0) {
    throw invalidWorkspace(`git status failed in ${cwd}: ${errorOutputOf(result)}`);
  }
  const rows = linesOf(result.stdout, "\0");
  const header = (name: string, none: string): string | null => {
    const value = rows.find((row) => row.startsWith(`# ${name} `))?.split(" ")[2] ?? none;
    return value === none ? null : value;
  };
  const paths = rows.flatMap((row) => {
    const fields = fieldsBeforePath[row.charAt(0)];
    return fields === undefined ? [] : row.split(" ").slice(fields).join(" ");
  });
  const currentBranch = header("branch.head", "(detached)");
  return {
    head: header("branch.oid", "(initial)"),
    currentBranch,
    state: await readState(worktree, currentBranch),
    uncommittedFiles: [...new Set(paths)],
  };
}

/** The part of the status that needs none of the worktree's files. */
export async function readPosition(
  worktree: IssueWorktree,
): Promise<Pick<Inspection, "state" | "currentBranch">> {
  const git = GitCli.inWorktree(worktree.environment.context, worktree.gitData);
  const ref = await git.ask(["symbolic-ref", "--quiet", "HEAD"]);
  const currentBranch = ref?.replace(/^refs\/heads\//, "") ?? null;
  return { currentBranch, state: await readState(worktree, currentBranch) };
}

async function readState(
  { gitData, branch }: IssueWorktree,
  currentBranch: string | null,
): Promise<Inspection["state"]> {
  const has = (name: string): Promise<unknown> => tryLstat(join(gitData.gitDirectory, name));
  if ((await has("rebase-merge")) || (await has("rebase-apply"))) return "rebasing";
  if (await has("MERGE_HEAD")) return "merging";
  return currentBranch === branch ? "on_branch" : "off_branch";
}
