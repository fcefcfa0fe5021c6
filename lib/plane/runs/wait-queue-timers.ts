/** A line that is not empty has a timer, so a lost nudge costs a sweep or two and no more. */

import type { Plane } from "../ports/plane.js";
import { graceMs } from "../store/grace-periods.js";
import { kinds } from "../store/kinds.js";
import { readHead } from "../store/rows.js";
import { handlerStep } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";

export async function ensureWaitQueueTimer(tx: Transaction, line: string): Promise<void> {
  if (await tx.peek(kinds.waitQueueTimer, line)) return;
  tx.put(kinds.waitQueueTimer, { id: line, dueAt: tx.now + graceMs(tx.plane) });
}

export async function waitQueueDue(plane: Plane, line: string): Promise<void> {
  const rearm = async (tx: Transaction): Promise<"early" | "deleted" | "gone" | "armed"> => {
    const [timer, head] = await Promise.all([
      tx.get(kinds.waitQueueTimer, line),
      readHead(plane.table, line),
    ]);
    if (timer && timer.dueAt > tx.now) return "early";
    if (!head) {
      if (timer) tx.delete(kinds.waitQueueTimer, line);
      return timer ? "deleted" : "gone";
    }
    tx.put(kinds.waitQueueTimer, { id: line, dueAt: tx.now + graceMs(plane) });
    tx.afterCommit.requestAdmission(head.runId);
    return "armed";
  };
  // A run may have joined meanwhile, counting on the timer that was just deleted.
  if ((await handlerStep(plane, rearm)) === "deleted") await handlerStep(plane, rearm);
}
