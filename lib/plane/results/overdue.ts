import { type Run, wasClaimed } from "../../model/stored/run.js";
import { requestStop } from "../outbox/outbox.js";
import { withdrawClaim } from "../runs/withdraw.js";
import { nextReminderAt } from "../store/grace-periods.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { endRun } from "./end-run.js";

/** Handles a run whose `dueAt` has passed. What that means depends on its status. */
export async function runDue(tx: Transaction, run: Run): Promise<void> {
  if (run.status === "running") {
    await requestStop(tx, run.id, "timeout");
  } else if (run.status === "claimed" && wasClaimed(run)) {
    if (run.stop === null) await withdrawClaim(tx, run, "runner_offline");
    else await endRun(tx, run, { ending: { outcome: "stopped" } });
  } else {
    // The run's claim message is lost. The next one to arrive becomes its retry message.
    const deferral = run.deferral && { ...run.deferral, carrier: null };
    const dueAt = nextReminderAt(tx.plane, deferral?.nextCheckAt ?? run.createdAt, tx.now);
    tx.put(kinds.run, { ...run, deferral, dueAt });
    tx.afterCommit.requestAdmission(run.id);
  }
}
