import type { FinishRequest, ProgressRequest } from "../../model/protocol.js";
import { isFinal } from "../../model/run.js";
import { type Run, type StartedRun, wasStarted } from "../../model/stored/run.js";
import { isFreeLoss } from "../../rules/endings.js";
import type { Plane } from "../ports/plane.js";
import { endRun, prefetchEnding } from "../results/end-run.js";
import { prefetchProgress, recordProgress } from "../runs/progress.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { loadLease, type Serves } from "./leases.js";
import { storeChunk } from "./logs.js";

/** Ends a run with its result. Returns false if that is a repeat or its lease was revoked. */
export function finishRun(
  plane: Plane,
  serves: Serves,
  runId: string,
  report: FinishRequest,
): Promise<boolean> {
  return step(plane, async (tx) => {
    const found = await loadOwnRun(tx, serves, runId, report, prefetchEnding);
    if (!found) return false;
    const { run, isLive } = found;
    if (report.log) await storeChunk(tx, runId, report.log);
    if (isLive) await endRun(tx, run, report);
    else await recordLateReport(tx, run, report);
    return isLive;
  });
}

/** Stores a run's progress. Returns false once the run is over and its result has replaced that. */
export function reportProgress(
  plane: Plane,
  serves: Serves,
  runId: string,
  progress: ProgressRequest,
): Promise<boolean> {
  return step(plane, async (tx) => {
    const found = await loadOwnRun(tx, serves, runId, progress, prefetchProgress);
    if (found?.run.status !== "running") return false;
    // A report that arrives after a newer one is ignored, since its session has older totals.
    if (progress.usage && progress.usage.tokens < found.run.usage.tokens) return true;
    tx.put(kinds.run, await recordProgress(tx, found.run, progress));
    return true;
  });
}

/** Loads the run, if it was started under this claim and lease. `prefetch` is read with the lease. */
export async function loadOwnRun(
  tx: Transaction,
  serves: Serves,
  runId: string,
  { leaseId, claimId }: Pick<ProgressRequest, "leaseId" | "claimId">,
  prefetch: (tx: Transaction, run: StartedRun) => void,
): Promise<{ run: StartedRun; isLive: boolean } | undefined> {
  const run = await tx.get(kinds.run, runId);
  if (!run || !wasStarted(run)) return undefined;
  prefetch(tx, run);
  const lease = await loadLease(tx, serves, leaseId);
  if (!lease || run.claim.id !== claimId || run.start.leaseId !== lease.id) return undefined;
  return { run, isLive: run.status === "running" && !lease.revoked };
}

/** Records a late report's cost and session. It cannot change how a run has ended. */
async function recordLateReport(
  tx: Transaction,
  run: StartedRun,
  report: FinishRequest,
): Promise<void> {
  const { ending, usage, session } = report;
  const isFree = isFreeLoss(ending);
  if (isFree && run.status === "running") return endRun(tx, run, { ending, usage, session });
  if (isFree && run.status === "lost") await refundAttempt(tx, run);
  if (usage || session !== undefined) tx.put(kinds.run, await recordProgress(tx, run, report));
}

async function refundAttempt(tx: Transaction, lost: Run): Promise<void> {
  const next = await tx.get(kinds.run, lost.nextRunId);
  if (!next || isFinal(next.status) || next.attempt <= lost.attempt) return;
  tx.put(kinds.run, { ...next, attempt: lost.attempt, holdOff: null });
  tx.afterCommit.requestAdmission(next.id);
}
