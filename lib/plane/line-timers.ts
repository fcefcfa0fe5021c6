/** A line that is not empty has a timer, so a lost nudge costs a sweep or two and no more. */
import { graceMs } from "./margins.js";
import type { Plane } from "./plane.js";
import { kinds } from "./store/kinds.js";
import { headOf } from "./store/rows.js";
import { handlerTries, step } from "./store/step.js";
import type { Transaction } from "./store/transaction.js";

export async function ensureLineTimer(tx: Transaction, line: string): Promise<void> {
  if (await tx.peek(kinds.lineTimer, line)) return;
  tx.put(kinds.lineTimer, { id: line, dueAt: tx.now + graceMs(tx.plane) });
}

export async function checkLine(plane: Plane, line: string): Promise<void> {
  const rearm = async (tx: Transaction): Promise<"early" | "deleted" | "gone" | "armed"> => {
    const [timer, head] = await Promise.all([
      tx.get(kinds.lineTimer, line),
      headOf(plane.table, line),
    ]);
    if (timer && timer.dueAt > tx.now) return "early";
    if (!head) {
      if (timer) tx.delete(kinds.lineTimer, line);
      return timer ? "deleted" : "gone";
    }
    tx.put(kinds.lineTimer, { id: line, dueAt: tx.now + graceMs(plane) });
    tx.hints.nudge(head.runId);
    return "armed";
  };
  // A run may have joined meanwhile, counting on the timer that was just deleted.
  if ((await step(plane, rearm, handlerTries)) === "deleted")
    await step(plane, rearm, handlerTries);
}
