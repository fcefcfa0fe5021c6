/** The claim step: admit a pending run, then take its locks, defer it or end it. */
import { isDeepStrictEqual } from "node:util";
import type { ClaimMessage } from "../../model/messages.js";
import { isPending } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { type Deferred, type Dropped, type Failed, runError } from "../../rules/decisions.js";
import { type ClaimDelivery, planRetry } from "../../rules/retry-message.js";
import {
  applyChecks,
  loadCandidate,
  loadRunCandidate,
  waitCheckOf,
  waitingCandidateOf,
} from "../admission/admit.js";
import type { Candidate } from "../admission/check.js";
import { checksFor } from "../admission/checks.js";
import { loadHosts, loadPlacement } from "../admission/placement.js";
import { blockUnattended } from "../issues/block.js";
import { prefetchIssue } from "../issues/find.js";
import type { Plane } from "../ports/plane.js";
import { queueLimits } from "../ports/queue.js";
import { graceMs } from "../store/grace-periods.js";
import { loadCurrent, prefetchCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { ContentionError, handlerStep, handlerTries } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { takeLocks } from "./locks.js";
import { giveUpPending } from "./stages.js";
import { withStatus } from "./status.js";
import { ensureWaitQueueTimer } from "./wait-queue-timers.js";

interface Round {
  /** When this message is to come back, if it is now the run's retry message. */
  readonly hideUntil?: number;
  /** The run is still deferred, and its retry message is the same as before. */
  readonly unchanged?: boolean;
  /** The run's wait queues, if it has just joined one or moved within one. */
  readonly joined?: readonly string[];
}

/** Returns the time at which the message is to reappear, or undefined if it is to be deleted. */
export async function claimRun(
  plane: Plane,
  message: ClaimMessage,
  delivery: Omit<ClaimDelivery, "recheck">,
): Promise<number | undefined> {
  let hideUntil: number | undefined;
  let joined: readonly string[] = [];
  // The holder may have left, and found the wait queue empty, just before this run joined it.
  // So a run that joins a queue checks once more.
  for (let count = 0; count < handlerTries; count++) {
    const round = await handlerStep(plane, (tx) => {
      for (const queue of joined) tx.prefetch(kinds.waitQueueTimer, queue);
      return claimStep(tx, message, { ...delivery, recheck: count > 0 });
    });
    if (!round.unchanged) hideUntil = round.hideUntil;
    if (!round.joined) return hideUntil;
    joined = round.joined;
  }
  throw new ContentionError(`Run ${message.runId} went from one wait queue to another.`);
}

async function claimStep(
  tx: Transaction,
  message: ClaimMessage,
  delivery: ClaimDelivery,
): Promise<Round> {
  prefetchCurrent(tx);
  prefetchIssue(tx, message.issueId);
  const stored = await tx.get(kinds.run, message.runId);
  if (!stored || !isPending(stored.status)) return {};

  const candidate = await loadCandidate(tx, stored);
  const { priority, project } = candidate.issue ?? stored;
  let run: Run = { ...stored, priority, project };
  const sameWait =
    (message.isHandOff || delivery.recheck) && (await recheckWait(tx, candidate, run));
  const { prechecks, resourceChecks } = checksFor(candidate);
  let objection = sameWait || (await applyChecks(tx, prechecks, candidate));
  if (!objection) {
    const runCandidate = await loadRunCandidate(tx, candidate, run);
    objection = await applyChecks(tx, resourceChecks, runCandidate);
    const { environment, account } = runCandidate;
    const placement = await loadPlacement(tx, runCandidate);
    if (!objection && placement) await takeLocks(tx, runCandidate, placement);
    run = { ...run, environment, account, place: placement ?? run.place };
    const { awaySince } = await loadHosts(tx, runCandidate);
    if (awaySince !== run.hostAwaySince) run = { ...run, hostAwaySince: awaySince };
  }
  if (objection?.outcome === "wait") return defer(tx, stored, run, objection, delivery);
  if (objection) await endRefused(tx, run, objection);
  return {};
}

/** Applies only the check that the run waits on. Returns undefined unless the wait is unchanged. */
async function recheckWait(
  tx: Transaction,
  candidate: Candidate,
  run: Run,
): Promise<Deferred | undefined> {
  const { deferral } = run;
  const check = waitCheckOf(run);
  if (!deferral || !check || deferral.revision !== (await loadCurrent(tx)).revision)
    return undefined;
  // What the run needs of a runner depends on its account, which only a full admission chooses.
  if (deferral.reason === "runner_outdated") return undefined;
  // The folder that has come free may be one of the others, so the run has to be placed again.
  if (run.place?.otherFolders) return undefined;
  const wait = await applyChecks(tx, [check], waitingCandidateOf(candidate, run));
  if (wait?.outcome !== "wait" || !isDeepStrictEqual(wait.queues, deferral.lines)) return undefined;
  // A new holder is not worth a write. The API reads the current holder when it is asked.
  return { ...wait, holderRunId: deferral.holderRunId };
}

async function defer(
  tx: Transaction,
  stored: Run,
  run: Run,
  wait: Deferred,
  delivery: ClaimDelivery,
): Promise<Round> {
  const inputs = { now: tx.now, random: tx.plane.random(), maxDelayMs: queueLimits.delayMs };
  const { deferral: planned, action } = planRetry(run, wait, delivery, inputs);
  const deferral = { ...planned, revision: (await loadCurrent(tx)).revision };
  const dueAt = action === "leave" ? run.dueAt : deferral.nextCheckAt + graceMs(tx.plane);
  const deferred = withStatus(tx, { ...run, deferral, dueAt }, "deferred", wait.reason);
  if (!isDeepStrictEqual(deferred, stored)) tx.put(kinds.run, deferred);
  const isMoved = run.priority !== stored.priority;
  const hasJoined = wait.queues.some((queue) => isMoved || !stored.deferral?.lines.includes(queue));
  // A queue's timer can be deleted just as a run joins, so later checks restore it too.
  if (hasJoined || delivery.recheck || action !== "leave") {
    await Promise.all(wait.queues.map((queue) => ensureWaitQueueTimer(tx, queue)));
  }

  if (action === "replace") {
    const message = { runId: run.id, replaces: delivery.messageId };
    tx.afterCommit.send("claim", message, deferral.nextCheckAt - tx.now);
  }
  return {
    hideUntil: action === "hide" ? deferral.nextCheckAt : undefined,
    unchanged: action === "leave",
    joined: hasJoined ? wait.queues : undefined,
  };
}

async function endRefused(tx: Transaction, run: Run, objection: Dropped | Failed): Promise<void> {
  const isFailed = objection.outcome === "fail";
  const error = isFailed ? objection.error : runError(objection.reason, objection.message);
  await giveUpPending(tx, run, isFailed ? "failed" : "cancelled", error);
  const issue = await tx.peek(kinds.issue, run.issueId);
  if (issue && error.code === "unattended_limit") await blockUnattended(tx, issue, run.id);
}
