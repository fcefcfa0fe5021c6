/** The words for an issue's change, its reviews and its merge. */
import type { ChangeView } from "../model/change.js";
import type { IssueView } from "../model/issue.js";
import { count, shortId } from "../model/phrases.js";
import type { RunView } from "../model/run.js";

const worktreeProblems = new Map([
  ["off_branch", "worktree is off its branch"],
  ["rebasing", "unfinished rebase"],
  ["merging", "unfinished merge"],
]);

const stages = new Map([
  ["review", "with its reviewer"],
  ["merge", "in the merge queue"],
]);

const verdicts = new Map([
  ["approve", "approved"],
  ["request_changes", "changes_requested"],
]);

export function describeBranch({ branch, target }: ChangeView): string {
  return target === null ? branch : `${branch} → ${target}`;
}

/** The size of a change, and how far it has got. */
export function describeProgress(change: ChangeView, stage: IssueView["stage"]): string {
  const { ahead, filesChanged, insertions, deletions, uncommitted, mergedCommit } = change;
  const size = `${count(ahead, "commit")}, ${count(filesChanged, "file")}, +${insertions} −${deletions}`;
  const withoutCommits = uncommitted > 0 ? "nothing committed" : "nothing changed";
  const facts = [
    ahead > 0 ? size : !mergedCommit && withoutCommits,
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

export function verdictWord(verdict: string): string {
  return verdicts.get(verdict) ?? verdict;
}

/** A merge is a run without an agent. */
export function actorOf({ kind, agent }: RunView): string {
  return kind === "merge" ? "merge queue" : agent;
}
