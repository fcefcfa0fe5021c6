import { isLive, type StopReason } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";

/**
 * Tells a live run to stop, which ends its token at once. It keeps its locks until its runner
 * reports that it is gone. One that has not started falls due now, and recovery ends it.
 */
export async function requestStop(
  tx: Transaction,
  runId: string,
  stop: StopReason,
): Promise<Run | undefined> {
  const run = await tx.get(kinds.run, runId);
  if (!run || !isLive(run.status) || run.stop !== null) return run;

  const { environment } = run;
  if (environment !== null) tx.afterCommit.run(() => tx.plane.notifyRunners(environment));
  return tx.schedule(kinds.run, { ...run, stop, dueAt: run.status === "claimed" ? tx.now : null });
}
