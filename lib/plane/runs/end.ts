/** The write that ends a live run: its locks go, and its work moves on, in one commit. */
import { clipBytes } from "../../model/fields.js";
import type { RunResult } from "../../model/protocol.js";
import type { Issue } from "../../model/stored/issue.js";
import { type ClaimedRun, threadOf, wasStarted } from "../../model/stored/run.js";
import { type AnyEnding, type Conclusion, conclude } from "../../rules/endings.js";
import { statusAfterSuccess } from "../../rules/issue-events.js";
import { failureNotice, loginNotice } from "../../rules/notices.js";
import { lostStanding } from "../../rules/screening.js";
import { authorOf } from "../actor.js";
import { closeGate } from "../gates.js";
import { countRun } from "../issues/attendance.js";
import { withFailure } from "../issues/block.js";
import { withSummary } from "../issues/comments.js";
import { peekIssue } from "../issues/find.js";
import { saveIssue } from "../issues/save.js";
import { charge } from "../spend.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { releaseLocks } from "./locks.js";
import { enqueue } from "./pending.js";
import { ended } from "./status.js";
import { withdrawClaim } from "./withdraw.js";

/** Of the copy on a run whose summary is also a comment. A task-less run has no other. */
const summaryBytes = { onIssue: 200, taskless: 8_000 };

export type Report = Omit<RunResult, "ending"> & { readonly ending: AnyEnding };

export function memoryIdOf(run: ClaimedRun): string {
  return `${threadOf(run)}:${run.agent}`;
}

export async function endRun(tx: Transaction, live: ClaimedRun, report: Report): Promise<void> {
  const conclusion = conclude(live, report.ending);
  if (!conclusion) return withdrawClaim(tx, live, "workspace_busy");

  const summary = report.summary?.trim() || null;
  const run: ClaimedRun = {
    ...(await ended(tx, live, conclusion.status, conclusion.error)),
    usage: report.usage ?? live.usage,
    summary: summary && clipBytes(summary, summaryBytes[live.issueId ? "onIssue" : "taskless"]),
    awaitsRecovery: conclusion.next === "park",
  };

  const issue = await peekIssue(tx, run.issueId);
  if (issue)
    await saveIssue(
      tx,
      issue,
      await concludeIssue(tx, issue, run, conclusion, summary),
      authorOf(run),
    );
  await releaseLocks(tx, run, conclusion.next === "review");
  await charge(tx, run, run.usage);
  await remember(tx, run, report);
  await recordWorktree(tx, run, report);

  if (conclusion.next === "park" && wasStarted(run)) {
    await closeGate(tx, run, conclusion.error, conclusion.resetAt);
    tx.hints.afterwards(() => tx.plane.count("RunsParked"));
  }
  if (conclusion.status === "lost") tx.hints.afterwards(() => tx.plane.count("RunsLost"));
  const retries = conclusion.next === "retry" && !(issue && lostStanding(run, issue));
  tx.put(kinds.run, retries ? { ...run, nextRunId: await retry(tx, run, conclusion) } : run);
}

async function concludeIssue(
  tx: Transaction,
  issue: Issue,
  run: ClaimedRun,
  conclusion: Conclusion,
  summary: string | null,
): Promise<Issue> {
  switch (conclusion.next) {
    case "review": {
      // A run that was told to stop has no voice any more, though its work stands.
      if (run.stop !== null) return issue;
      const status = run.claim.mentioned ? issue.status : statusAfterSuccess(issue);
      return {
        ...(summary ? await withSummary(tx, issue, summary, authorOf(run)) : issue),
        status,
      };
    }
    case "block":
      return withFailure(tx, issue, run.agent, failureNotice(issue, run, conclusion.error));
    case "park": {
      const parked = {
        ...(await countRun(tx, issue, -1)),
        parked: { ...issue.parked, [run.agent]: run.id },
      };
      if (conclusion.error.code !== "provider_auth_failed") return parked;
      // Shown, but not added as a comment: a probe is refused again at each reopening.
      return { ...parked, notice: loginNotice(run, run.account, conclusion.error) };
    }
    default:
      return issue;
  }
}

async function retry(
  tx: Transaction,
  run: ClaimedRun,
  { attempt, delayMs }: Conclusion & { next: "retry" },
): Promise<string> {
  const { agent, issueId, demand, requestedAt } = run;
  const next = await enqueue(tx, {
    agent,
    issueId,
    demand,
    requestedAt,
    attempt,
    retryOfRunId: run.id,
    firstRunId: issueId === null ? threadOf(run) : null,
    holdOff: delayMs > 0 ? { reason: "retry_backoff", until: tx.now + delayMs, count: 0 } : null,
  });
  return next.run.id;
}

/** Comments count as seen only after a success, so that whatever follows is given them again. */
async function remember(tx: Transaction, run: ClaimedRun, { session }: Report): Promise<void> {
  const given = run.status === "succeeded" ? (run.start?.commentsGiven ?? 0) : 0;
  if (session === undefined && given === 0) return;
  const id = memoryIdOf(run);
  const memory = await tx.get(kinds.memory, id);
  tx.put(kinds.memory, {
    id,
    session: session === undefined ? (memory?.session ?? null) : session,
    sessionAt: session === undefined ? (memory?.sessionAt ?? 0) : (run.start?.at ?? 0),
    commentsSeen: Math.max(given, memory?.commentsSeen ?? 0),
  });
}

async function recordWorktree(tx: Transaction, run: ClaimedRun, report: Report): Promise<void> {
  const { kind, workspaceId, volume, path, checkout, movedFrom } = run.place;
  // A lost run may have worked in it without living to say so.
  const exists = report.worktreeMade || (run.status === "lost" && movedFrom === null);
  const worktree =
    kind === "worktree" && exists ? await tx.peek(kinds.worktree, workspaceId) : undefined;
  if (!worktree || (worktree.state === "ready" && worktree.volume === volume)) return;
  const where = {
    environment: run.environment,
    volume,
    path,
    checkout: checkout ?? worktree.checkout,
  };
  tx.put(kinds.worktree, { ...worktree, ...where, state: "ready" });
}
