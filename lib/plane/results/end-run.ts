/** Ends a live run. One commit releases its locks, updates its issue and queues any retry. */

import { clipBytes } from "../../model/fields.js";
import type { RunResult } from "../../model/protocol.js";
import { isMerge } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import { type ClaimedRun, threadOf, wasStarted } from "../../model/stored/run.js";
import { runError } from "../../rules/decisions.js";
import { type AnyEnding, type Conclusion, conclude } from "../../rules/endings.js";
import type { Feedback } from "../../rules/feedback.js";
import { excusesRun, isFailingEveryRun, withUnknownError } from "../../rules/gate.js";
import { isClosedTo, isUninvited } from "../../rules/merged-wakes.js";
import { failureNotice, parkedNotice } from "../../rules/notices.js";
import { folderIdOf } from "../../rules/placement.js";
import { forgetFailures, loadGate } from "../accounts/gates.js";
import { type Refusal, recordRefusal } from "../accounts/refusals.js";
import { loadIsAccountSpent } from "../accounts/spend.js";
import { authorOf } from "../issues/authors.js";
import { addFailureNotice } from "../issues/block.js";
import { addSummary } from "../issues/comments.js";
import { countRun } from "../issues/loop-guard.js";
import { releaseLocks } from "../runs/locks.js";
import { enqueue } from "../runs/pending.js";
import { prefetchProgress, recordProgress } from "../runs/progress.js";
import { applyTransition, type Transition, withoutStageOf } from "../runs/stages.js";
import { withFinalStatus } from "../runs/status.js";
import { withdrawClaim } from "../runs/withdraw.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { loadProject } from "./advance.js";
import { concludeWork, findFeedback } from "./agent-result.js";
import { recordChange, recordVerification } from "./change.js";
import { concludeMerge, mergeErrorOf } from "./merge-result.js";
import { concludeReview } from "./review-result.js";
import { endTakeover } from "./takeover-result.js";

/** How much of a summary is kept on the run. On an issue, the whole of it is also a comment. */
const summaryBytes = { onIssue: 200, taskless: 8_000 };

export type RunOutcome = Omit<RunResult, "ending"> & { readonly ending: AnyEnding };

export async function endRun(tx: Transaction, live: ClaimedRun, report: RunOutcome): Promise<void> {
  prefetchEnding(tx, live);
  const own = conclude(live, report.ending);
  // A takeover waits again only for its folder. A shortage is for its person to see.
  if (live.takeover && !(own.next === "wait" && own.reason === "workspace_busy"))
    return recordWorktree(tx, await endTakeover(tx, live, live.takeover, report), report);
  if (own.next === "wait") {
    await recordWorktree(tx, live, report);
    const { pod } = live.claim;
    if (!pod || report.ending.outcome !== "shortage") return withdrawClaim(tx, live, own.reason);
    // A runner with a shortage pauses itself. The next pod would not, so the run backs off instead.
    const claim = { ...live.claim, pod: { ...pod, reason: report.ending.message } };
    return withdrawClaim(tx, { ...live, claim }, "pod_unavailable");
  }
  const { conclusion, refusal } = await recordAccountError(tx, live, own, report);
  const issue = await tx.peek(kinds.issue, live.issueId);
  const hasFinished = conclusion.next === "review";
  const feedback =
    issue && hasFinished
      ? findFeedback(issue, await loadProject(tx, issue), live, report)
      : undefined;
  // The agent's own ending was a success, and then its work or its merge did not pass.
  const verdict = hasFinished
    ? feedback
      ? runError(feedback.reason, feedback.cause)
      : mergeErrorOf(report.merge)
    : undefined;
  const final = await withFinalStatus(
    tx,
    live,
    verdict ? "failed" : conclusion.status,
    verdict ?? conclusion.error,
  );
  const summary = report.summary?.trim() || null;
  const run: ClaimedRun = {
    ...(await recordProgress(tx, final, report)),
    summary: summary && clipBytes(summary, summaryBytes[live.issueId ? "onIssue" : "taskless"]),
    awaitsRecovery: conclusion.next === "park",
  };

  const isUnwanted = issue && !isMerge(run) && (isClosedTo(run, issue) || isUninvited(run, issue));
  const retries = conclusion.next === "retry" && !isUnwanted;
  let nextRunId: string | null = null;
  if (issue) {
    const measured = await recordChange(tx, issue, run, report.change);
    if (report.verification) await recordVerification(tx, issue, run, report.verification);
    const transition = await concludeIssue(tx, measured, {
      run,
      conclusion,
      report,
      feedback,
      retries,
    });
    const wake = await applyTransition(tx, issue, transition, authorOf(run));
    // Feedback continues this run's work, as a retry does.
    if (verdict) nextRunId = wake?.runId ?? null;
  }
  await releaseLocks(tx, run, hasFinished);
  if (hasFinished) await forgetFailures(tx, run.account);
  await recordWorktree(tx, run, report);
  const failsOver = refusal && wasStarted(run) && (await recordRefusal(tx, run, refusal));
  if (conclusion.next === "park") tx.afterCommit.count("RunsParked");
  if (conclusion.status === "lost") tx.afterCommit.count("RunsLost");
  if (retries) nextRunId = await retry(tx, run, conclusion);
  tx.put(kinds.run, { ...run, nextRunId, ...(failsOver && { failsOver }) });
}

