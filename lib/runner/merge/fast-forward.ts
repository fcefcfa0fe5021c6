/** Moves a branch that is checked out, together with its files. It never stashes, resets or switches. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { MergeCandidate } from "../../model/change.js";
import { errorOutputOf, type GitCli } from "../git/git.js";
import type { GitData } from "../git/git-data.js";
import { clearStaleLocks } from "../git/stale-locks.js";
import { tryLstat } from "../machine/files.js";
import { refusal } from "./merge-git.js";
import type { MoveResult } from "./merge-loop.js";

interface FastForwardRequest {
  readonly data: GitData;
  readonly branch: string;
  readonly candidate: MergeCandidate;
  /** Whether a confined agent has written the folder's files or the candidate's. */
  readonly isConfined: boolean;
  /** An earlier run may have been killed while git wrote the files. */
  readonly mayBeHalfDone: boolean;
}

const blockBytes = 512;
const listNames = ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules"];

/** The caller holds the folder's lock. */
export async function fastForward(
  repositoryGit: GitCli,
  { data, branch, candidate, isConfined, mayBeHalfDone }: FastForwardRequest,
): Promise<MoveResult> {
  const { workTree, gitDirectory } = data;
  const { oldTarget, commit } = candidate;
  const ref = `refs/heads/${branch}`;
  // A filter may be a script in the tree, and this git is not confined. LFS runs no script.
  const filters = isConfined ? (await repositoryGit.listFilters()).filter((f) => f !== "lfs") : [];
  const git = repositoryGit
    .with({ GIT_DIR: gitDirectory, GIT_WORK_TREE: workTree })
    .withoutFilters(filters);
  const inFolder = ["-C", workTree];

  const filtered = await findFiltered(git, data, candidate, filters);
  if (filtered !== undefined) {
    return refusal(
      `${filtered} has a content filter, which the runner does not run on a confined agent's ` +
        `work. Merge ${candidate.head} in ${workTree} yourself, or set merge.push.`,
    );
  }
  await clearStaleLocks(git.context, data);
  if (await tryLstat(join(gitDirectory, "index.lock"))) {
    return { outcome: "transient", message: `Another git is running in ${workTree}.` };
  }
  // `git merge` moves whichever branch is checked out, from wherever that branch is.
  const isOnBranch = (await git.ask(["symbolic-ref", "--quiet", "HEAD"])) === ref;
  if (!isOnBranch) return { outcome: "busy" };
  if ((await git.resolveCommit("HEAD")) !== oldTarget) return refusal(`${branch} has moved.`);
  if (mayBeHalfDone) await stageWrittenFiles(git, data, candidate);

  const options = ["--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
  const result = await git.attempt([...inFolder, "merge", ...options, "--quiet", commit]);
  if (await git.isAncestor(commit, ref)) return { outcome: "moved" };
  if (result.exitCode === null) {
    return { outcome: "transient", message: `git was killed while it updated ${workTree}.` };
  }
  if (result.exitCode === 0) {
    return refusal(
      `${workTree} left ${branch} during the merge, so git moved its new HEAD to ${commit} ` +
        `instead. Check \`git reflog\` there, and merge again.`,
    );
  }
  return refusal(
    `${branch} is checked out in ${workTree}, and git would not update it: ` +
      `${errorOutputOf(result)}\nCommit or move what is in the way, and merge again.`,
  );
}

/** A file that the candidate changes, and that has one of `filters`. */
async function findFiltered(
  git: GitCli,
  { workTree }: GitData,
  { oldTarget, commit }: MergeCandidate,
  filters: readonly string[],
): Promise<string | undefined> {
  if (filters.length === 0) return undefined;
  const stdin = await git.run([...listNames, oldTarget, commit, "--"]);
  const rows = await git.run(["-C", workTree, "check-attr", "-z", "--stdin", "filter"], { stdin });
  const attributes = [...rows.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)];
  return attributes.find(([, , name = ""]) => filters.includes(name))?.[1];
}

/**
 * Git writes the files, then the index, then the ref. It takes the files that a killed git wrote
 * for the user's edits, unless they are staged. Only a file that equals the candidate's, or the
 * start of it, is staged, and only over an entry that the user has not changed. So nothing is lost.
 */
async function stageWrittenFiles(
  git: GitCli,
  { workTree }: GitData,
  { oldTarget, commit }: MergeCandidate,
): Promise<void> {
  const diff = ["-C", workTree, ...listNames];
  const index = { GIT_INDEX_FILE: join(git.context.scratchDirectory, "candidate-index") };
  const onCandidate = git.with(index, ["core.splitIndex=false", "diff.autoRefreshIndex=true"]);
  await onCandidate.run(["read-tree", commit]);
  const differing = new Set(await onCandidate.list(diff));
  const staged = new Set(await git.list([...diff, "--cached", oldTarget, "--"]));
  const changed = await git.list([...diff, "--diff-filter=d", oldTarget, commit, "--"]);
  const written: string[] = [];
  for (const path of changed.filter((each) => !staged.has(each))) {
    if (!differing.has(path) || (await completeFile(onCandidate, workTree, path)))
      written.push(path);
  }
  if (written.length === 0) return;
  git.context.log(`Finishing an update of ${workTree} that was cut short`);
  const stdin = written.map((path) => `${path}\0`).join("");
  await git.run(["-C", workTree, "update-index", "--add", "--replace", "-z", "--stdin"], { stdin });
}

/** A write that a full disk or a crash cut short leaves whole blocks of the file's start, or none. */
async function completeFile(onCandidate: GitCli, workTree: string, path: string): Promise<boolean> {
  const found = await tryLstat(join(workTree, path));
  if (!found?.isFile() || found.size % blockBytes !== 0) return false;
  const checkOut = ["-C", workTree, "checkout-index", "--force"];
  const copies = join(onCandidate.context.scratchDirectory, "candidate/");
  await onCandidate.run([...checkOut, `--prefix=${copies}`, "--", path]);
  if (!(await tryLstat(join(copies, path)))?.isFile()) return false;
  const [start, whole] = [await readFile(join(workTree, path)), await readFile(join(copies, path))];
  if (!whole.subarray(0, start.length).equals(start)) return false;
  await onCandidate.run([...checkOut, "--", path]);
  return true;
}
