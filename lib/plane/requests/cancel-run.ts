import { isUuid } from "../../model/fields.js";
import { isPending } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { cancellation } from "../../rules/endings.js";
import { requestStop } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { RequestError } from "../replies/request-error.js";
import { forgetParked, settleParked } from "../runs/pending.js";
import { abandonStage, giveUpPending } from "../runs/stages.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";

export async function requireRun(tx: Transaction, id: string): Promise<Run> {
  const run = isUuid(id) ? await tx.get(kinds.run, id.toLowerCase()) : undefined;
  if (run) return run;
  const message = `There is no run "${id}". Give a run's UUID.`;
  throw new RequestError("not_found", "run_not_found", message);
}

/** Cancels a run. A parked run stays parked but is not resumed. An ended run is unchanged. */
export function cancelRun(plane: Plane, id: string): Promise<Run> {
  return step(plane, async (tx) => {
    const run = await requireRun(tx, id);
    const reason = "cancelled_by_operator";
    if (isPending(run.status)) return giveUpPending(tx, run, "cancelled", cancellation(reason));
    if (run.awaitsRecovery) {
      settleParked(tx, { ...run, events: [...run.events, [tx.now, "parked", reason]] }, null);
      await forgetParked(tx, run.issueId, run.id);
      await abandonStage(tx, run);
    }
    return (await requestStop(tx, run.id, reason)) ?? run;
  });
}
