/** The words for an issue's change, its reviews and its merge. */
import type { ChangeDetailView, ChangeView } from "../model/change.js";
import type { IssueSummary } from "../model/issue.js";
import { count, shortId } from "../model/phrases.js";
import { labelOf } from "./labels.js";

const maxFilesNamed = 5;

const worktreeProblems = new Map([
  ["off_branch", "worktree is off its branch"],
  ["rebasing", "unfinished rebase"],
  ["merging", "unfinished merge"],
]);

const stages = new Map([
  ["review", "with its reviewer"],
  ["merge", "in the merge queue"],
]);

export function describeBranch({ branch, target }: ChangeView): string {
  return target === null ? branch : `${branch} → ${target}`;
}

export function describeSize({ ahead, filesChanged, insertions, deletions }: ChangeView): string {
  return `${count(ahead, "commit")}, ${count(filesChanged, "file")}, +${insertions} −${deletions}`;
}

/** The size of a change, and how far it has got. */
export function describeProgress(change: ChangeView, stage: IssueSummary["stage"]): string {
  const { ahead, uncommitted, mergedCommit } = change;
  const withoutCommits = uncommitted > 0 ? "nothing committed" : "nothing changed";
  const facts = [
    ahead > 0 ? describeSize(change) : !mergedCommit && withoutCommits,
    change.testFilesChanged > 0 && count(change.testFilesChanged, "test or build file"),
    uncommitted > 0 && count(uncommitted, "uncommitted file"),
    worktreeProblems.get(change.state),
    change.verified ? "verified" : mergedCommit && "unverified",
    change.approved && "approved",
    mergedCommit && `merged as ${shortId(mergedCommit)}`,
    stage && (stages.get(stage) ?? stage),
    change.outdated && "may be out of date",
  ];
  return facts.filter(Boolean).join(" · ");
}

/** What a reviewer should know before trusting the diff. */
export function warningsOn(change: ChangeDetailView): string[] {
  const { uncommitted, uncommittedFiles, state } = change;
  const named = uncommittedFiles.slice(0, maxFilesNamed);
  const list = `${named.join(", ")}${named.length < uncommitted ? " and others" : ""}`;
  const warnings = [
    change.diffIsCut && "The diff is cut at 1 MiB, so it does not show the whole change.",
    change.outdated && "The branch may have moved since this was measured.",
    state !== "on_branch" &&
      `Its agent left a problem: ${worktreeProblems.get(state) ?? labelOf(state)}.`,
    uncommitted > 0 && `It leaves out ${count(uncommitted, "uncommitted file")}: ${list}.`,
  ];
  return warnings.flatMap((warning) => warning || []);
}

export function describeMerge(change: ChangeDetailView, issue: IssueSummary): string {
  const { placeInMergeQueue: place, unmerged, mergedCommit, autoMerge } = change;
  if (issue.stage === "merge") {
    if (place === null) return "In the merge queue";
    return place === 1 ? "Next in the merge queue" : `Number ${place} in the merge queue`;
  }
  if (unmerged) return autoMerge ? "Once it has passed its stages" : "Not merged";
  if (!mergedCommit) return "Nothing to merge";
  return `Merged as ${shortId(mergedCommit)}${change.verified ? "" : ", unverified"}`;
}

/** What an approval of `head` has led to. `issue` is from the reply. */
export function describeApproval(issue: IssueSummary, head: string): string {
  const approved = `Approved ${issue.identifier} at ${shortId(head)}.`;
  if (issue.stage === "merge") return `${approved} It is in the merge queue.`;
  if (issue.status === "done") return `${approved} It is done.`;
  return issue.change?.unmerged ? `${approved} It is not merged yet.` : approved;
}

export function describeRequest({ identifier, assignee }: IssueSummary): string {
  return assignee
    ? `Sent ${identifier} back to ${assignee}.`
    : `Saved your request on ${identifier}. It has no assignee, so nobody was woken.`;
}
