import type { FinishRequest } from "../../model/protocol.js";
import { isFinal } from "../../model/run.js";
import { type Run, wasStarted } from "../../model/stored/run.js";
import type { Plane } from "../plane.js";
import { endRun } from "../runs/end.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { getLease, type Serves } from "./leases.js";

/** False if the report is ignored, because it is a repeat or its lease was revoked. */
export function finishRun(
  plane: Plane,
  serves: Serves,
  runId: string,
  report: FinishRequest,
): Promise<boolean> {
  return step(plane, async (tx) => {
    const [run, lease] = await Promise.all([
      tx.get(kinds.run, runId),
      getLease(tx, serves, report.leaseId),
    ]);
    if (!run || !lease || !wasStarted(run)) return false;
    if (run.claim.id !== report.claimId || run.start.leaseId !== lease.id) return false;

    if (run.status === "running" && !lease.revoked) {
      await endRun(tx, run, report);
      return true;
    }
    // All that a late report can change is that a laptop's sleep does not count as an attempt.
    const { ending } = report;
    if (ending.outcome === "lost" && ending.cause === "slept") {
      if (run.status === "running") await endRun(tx, run, { ending });
      else if (run.status === "lost") await refundAttempt(tx, run);
    }
    return false;
  });
}

async function refundAttempt(tx: Transaction, lost: Run): Promise<void> {
  const next = lost.nextRunId === null ? undefined : await tx.get(kinds.run, lost.nextRunId);
  if (!next || isFinal(next.status) || next.attempt <= lost.attempt) return;
  tx.put(kinds.run, { ...next, attempt: lost.attempt, holdOff: null });
  tx.hints.nudge(next.id);
}
