/** Giving a pending wake its outcome. */
import { lookUp } from "../../model/fields.js";
import type { Wake } from "../../model/stored/wake.js";
import type { Objection } from "../../rules/decisions.js";
import { precheck } from "../admission/admit.js";
import { blockUnattended } from "../issues/block.js";
import { resetLoopGuard } from "../issues/loop-guard.js";
import { enqueue, type RunDraft } from "../runs/pending.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { bestOfInbox } from "./inbox.js";

/** What a wake asks for, apart from its issue. */
export type Ask = Omit<RunDraft, "agent" | "issueId">;

export interface WakeResult {
  readonly runId: string | null;
  /** What stopped it, or will hold its run up. */
  readonly stop?: Objection;
}

export function skip(tx: Transaction, wake: Wake, reason: string): WakeResult {
  tx.put(kinds.wake, { ...wake, outcome: "skipped", reason, dueAt: null });
  const fields = { wakeId: wake.id, agent: wake.agent, issueId: wake.issueId ?? undefined, reason };
  // An idle timer is the normal case, and would fill the log.
  if (wake.source !== "timer") tx.afterCommit.log("info", "Wake skipped", fields);
  return { runId: null };
}

/** Queues a run on the wake's issue, or a task-less one if it has none. */
export async function answer(tx: Transaction, wake: Wake, ask: Ask): Promise<WakeResult> {
  const { agent, issueId } = wake;
  const isAsked = wake.byPerson && wake.source === "on_demand";
  const named = isAsked ? await tx.peek(kinds.issue, issueId) : undefined;
  if (named) tx.put(kinds.issue, await resetLoopGuard(tx, named));

  const demand = { ...ask.demand, byPerson: wake.byPerson };
  const stop = await precheck(tx, { agent, issueId, demand });
  if (stop?.outcome === "drop") {
    const issue = await tx.peek(kinds.issue, issueId);
    if (issue && stop.reason === "unattended_limit") await blockUnattended(tx, issue);
    // The step that added this wake left it to the wake to have the pending run admitted again.
    const pendingId = issue && lookUp(issue.pending, agent);
    if (pendingId) tx.afterCommit.requestAdmission(pendingId);
    return { ...skip(tx, wake, stop.reason), stop };
  }
  const { run, outcome } = await enqueue(tx, { ...ask, agent, issueId });
  tx.put(kinds.wake, { ...wake, outcome, runId: run.id, dueAt: null });
  return { runId: run.id, stop };
}

/** Takes the best of the inbox. If that is empty, makes a task-less run or skips the wake. */
export async function answerUnscoped(
  tx: Transaction,
  wake: Wake,
  ask: Ask,
  ifEmpty: "taskless" | "skip",
): Promise<WakeResult> {
  const issueId = await bestOfInbox(tx, wake.agent);
  if (issueId === null && ifEmpty === "skip")
    return skip(tx, { ...wake, issueId }, "no_actionable_work");
  return answer(tx, { ...wake, issueId }, issueId === null ? ask : { ...ask, firstRunId: null });
}
