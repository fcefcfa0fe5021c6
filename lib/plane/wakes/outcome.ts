/** Gives a pending wake its outcome. */
import { lookUp } from "../../model/fields.js";
import type { Wake } from "../../model/stored/wake.js";
import type { Objection } from "../../rules/decisions.js";
import { precheck } from "../admission/admit.js";
import { blockUnattended } from "../issues/block.js";
import { resetLoopGuard } from "../issues/loop-guard.js";
import { enqueue, type RunDraft } from "../runs/pending.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { loadBestOfInbox } from "./inbox.js";

/** The run that a wake asks for, apart from its agent and issue. */
export type WantedRun = Omit<RunDraft, "agent" | "issueId">;

export interface WakeResult {
  readonly runId: string | null;
  /** The objection that skipped the wake, or that will defer its run. */
  readonly objection?: Objection;
}

export function skipWake(tx: Transaction, wake: Wake, reason: string): WakeResult {
  tx.put(kinds.wake, { ...wake, outcome: "skipped", reason, dueAt: null });
  const fields = { wakeId: wake.id, agent: wake.agent, issueId: wake.issueId ?? undefined, reason };
  // A skipped timer wake is the normal case, and would fill the log.
  if (wake.source !== "timer") tx.afterCommit.log("info", "Wake skipped", fields);
  return { runId: null };
}

/** Queues a run on the wake's issue, or a task-less one if it has none. */
export async function queueRun(
  tx: Transaction,
  wake: Wake,
  wanted: WantedRun,
): Promise<WakeResult> {
  const { agent, issueId } = wake;
  const isAsked = wake.byPerson && wake.source === "on_demand";
  const named = isAsked ? await tx.peek(kinds.issue, issueId) : undefined;
  if (named) tx.put(kinds.issue, await resetLoopGuard(tx, named));

  const demand = { ...wanted.demand, byPerson: wake.byPerson };
  const objection = await precheck(tx, { agent, issueId, demand });
  if (objection?.outcome === "drop") {
    const issue = await tx.peek(kinds.issue, issueId);
    if (issue && objection.reason === "unattended_limit") await blockUnattended(tx, issue);
    // The step that added this wake relies on it to request admission of the pending run.
    const pendingId = issue && lookUp(issue.pending, agent);
    if (pendingId) tx.afterCommit.requestAdmission(pendingId);
    return { ...skipWake(tx, wake, objection.reason), objection };
  }
  const { run, outcome } = await enqueue(tx, { ...wanted, agent, issueId });
  tx.put(kinds.wake, { ...wake, outcome, runId: run.id, dueAt: null });
  return { runId: run.id, objection };
}

/** Takes the best of the inbox. If that is empty, makes a task-less run or skips the wake. */
export async function queueUnscopedRun(
  tx: Transaction,
  wake: Wake,
  wanted: WantedRun,
  ifEmpty: "taskless" | "skip",
): Promise<WakeResult> {
  const issueId = await loadBestOfInbox(tx, wake.agent);
  if (issueId === null && ifEmpty === "skip")
    return skipWake(tx, { ...wake, issueId }, "no_actionable_work");
  return queueRun(
    tx,
    { ...wake, issueId },
    issueId === null ? wanted : { ...wanted, firstRunId: null },
  );
}
