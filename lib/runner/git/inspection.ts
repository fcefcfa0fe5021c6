/** Measures an issue's branch against its target. It reads only refs and objects, never a worktree. */
import { createHash } from "node:crypto";
import type { ChangeLists, Inspection } from "../../model/change.js";
import { minuteMs } from "../../model/duration.js";
import { clipBytes } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import { redactUrl } from "../../model/redact-url.js";
import type { Redactor } from "../logs/redaction.js";
import { type GitCli, invalidWorkspace, linesOf } from "./git.js";
import type { LocalRepository } from "./repository.js";
import { historyOf, type Target } from "./target.js";

/** What only the worktree can tell. */
export interface WorktreeStatus extends Pick<Inspection, "state" | "currentBranch"> {
  /** Every file that is modified, staged, or untracked and not ignored. */
  readonly uncommittedFiles: readonly string[];
}

export interface InspectedBranch {
  readonly change: Inspection;
  /** Redacted and cut. `change.diffBytes` is its size. */
  readonly diff: string;
}

export const inspectionTimeoutMs = 2 * minuteMs;
const call = { timeoutMs: inspectionTimeoutMs };

/** The most that the list of files takes as JSON, so that it fits a request and a stored item. */
const fileListBytes = 160 * 1024;

/** An external diff or a textconv may name a script that an agent wrote. */
const diffTree = ["diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];

/** Without `status`, the worktree is reported as clean and on its branch. */
export async function inspectBranch(
  repository: LocalRepository,
  branch: string,
  target: Target,
  status: WorktreeStatus = { state: "on_branch", currentBranch: branch, uncommittedFiles: [] },
): Promise<InspectedBranch> {
  const git = historyOf(repository);
  const { redactor } = git.context;
  const head = await git.resolveCommit(`refs/heads/${branch}`);
  if (!head) throw invalidWorkspace(`${repository.checkout} has no branch ${branch}.`);
  const against = target.commit ?? head;
  const { ahead, behind } = await countCommits(git, against, head);
  const { commits, files, patch } =
    ahead > 0 ? await readCommits(git, against, head) : { commits: [], files: [], patch: "" };
  const { diff, diffIsCut } = cutDiff(patch, redactor);
  const shown = (text: string, bytes: number): string => clipBytes(redactor.redact(text), bytes);
  const shownPath = (path: string): string => shown(path, limits.pathCharacters);
  const listed = files.slice(0, limits.changedFiles);
  const change = {
    branch: clipBytes(branch, 500),
    target: target.branch && clipBytes(target.branch.name, 500),
    targetCommit: target.commit,
    head,
    ahead,
    behind,
    filesChanged: files.length,
    insertions: files.reduce((sum, file) => sum + (file.insertions ?? 0), 0),
    deletions: files.reduce((sum, file) => sum + (file.deletions ?? 0), 0),
    uncommitted: status.uncommittedFiles.length,
    state: status.state,
    currentBranch: status.currentBranch && shown(status.currentBranch, 500),
    repositoryId: hashOf(repository.commonDirectory),
    remoteId: target.remote && hashOf(redactUrl(target.remote.url).replace(/(\/?\.git)?\/*$/, "")),
    diffBytes: Buffer.byteLength(diff),
    diffIsCut,
    files: clipFileList(listed.map((file) => ({ ...file, path: shownPath(file.path) }))),
    commits: commits.map(({ id, subject, author }) => ({
      id,
      subject: shown(subject, 200),
      author: shown(author, 100),
    })),
    uncommittedFiles: status.uncommittedFiles.slice(0, limits.listedCommits).map(shownPath),
  };
  return { change, diff };
}

async function countCommits(
  git: GitCli,
  target: string,
  head: string,
): Promise<Pick<Inspection, "ahead" | "behind">> {
  if (target === head) return { ahead: 0, behind: 0 };
  const args = ["rev-list", "--left-right", "--count", `${target}...${head}`, "--"];
  const [behind = 0, ahead = 0] = (await git.run(args, call)).split("\t").map(Number);
  return { ahead, behind };
}

async function readCommits(
  git: GitCli,
  target: string,
  head: string,
): Promise<Pick<ChangeLists, "commits" | "files"> & { patch: string }> {
  // Unrelated histories have no merge base.
  const base = (await git.ask(["merge-base", target, head])) ?? target;
  const newest = [`--max-count=${limits.listedCommits}`, `${target}..${head}`, "--"];
  const log = await git.run(["rev-list", "--format=%x00%H%x00%an%x00%s", ...newest], call);
  const commits = [...log.matchAll(/\0(\w+)\0([^\0]*)\0([^\n]*)/g)].map(
    ([, id = "", author = "", subject = ""]) => ({ id, subject, author }),
  );
  // A renamed file is listed under both names, so a test that was moved away still shows.
  const rows = await git.run([...diffTree, "-z", "--numstat", base, head, "--"], call);
  const linesIn = (count = "-"): number | null => (count === "-" ? null : Number(count));
  const files = linesOf(rows, "\0").map((row) => {
    const [added, removed, ...path] = row.split("\t");
    return { path: path.join("\t"), insertions: linesIn(added), deletions: linesIn(removed) };
  });
  const patch = await git.run([...diffTree, "--patch", "--find-renames", base, head, "--"], call);
  return { commits, files, patch: patch && `${patch}\n` };
}

function cutDiff(patch: string, redactor: Redactor): { diff: string; diffIsCut: boolean } {
  const start = clipBytes(patch, limits.diffBytes);
  const isWhole = start.length === patch.length;
  // The stream holds back a secret that the cut has halved.
  const redacted = isWhole ? redactor.redact(start) : redactor.stream().push(start);
  const diff = clipBytes(redacted, limits.diffBytes);
  return { diff, diffIsCut: !isWhole || diff.length < redacted.length };
}

function clipFileList(files: ChangeLists["files"]): ChangeLists["files"] {
  let bytes = 0;
  return files.filter((file) => {
    bytes += Buffer.byteLength(JSON.stringify(file));
    return bytes <= fileListBytes;
  });
}

function hashOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