/** Reads together the records that `endRun` would otherwise read one after another. */
export function prefetchEnding(tx: Transaction, run: ClaimedRun): void {
  tx.prefetch(kinds.issue, run.issueId);
  tx.prefetch(kinds.folder, folderIdOf(run.place));
  tx.prefetch(kinds.gate, run.account);
  prefetchProgress(tx, run);
  if (run.place.kind === "worktree") tx.prefetch(kinds.worktree, run.place.workspaceId);
}

/**
 * Spares the issue a failure that is its account's. A run that used up the account's budget is
 * retried. An unknown error is recorded on the gate, and if that closes it, the run may park.
 */
async function recordAccountError(
  tx: Transaction,
  run: ClaimedRun,
  conclusion: Conclusion,
  { ending, usage }: RunOutcome,
): Promise<{ conclusion: Conclusion; refusal?: Refusal }> {
  if (conclusion.next === "park") return { conclusion, refusal: conclusion };
  if (conclusion.error?.code === "budget_exceeded" && (await loadIsAccountSpent(tx, run, usage))) {
    const error = runError(
      "budget_exceeded",
      `Account ${run.account} has used this month's budget.`,
    );
    return {
      conclusion: { next: "retry", status: "failed", error, attempt: run.attempt, delayMs: 0 },
    };
  }
  if (conclusion.next !== "block" || !("signature" in ending) || !ending.signature)
    return { conclusion };
  const gate = withUnknownError(await loadGate(tx, run.account), ending.signature, threadOf(run));
  tx.put(kinds.gate, gate);
  if (!isFailingEveryRun(gate)) return { conclusion };
  const error = runError("provider_refused", ending.message);
  const refusal = { next: "park", status: "parked", error, resetAt: null } as const;
  return { conclusion: excusesRun(gate, run.id) ? refusal : conclusion, refusal };
}

interface Ended {
  readonly run: ClaimedRun;
  readonly conclusion: Conclusion;
  readonly report: RunOutcome;
  readonly feedback: Feedback | undefined;
  readonly retries: boolean;
}

async function concludeIssue(tx: Transaction, issue: Issue, ended: Ended): Promise<Transition> {
  const { run, conclusion, report, feedback, retries } = ended;
  if (isMerge(run)) return retries ? { issue } : concludeMerge(tx, issue, run, report.merge);
  switch (conclusion.next) {
    case "review": {
      // A run that was told to stop does not change its issue, though its work stands.
      if (run.stop !== null) return withoutStageOf(issue, run);
      const summary = report.summary?.trim();
      const summarised = summary ? await addSummary(tx, issue, summary, authorOf(run)) : issue;
      if (run.claim.reviews !== undefined) return concludeReview(tx, summarised, run);
      if (run.claim.mentioned) return withoutStageOf(summarised, run);
      return concludeWork(tx, summarised, run, report, feedback);
    }
    case "block": {
      const notice = failureNotice(issue, run, conclusion.error);
      return withoutStageOf(await addFailureNotice(tx, issue, run.agent, notice), run);
    }
    case "park": {
      const uncounted = await countRun(tx, issue, -1);
      const parked = { ...uncounted, parked: { ...issue.parked, [run.agent]: run.id } };
      if (conclusion.error.code === "provider_quota_exhausted") return { issue: parked };
      // The notice is not added as a comment, since it would repeat at each reopening.
      return { issue: { ...parked, notice: parkedNotice(run, run.account, conclusion.error) } };
    }
    default: {
      // A run that a runner's restart or crash lost does not count towards the loop guard.
      const counted = conclusion.status === "lost" ? await countRun(tx, issue, -1) : issue;
      return retries ? { issue: counted } : withoutStageOf(counted, run);
    }
  }
}

async function retry(
  tx: Transaction,
  run: ClaimedRun,
  { attempt, delayMs, shortages }: Conclusion & { next: "retry" },
): Promise<string> {
  const { agent, issueId, demand, requestedAt } = run;
  const next = await enqueue(tx, {
    agent,
    issueId,
    demand,
    requestedAt,
    attempt,
    shortages,
    retryOfRunId: run.id,
    firstRunId: issueId === null ? threadOf(run) : null,
    holdOff: delayMs > 0 ? { reason: "retry_backoff", until: tx.now + delayMs, count: 0 } : null,
  });
  return next.run.id;
}

async function recordWorktree(tx: Transaction, run: ClaimedRun, report: RunOutcome): Promise<void> {
  const { kind, workspaceId, volume, path, checkout, movedFrom } = run.place;
  // A lost run may have made the worktree without reporting it.
  const exists = report.worktreeMade || (run.status === "lost" && movedFrom === null);
  const worktree =
    kind === "worktree" && exists && !isMerge(run)
      ? await tx.peek(kinds.worktree, workspaceId)
      : undefined;
  if (!worktree || (worktree.state === "ready" && worktree.volume === volume)) return;
  const where = { volume, path, checkout: checkout ?? worktree.checkout };
  tx.put(kinds.worktree, { ...worktree, ...where, environment: run.environment, state: "ready" });
}
