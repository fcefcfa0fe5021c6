/** What follows a merge run. The caller saves the issue. */
import type { MergeResult } from "../../model/change.js";
import { shortId } from "../../model/phrases.js";
import { mergeAgent, type RunError } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import type { ClaimedRun } from "../../model/stored/run.js";
import { runError } from "../../rules/decisions.js";
import { withDelivery } from "../../rules/delivery.js";
import { feedbackOnCandidate, feedbackOnConflict } from "../../rules/feedback.js";
import { failureNotice } from "../../rules/notices.js";
import { system } from "../issues/authors.js";
import { addNotice, appendComment } from "../issues/comments.js";
import { saveIssue } from "../issues/save.js";
import { addEvent } from "../outbox/outbox.js";
import { lateMoveChecks, type Transition, withoutStageOf } from "../runs/stages.js";
import { loadCurrent, saveCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { advance, giveFeedback, loadProject, requestMerge } from "./advance.js";
import { recordVerification } from "./change.js";

/** The error of a merge run that ran to its end and did not merge. */
export function mergeErrorOf(result: MergeResult | undefined): RunError | undefined {
  switch (result?.outcome) {
    case "conflict":
      return runError("merge_conflict", "The change conflicts with its target.");
    case "verification_failed":
      return runError("verification_failed", "The merged result fails verification.");
    case "head_moved":
      return runError(
        "head_moved",
        "The branch has moved on from the requested commit, so that was not merged.",
      );
    case "refused":
      return runError("merge_refused", result.message);
    default:
      return undefined;
  }
}

export async function concludeMerge(
  tx: Transaction,
  before: Issue,
  run: ClaimedRun,
  result: MergeResult | undefined,
): Promise<Transition> {
  if (result?.outcome === "merged") {
    const issue = await recordMerge(tx, before, run, result);
    const request = issue.delivery?.request;
    if (!request || mergeAgent in issue.pending) return { issue };
    // The run found that an earlier commit had landed late, and did not get to the requested one.
    return run.stop === null
      ? requestMerge(issue, request.head, tx.now)
      : withoutStageOf(issue, run);
  }
  const isWanted = run.stop === null && !run.claim.merge?.checkOnly && before.delivery?.request;
  const { issue, check } = withoutStageOf(withoutDeadCandidates(before, run, result), run);
  const target = issue.change?.target ?? "its target";

  if (result?.outcome === "not_merged" && before.delivery?.checksLeft === lateMoveChecks) {
    const text = `The merge was cut short, and ${target} does not contain the change.`;
    return { issue: appendComment(tx, issue, "notice", text, system).issue, check };
  }
  if (isWanted && (result?.outcome === "conflict" || result?.outcome === "verification_failed")) {
    const feedback =
      result.outcome === "conflict"
        ? feedbackOnConflict(result.files, target)
        : feedbackOnCandidate(result.output, target, run.id);
    if (result.outcome === "verification_failed") {
      await recordVerification(tx, issue, run, {
        passed: false,
        head: null,
        output: result.output,
      });
    }
    // The turn is kept, so that an issue is mended until it merges before the next one begins.
    const conflict = {
      targetId: run.place.targetId ?? "",
      begun: issue.delivery?.conflict?.begun ?? false,
    };
    const marked = withDelivery(issue, { conflict });
    return {
      ...(await giveFeedback(tx, marked, feedback, { counter: "mergeFailures", runId: run.id })),
      check,
    };
  }
  const hasNewHead = isWanted && result?.outcome === "head_moved" && issue.change?.runId === run.id;
  if (hasNewHead && issue.status === "in_review") {
    const advanced = advance(issue, await loadProject(tx, issue), tx.now);
    if (advanced.next) return { ...advanced, check };
  }
  if (!run.error || run.status === "cancelled") return { issue, check };
  return { issue: await addNotice(tx, issue, failureNotice(issue, run, run.error)), check };
}

/** A refused move never lands. Any other can, for as long as the target is at its `oldTarget`. */
function withoutDeadCandidates(
  issue: Issue,
  run: ClaimedRun,
  result: Exclude<MergeResult, { outcome: "merged" }> | undefined,
): Issue {
  const { candidates: all, checksLeft } = issue.delivery ?? {};
  const isRefused = result?.outcome === "refused";
  const candidates = isRefused ? all?.filter(({ runId }) => runId !== run.id) : all;
  const mayLand = candidates?.some(
    ({ oldTarget }) => !result || isRefused || oldTarget === result.targetCommit,
  );
  return withDelivery(issue, { candidates, checksLeft: mayLand ? checksLeft : undefined });
}

async function recordMerge(
  tx: Transaction,
  issue: Issue,
  run: ClaimedRun,
  { head, commit }: MergeResult & { outcome: "merged" },
): Promise<Issue> {
  const { identifier, change, delivery = {} } = issue;
  const own = delivery.candidates?.find((candidate) => candidate.commit === commit);
  const isEmpty = !own && change?.ahead === 0 && change.runId !== run.id;
  const merged = { head, commit: isEmpty ? null : commit, verified: own?.verified ?? false };
  const target = change?.target ?? "its target";
  const texts = {
    own: `Merged ${shortId(head)} into ${target} as ${shortId(commit)}${merged.verified ? ", which passed verification" : ""}.`,
    other: `${target} contains ${shortId(head)}. Wakelock did not make that merge, so it is unverified.`,
    empty: "There was nothing to merge.",
  };
  const text = own ? texts.own : isEmpty ? texts.empty : texts.other;
  if (!isEmpty) {
    await addEvent(tx, {
      event: "merged",
      text: `${identifier}: ${text}`,
      issueIdentifier: identifier,
      runId: run.id,
    });
    await (run.place.parentBranch === null
      ? recordMergedProject(tx, issue.project)
      : outdateParent(tx, issue));
  }
  const cleared = {
    candidates: undefined,
    checksLeft: undefined,
    mergeFailures: undefined,
    conflict: undefined,
  };
  // A request for another commit still stands.
  const request =
    delivery.request?.head && delivery.request.head !== head ? delivery.request : undefined;
  const recorded = withDelivery(appendComment(tx, issue, "notice", text, system).issue, {
    ...cleared,
    merged,
    request,
  });
  if (!change || change.head === head)
    return withDelivery({ ...recorded, status: "done", notice: null }, { closedByMerge: true });
  if (request || issue.status !== "in_review") return recorded;
  const message = `${change.branch} has commits after ${shortId(head)}, which are not merged. To merge them: \`wakelock merge ${identifier}\`.`;
  return addNotice(tx, recorded, { code: "head_moved", message, runId: run.id });
}

/** From now on the project's new worktrees start from the branch that this merge has moved. */
async function recordMergedProject(tx: Transaction, project: string | null): Promise<void> {
  const current = await loadCurrent(tx);
  const { mergedProjects = [] } = current;
  if (project === null || mergedProjects.includes(project)) return;
  saveCurrent(tx, { ...current, mergedProjects: [...mergedProjects, project] });
}

/** The parent's branch has moved, so a request to merge its old head would leave this child out. */
async function outdateParent(tx: Transaction, { parentId }: Issue): Promise<void> {
  const parent = await tx.get(kinds.issue, parentId);
  if (!parent?.change) return;
  const outdated = { ...parent, change: { ...parent.change, outdated: true } };
  await saveIssue(
    tx,
    parent,
    withDelivery(outdated, {
      request: undefined,
      verifiedHead: undefined,
      approvedHead: undefined,
    }),
    system,
  );
}
