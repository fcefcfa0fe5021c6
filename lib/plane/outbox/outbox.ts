/** Work that a step leaves for later. It is stored in the step's commit, so it cannot be lost. */

import { isLive, type StopReason } from "../../model/run.js";
import type { Alert, OutboxWork } from "../../model/stored/installation.js";
import type { RunnerTask } from "../../model/stored/resources.js";
import type { Run } from "../../model/stored/run.js";
import type { Wake } from "../../model/stored/wake.js";
import type { WakeReason, WakeSource } from "../../model/wake.js";
import { graceMs } from "../store/grace-periods.js";
import { loadCurrent } from "../store/installation.js";
import { keyOf } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import { notifyRunners } from "../store/notifications.js";
import type { Transaction } from "../store/transaction.js";

const sources: Partial<Record<WakeReason, WakeSource>> = {
  issue_assigned: "assignment",
  on_demand: "on_demand",
  heartbeat_timer: "timer",
};

export type WakeDraft = Pick<Wake, "agent" | "issueId" | "wakeReason"> &
  Partial<Pick<Wake, "id" | "note" | "byPerson" | "parkedRunId" | "source">>;

function newWake(tx: Transaction, draft: WakeDraft): Wake {
  return {
    id: draft.id ?? tx.plane.uuid(),
    note: null,
    byPerson: false,
    parkedRunId: null,
    ...draft,
    source: draft.source ?? sources[draft.wakeReason] ?? "automation",
    outcome: "pending",
    reason: null,
    runId: null,
    createdAt: tx.now,
    dueAt: tx.now + graceMs(tx.plane),
  };
}

export function addWake(tx: Transaction, draft: WakeDraft): Wake {
  const wake = tx.put(kinds.wake, newWake(tx, draft));
  // A recovery wake must be readable even when its issue is not, so its message names no issue.
  const issueId = wake.parkedRunId === null ? wake.issueId : undefined;
  tx.afterCommit.send("wake", { wakeId: wake.id, issueId });
  return wake;
}

/** Stores a wake as already skipped, so that it can be looked up like any other. */
export function addSkippedWake(tx: Transaction, draft: WakeDraft, reason: string): Wake {
  return tx.put(kinds.wake, { ...newWake(tx, draft), outcome: "skipped", reason, dueAt: null });
}

/** Stores the wake of a run that this step has queued itself. */
export function addAnsweredWake(
  tx: Transaction,
  draft: WakeDraft,
  answer: Pick<Wake, "outcome" | "runId">,
): Wake {
  return tx.put(kinds.wake, { ...newWake(tx, draft), ...answer, dueAt: null });
}

/** Adds a wake whose id is derived from its cause, unless that wake exists. */
export async function addWakeOnce(
  tx: Transaction,
  draft: WakeDraft & { id: string },
): Promise<void> {
  if (!(await tx.peek(kinds.wake, draft.id))) addWake(tx, draft);
}

/** Adds an outbox job. With `id`, it advances that job to its next page. */
export function addOutboxJob(tx: Transaction, work: OutboxWork, id = tx.plane.uuid()): void {
  tx.put(kinds.outboxJob, { id, work, createdAt: tx.now, dueAt: tx.now });
  tx.afterCommit.remind(keyOf(kinds.outboxJob, id), tx.now);
}

/** Adds a runner task, unless its target has one. A null `dueAt` offers it at once. */
export async function addRunnerTask(
  tx: Transaction,
  task: Omit<RunnerTask, "id" | "attemptId">,
): Promise<void> {
  const id = `${task.kind}:${task.target}`;
  if (await tx.get(kinds.runnerTask, id)) return;
  tx.schedule(kinds.runnerTask, { id, ...task, attemptId: null });
  notifyRunners(tx, task.environment);
}

/**
 * Tells a live run to stop, which ends its token at once. The run keeps its locks until its runner
 * reports that it is gone. A run that has not started falls due now, and recovery ends it.
 */
export async function requestStop(
  tx: Transaction,
  runId: string,
  stop: StopReason,
): Promise<Run | undefined> {
  const run = await tx.get(kinds.run, runId);
  if (!run || !isLive(run.status) || run.stop !== null) return run;
  if (run.environment !== null) notifyRunners(tx, run.environment);
  return tx.schedule(kinds.run, { ...run, stop, dueAt: run.status === "claimed" ? tx.now : null });
}

/** Logs an alert, and sends it to the webhook if there is one. */
export async function addAlert(tx: Transaction, alert: Alert): Promise<void> {
  const { text, ...fields } = alert;
  tx.afterCommit.log("warn", text, fields);
  await addEvent(tx, alert);
}

/** Sends news to the webhook, if there is one. */
export async function addEvent(tx: Transaction, alert: Alert): Promise<void> {
  const { config } = await loadCurrent(tx);
  if (config.settings.webhookUrl) addOutboxJob(tx, { kind: "send_alert", alert, tries: 0 });
}
