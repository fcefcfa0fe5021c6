/** Handles a parked run's recovery wake. Its scope is resolved here, and not at parking. */

import { errorFields } from "../../model/log.js";
import type { Issue } from "../../model/stored/issue.js";
import { type Run, threadOf } from "../../model/stored/run.js";
import type { Wake } from "../../model/stored/wake.js";
import { isForReview, mergeWakes, wakesOf } from "../../rules/merged-wakes.js";
import { recoveryScope, wantsOtherWork } from "../../rules/recovery-scope.js";
import { precheck } from "../admission/admit.js";
import { loadOpenBlockers } from "../issues/find.js";
import { addOutboxJob, addWake } from "../outbox/outbox.js";
import { forgetParked, settleParked } from "../runs/pending.js";
import { abandonStage } from "../runs/stages.js";
import { logFieldsOf } from "../runs/status.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { queueRun, queueUnscopedRun, skipWake, type WantedRun } from "./outcome.js";

/** On this delivery, a wake whose issue cannot be read gives up on that issue. */
const lastScopedDelivery = 3;

export async function recoverParkedRun(
  tx: Transaction,
  wake: Wake,
  parkedRunId: string,
  delivery: number,
): Promise<void> {
  const parked = await tx.get(kinds.run, parkedRunId);
  if (parked?.agent !== wake.agent) {
    skipWake(tx, wake, "parked_run_mismatch");
  } else if (parked.awaitsRecovery) {
    const facts = await loadScopeFacts(tx, parked).catch((error: unknown) => {
      if (delivery < lastScopedDelivery) throw error;
      return giveUpScope(tx, parked, error);
    });
    const next = facts ? await resume(tx, wake, parked, facts) : await queueOtherWork(tx, wake);
    settleParked(tx, parked, next);
    if (facts && next === null && isForReview(parked.demand)) await abandonStage(tx, parked);
  } else if (parked.nextRunId !== null) {
    tx.put(kinds.wake, { ...wake, outcome: "coalesced", runId: parked.nextRunId, dueAt: null });
  } else {
    skipWake(tx, wake, "cancelled_by_operator");
  }
}

interface ScopeFacts {
  readonly issue: Issue | undefined;
  readonly openBlockers: Issue[];
}

/** Also runs the prechecks, so that any unreadable record throws here and not later. */
async function loadScopeFacts(tx: Transaction, parked: Run): Promise<ScopeFacts> {
  await precheck(tx, parked);
  const issue = await tx.peek(kinds.issue, parked.issueId);
  return { issue, openBlockers: await loadOpenBlockers(tx, issue) };
}

/** Returns the id of the run that continues the parked one's work, if any does. */
async function resume(
  tx: Transaction,
  wake: Wake,
  parked: Run,
  { issue, openBlockers }: ScopeFacts,
): Promise<string | null> {
  const { attempt, requestedAt } = parked;
  const wanted: WantedRun = {
    demand: mergeWakes(wakesOf(wake), parked.demand),
    attempt,
    requestedAt,
  };
  const scope = recoveryScope(parked, issue, openBlockers);
  await forgetParked(tx, parked.issueId, parked.id);

  if (scope.scope === "none") {
    return (
      await queueUnscopedRun(tx, wake, { ...wanted, firstRunId: threadOf(parked) }, "taskless")
    ).runId;
  }
  if (scope.scope === "dropped") {
    const fields = { ...logFieldsOf(parked), reason: scope.reason };
    tx.afterCommit.log("info", "Recovery scope dropped", fields);
    tx.afterCommit.count("RecoveryScopeDropped");
    return queueOtherWork(tx, wake);
  }
  tx.afterCommit.count("RecoveryScoped");
  const { runId, objection } = await queueRun(tx, { ...wake, issueId: scope.issueId }, wanted);
  if (wantsOtherWork(objection, issue?.project ?? null)) {
    addWake(tx, { agent: wake.agent, issueId: null, wakeReason: wake.wakeReason });
  }
  return runId;
}

/** Queues work from the agent's inbox. Returns null, since the parked run has no successor. */
async function queueOtherWork(tx: Transaction, wake: Wake): Promise<null> {
  await queueUnscopedRun(tx, wake, { demand: wakesOf(wake), requestedAt: wake.createdAt }, "skip");
  return null;
}

function giveUpScope(tx: Transaction, parked: Run, error: unknown): undefined {
  const { id: runId, issueId } = parked;
  if (issueId !== null) addOutboxJob(tx, { kind: "forget_parked", issueId, runId });
  const fields = { ...logFieldsOf(parked), ...errorFields(error) };
  tx.afterCommit.log("warn", "Recovery scope unreadable", fields);
  tx.afterCommit.count("RecoveryScopeError");
  return undefined;
}
