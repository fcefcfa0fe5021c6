import { toMs } from "../../model/duration.js";
import type { LogFields } from "../../model/log.js";
import type { RunError, RunStatus } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { loadCurrent } from "../store/installation.js";
import type { Transaction } from "../store/transaction.js";

const maxEvents = 20;

/** The statuses that each may change to. A status that is not listed here is final. */
const transitions: Partial<Record<RunStatus, readonly RunStatus[]>> = {
  queued: ["queued", "deferred", "claimed", "cancelled", "failed"],
  deferred: ["deferred", "claimed", "cancelled", "failed"],
  claimed: ["running", "deferred", "cancelled"],
  running: ["deferred", "succeeded", "failed", "timed_out", "cancelled", "lost", "parked"],
};

export function logFieldsOf(run: Run): LogFields {
  return {
    runId: run.id,
    agent: run.agent,
    issueId: run.issueId ?? undefined,
    issueIdentifier: run.issueIdentifier ?? undefined,
    workspaceId: run.place?.workspaceId,
  };
}

/** Every change of a run's status goes through this, which logs it. The caller saves the run. */
export function withStatus<T extends Run>(
  tx: Transaction,
  run: T,
  status: RunStatus,
  reason: string | null = null,
): T {
  if (!transitions[run.status]?.includes(status)) {
    throw new Error(`Run ${run.id} cannot go from ${run.status} to ${status}.`);
  }
  const [, lastStatus, lastReason] = run.events.at(-1) ?? [];
  if (lastStatus === status && lastReason === reason) return { ...run, status };

  const fields = { ...logFieldsOf(run), reason: reason ?? undefined };
  tx.afterCommit.log("info", `Run ${status}`, fields);
  const events: Run["events"] = [...run.events, [tx.now, status, reason]];
  return { ...run, status, events: events.slice(-maxEvents) };
}

/** Returns the run in a final status. The caller saves it. */
export async function withFinalStatus<T extends Run>(
  tx: Transaction,
  run: T,
  status: RunStatus,
  error: RunError | null,
): Promise<T> {
  const { config } = await loadCurrent(tx);
  return {
    ...withStatus(tx, run, status, error?.code),
    error,
    deferral: null,
    stale: false,
    finishedAt: tx.now,
    dueAt: null,
    expiresAt: tx.now + toMs(config.settings.retention),
  };
}
