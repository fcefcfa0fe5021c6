/**
 * The runs that carry a change on: feedback, a review or a merge. Each is queued in the commit that
 * decides on it, so an issue's stage always has a run, and ends when that run is given up.
 */
import { minuteMs, secondMs } from "../../model/duration.js";
import { isMerge, mergeAgent, type RunError } from "../../model/run.js";
import type { Author, Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import type { Wake } from "../../model/stored/wake.js";
import { withDelivery } from "../../rules/delivery.js";
import { hypotheticalWake, isForReview } from "../../rules/merged-wakes.js";
import { failureNotice } from "../../rules/notices.js";
import { system } from "../issues/authors.js";
import { addFailureNotice } from "../issues/block.js";
import { saveIssue } from "../issues/save.js";
import { addAnsweredWake } from "../outbox/outbox.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { endPending, enqueue } from "./pending.js";

/** Before each check for a move of the target that lands late, by the number of checks left. */
const checkDelaysMs = [0, 5 * minuteMs, 30 * secondMs, 0];
export const lateMoveChecks = checkDelaysMs.length - 1;

export interface NextRun extends Pick<Wake, "agent" | "wakeReason"> {
  readonly wakeId?: string;
  readonly note?: string;
  readonly delayMs?: number;
}

/** An issue that is not saved yet, and the run that is to follow. */
export interface Transition {
  readonly issue: Issue;
  readonly next?: NextRun;
  /** A look at the target, for a move that may land late. */
  readonly check?: NextRun;
}

/** Saves the issue and queues the next run. Returns that run's wake. */
export async function applyTransition(
  tx: Transaction,
  before: Issue,
  { issue, next, check }: Transition,
  author: Author,
): Promise<Wake | undefined> {
  await saveIssue(tx, before, issue, author);
  if (check) await queueNext(tx, issue, check, system);
  return next && queueNext(tx, issue, next, author);
}

async function queueNext(
  tx: Transaction,
  issue: Issue,
  next: NextRun,
  author: Author,
): Promise<Wake> {
  const { agent, wakeReason, wakeId: id = tx.plane.uuid(), note = null, delayMs = 0 } = next;
  const byPerson = author.type === "person";
  const { run, outcome } = await enqueue(tx, {
    agent,
    issueId: issue.id,
    demand: { ...hypotheticalWake(wakeReason, byPerson), noteWakeIds: note ? [id] : [] },
    requestedAt: issue.delivery?.queuedAt ?? tx.now,
    holdOff: delayMs > 0 ? { reason: "retry_backoff", until: tx.now + delayMs, count: 0 } : null,
  });
  // A merge that is requested does not wait out the delay of the check that it replaces.
  if (isMerge(run) && issue.delivery?.request)
    tx.put(kinds.run, { ...run, holdOff: null, attempt: 0 });
  const draft = { id, agent, issueId: issue.id, wakeReason, note, byPerson };
  return addAnsweredWake(tx, draft, { outcome, runId: run.id });
}

/** For a run that has ended with no successor. It ends the stage that the run was for. */
export function withoutStageOf(issue: Issue, run: Run): Transition {
  const isCancelled =
    run.error?.code === "cancelled_by_operator" ||
    run.stop === "taken_over" ||
    run.status === "parked";
  if (!isMerge(run)) {
    if (isForReview(run.demand)) return { issue: withDelivery(issue, { reviewHead: undefined }) };
    const isLeftOpen = isCancelled && run.agent === issue.assignee;
    return { issue: isLeftOpen ? withDelivery(issue, { cancelledRunId: run.id }) : issue };
  }
  // A newer merge is queued, and the request is that one's.
  if (mergeAgent in issue.pending) return { issue };

  const { request, checksLeft: before = 0 } = issue.delivery ?? {};
  const wasCheck = run.claim?.merge?.checkOnly ?? !request;
  const checksLeft = Math.max(0, wasCheck ? before - 1 : before) || undefined;
  const after = withDelivery(issue, {
    request: undefined,
    checksLeft,
    ...(isCancelled && !wasCheck && { auto: undefined }),
  });
  const check = {
    agent: mergeAgent,
    wakeReason: "merge_requested",
    delayMs: checkDelaysMs[checksLeft ?? 0],
  } as const;
  return { issue: after, check: checksLeft ? check : undefined };
}

/** Ends a pending run that will have no successor. A failure leaves a notice. */
export async function giveUpPending(
  tx: Transaction,
  run: Run,
  status: "cancelled" | "failed",
  error: RunError,
): Promise<Run> {
  const ended = await endPending(tx, run, status, error);
  const issue = await tx.peek(kinds.issue, run.issueId);
  if (issue && status === "failed" && !run.takeover) {
    const { issue: left, check } = withoutStageOf(issue, ended);
    const failed = await addFailureNotice(tx, left, run.agent, failureNotice(issue, run, error));
    await applyTransition(tx, issue, { issue: failed, check }, system);
  } else await abandonStage(tx, ended);
  return ended;
}

export async function abandonStage(tx: Transaction, run: Run): Promise<void> {
  const issue = await tx.peek(kinds.issue, run.issueId);
  const transition = issue && withoutStageOf(issue, run);
  if (issue && transition && transition.issue !== issue)
    await applyTransition(tx, issue, transition, system);
}
