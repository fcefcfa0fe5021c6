/** An issue's change in words. */
import type { ChangeView } from "../../model/change.js";
import { lookUp } from "../../model/fields.js";
import type { IssueSummary } from "../../model/issue.js";
import { ago, count, shortId } from "../../model/phrases.js";
import { details, wrap } from "../layout.js";
import { bold, dim, green, joined, red, suggest, type Text, yellow } from "../text.js";

/** Whether the issue is done, and either was merged or had nothing of its own to merge. */
export function isMerged({ status, stage, change, notice }: IssueSummary): boolean {
  return status === "done" && stage === null && notice === null && !change?.unmerged;
}

export function mergeResultOf({ change }: IssueSummary): Text {
  if (!change?.mergedCommit) return "nothing to merge";
  const { target, mergedCommit, verified } = change;
  const check = verified ? green("verified") : yellow("unverified");
  return [`merged into ${target ?? "its target"} as ${shortId(mergedCommit)}, `, check];
}

export function lineCounts(counts: { insertions: number; deletions: number }): Text {
  return [green(`+${counts.insertions}`), " ", red(`-${counts.deletions}`)];
}

/** For a column of a list. */
export function changeCell(issue: IssueSummary): Text {
  const { change } = issue;
  if (!change) return null;
  if (change.mergedCommit && isMerged(issue))
    return change.verified ? green("merged") : yellow("merged, unverified");
  const isClean = change.uncommitted === 0 && change.state === "on_branch";
  const parts = [
    change.ahead > 0 ? lineCounts(change) : isClean && dim("nothing changed"),
    change.uncommitted > 0 && yellow(`${change.uncommitted} uncommitted`),
    change.state !== "on_branch" && yellow(change.state),
    change.outdated && yellow("outdated"),
  ];
  return joined(parts, ", ");
}

function sizeOf(change: ChangeView): Text {
  const { ahead, filesChanged, uncommitted } = change;
  if (ahead === 0) return uncommitted > 0 ? "nothing committed" : "nothing changed";
  return [`${count(ahead, "commit")}, ${count(filesChanged, "file")}, `, lineCounts(change)];
}

function checksOf({ verified, approved, mergedCommit }: ChangeView): Text[] {
  // After a merge, `verified` describes the merged commit.
  return [verified && !mergedCommit && green("verified"), approved && green("approved")];
}

function branchOf({ branch, head, target }: ChangeView): string {
  return `${branch} at ${shortId(head)}${target === null ? "" : `, for ${target}`}`;
}

/** Completes "the worktree is", unless it is on its branch. */
export function worktreeProblemOf({ state, currentBranch }: ChangeView): string | undefined {
  const problems = {
    off_branch: currentBranch === null ? "on a detached HEAD" : `on the branch ${currentBranch}`,
    rebasing: "in the middle of a rebase",
    merging: "in the middle of a merge",
  };
  return state === "on_branch" ? undefined : (lookUp(problems, state) ?? state);
}

export function changeHeadline(issue: IssueSummary, change: ChangeView): Text {
  const merged = change.mergedCommit !== null && isMerged(issue) && mergeResultOf(issue);
  const facts = joined([sizeOf(change), ...checksOf(change), merged], ", ");
  return wrap([branchOf(change), ": ", facts], [bold(issue.identifier), "  "]);
}

/** The section of `issue show`. */
export function describeChange(issue: IssueSummary): Text {
  const { change, identifier } = issue;
  if (!change) return null;
  const { uncommitted, testFilesChanged, mergedCommit, behind, targetCommit } = change;
  const problem = worktreeProblemOf(change);
  const left = [problem, uncommitted > 0 && count(uncommitted, "uncommitted file")];
  const measured = [
    ago(change.measuredAt),
    targetCommit && `against ${shortId(targetCommit)}`,
    behind > 0 && `${count(behind, "commit")} behind`,
    change.outdated && yellow("outdated"),
  ];
  const earlier = mergedCommit && `an earlier merge is ${shortId(mergedCommit)}`;
  const merge = [
    mergedCommit && isMerged(issue) ? mergeResultOf(issue) : earlier,
    change.autoMerge && "automatic once it passes",
  ];
  const facts = details([
    ["  Branch", branchOf(change)],
    ["  Work", joined([sizeOf(change), ...checksOf(change)], ", ")],
    ["  Touches", testFilesChanged > 0 && yellow(count(testFilesChanged, "test or build file"))],
    ["  Worktree", yellow(joined(left, ", "))],
    ["  Merge", joined(merge, ", ")],
    ["  Measured", joined(measured, ", ")],
    ["  Diff", change.ahead > 0 && suggest(`wakelock diff ${identifier}`)],
  ]);
  return [bold("Change"), "\n", facts];
}
