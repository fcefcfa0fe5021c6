/** The claim step: admit a pending run, then take its locks, defer it or end it. */
import { isDeepStrictEqual } from "node:util";
import { isPending } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { admit, type ResourceFacts } from "../../rules/admission.js";
import { cancellation } from "../../rules/endings.js";
import { failureNotice } from "../../rules/notices.js";
import { type ClaimDelivery, planRetry } from "../../rules/retry-message.js";
import type { Deferred, Dropped, Failed } from "../../rules/verdict.js";
import { system } from "../issues/authors.js";
import { addFailureNotice, blockUnattended } from "../issues/block.js";
import { peekIssue } from "../issues/find.js";
import { saveIssue } from "../issues/save.js";
import type { Plane } from "../ports/plane.js";
import { queueLimits } from "../ports/queue.js";
import { graceMs } from "../store/grace-periods.js";
import { kinds } from "../store/kinds.js";
import { ContentionError, handlerTries, step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { loadResources, loadScreening } from "./facts.js";
import { takeLocks } from "./locks.js";
import { endPending } from "./pending.js";
import { withStatus } from "./status.js";
import { ensureWaitQueueTimer } from "./wait-queue-timers.js";

interface Round {
  /** When the visiting message is to come back, if it now carries the run. */
  readonly hideUntil?: number;
  /** The run is still deferred, and the visiting message's part in that is unchanged. */
  readonly unchanged?: boolean;
  readonly joined?: boolean;
}

/** When the visiting message is to come back. Undefined if it is to be acknowledged. */
export async function claimRun(
  plane: Plane,
  runId: string,
  visit: Omit<ClaimDelivery, "recheck">,
): Promise<number | undefined> {
  let hideUntil: number | undefined;
  // The thing may have come free, and its line been read, just before the run joined that line.
  // So a run that joins one is admitted once more.
  for (let count = 0; count < handlerTries; count++) {
    const decide = (tx: Transaction): Promise<Round> =>
      claimStep(tx, runId, { ...visit, recheck: count > 0 });
    const round = await step(plane, decide, handlerTries);
    if (!round.unchanged) hideUntil = round.hideUntil;
    if (!round.joined) return hideUntil;
  }
  throw new ContentionError(`Run ${runId} went from line to line.`);
}

async function claimStep(tx: Transaction, runId: string, visit: ClaimDelivery): Promise<Round> {
  const stored = await tx.get(kinds.run, runId);
  if (!stored || !isPending(stored.status)) return {};

  const facts = await loadScreening(tx, stored.agent, stored.issueId);
  const { priority, project } = facts.issue ?? stored;
  const run = { ...stored, priority, project };
  let resources: ResourceFacts | undefined;
  const verdict = await admit(run, facts, async () => {
    resources = await loadResources(tx, run, facts);
    return resources;
  });

  if (verdict.verdict === "deferred")
    return defer(tx, stored, located(run, resources), verdict, visit);
  if (verdict.verdict !== "admitted") await refuse(tx, located(run, resources), verdict);
  else if (resources) await takeLocks(tx, run, verdict, resources);
  return {};
}

/** Records where a run that was not admitted would have worked, as far as admission found out. */
function located(run: Run, resources: ResourceFacts | undefined): Run {
  if (!resources) return run;
  const { environment, gate, folder } = resources;
  const place = folder && "place" in folder ? folder.place : run.place;
  return { ...run, environment, account: gate.id, place };
}

async function defer(
  tx: Transaction,
  stored: Run,
  run: Run,
  wait: Deferred,
  visit: ClaimDelivery,
): Promise<Round> {
  const moment = { now: tx.now, random: tx.plane.random(), maxDelayMs: queueLimits.delayMs };
  const { deferral, action } = planRetry(run, wait, visit, moment);
  const dueAt = action === "leave" ? run.dueAt : deferral.nextCheckAt + graceMs(tx.plane);
  const deferred = withStatus(tx, { ...run, deferral, dueAt }, "deferred", wait.reason);
  if (!isDeepStrictEqual(deferred, stored)) tx.put(kinds.run, deferred);
  await Promise.all(wait.lines.map((line) => ensureWaitQueueTimer(tx, line)));

  // Moving within a line is like joining it: the head may have been nudged just before.
  const isMoved = run.priority !== stored.priority;
  const joined = wait.lines.some((line) => isMoved || !stored.deferral?.lines.includes(line));
  if (action === "replace")
    tx.afterCommit.send(
      "claim",
      { runId: run.id, replaces: visit.messageId },
      deferral.nextCheckAt - tx.now,
    );
  const hideUntil = action === "hide" ? deferral.nextCheckAt : undefined;
  return { hideUntil, unchanged: action === "leave", joined };
}

async function refuse(tx: Transaction, run: Run, verdict: Dropped | Failed): Promise<void> {
  const isFailed = verdict.verdict === "failed";
  const error = isFailed ? verdict.error : cancellation(verdict.reason);
  await endPending(tx, run, isFailed ? "failed" : "cancelled", error);

  const issue = await peekIssue(tx, run.issueId);
  if (issue && isFailed) {
    const failed = await addFailureNotice(tx, issue, run.agent, failureNotice(issue, run, error));
    await saveIssue(tx, issue, failed, system);
  } else if (issue && error.code === "unattended_limit") {
    await blockUnattended(tx, issue, run.id);
  }
}
