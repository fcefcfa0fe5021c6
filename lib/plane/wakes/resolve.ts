import type { WakeMessage } from "../../model/messages.js";
import { wakesOf } from "../../rules/merged-wakes.js";
import { prefetchIssue } from "../issues/find.js";
import type { Plane } from "../ports/plane.js";
import { prefetchCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { handlerStep } from "../store/step.js";
import { queueRun, queueUnscopedRun } from "./outcome.js";
import { recoverParkedRun } from "./recover.js";

/** The wake step: resolve the scope, then merge into the pending run, make one, or skip. */
export function resolveWake(
  plane: Plane,
  { wakeId, issueId }: WakeMessage,
  delivery: number,
): Promise<void> {
  return handlerStep(plane, async (tx) => {
    prefetchCurrent(tx);
    prefetchIssue(tx, issueId);
    const wake = await tx.get(kinds.wake, wakeId);
    if (!wake) return;
    if (wake.outcome !== "pending") {
      // The handler that resolved the wake may have died before it sent the claim message.
      if (wake.runId !== null && delivery > 1) tx.afterCommit.requestAdmission(wake.runId);
      return;
    }
    const wanted = { demand: wakesOf(wake), requestedAt: wake.createdAt };
    if (wake.parkedRunId !== null) await recoverParkedRun(tx, wake, wake.parkedRunId, delivery);
    else if (wake.issueId !== null) await queueRun(tx, wake, wanted);
    else
      await queueUnscopedRun(tx, wake, wanted, wake.source === "on_demand" ? "taskless" : "skip");
  });
}
