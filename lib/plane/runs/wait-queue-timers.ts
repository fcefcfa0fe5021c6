/** A non-empty wait queue has a timer, so a lost hand-off message costs only a sweep or two. */

import type { Plane } from "../ports/plane.js";
import { graceMs } from "../store/grace-periods.js";
import { kinds } from "../store/kinds.js";
import { readHead } from "../store/rows.js";
import { handlerStep } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";

export async function ensureWaitQueueTimer(tx: Transaction, queue: string): Promise<void> {
  if (await tx.peek(kinds.waitQueueTimer, queue)) return;
  tx.put(kinds.waitQueueTimer, { id: queue, dueAt: tx.now + graceMs(tx.plane) });
}

export async function waitQueueDue(plane: Plane, queue: string): Promise<void> {
  const rearm = async (tx: Transaction): Promise<"early" | "deleted" | "gone" | "armed"> => {
    const [timer, head] = await Promise.all([
      tx.get(kinds.waitQueueTimer, queue),
      readHead(plane.table, queue),
    ]);
    if (timer && timer.dueAt > tx.now) return "early";
    if (!head) {
      if (timer) tx.delete(kinds.waitQueueTimer, queue);
      return timer ? "deleted" : "gone";
    }
    tx.put(kinds.waitQueueTimer, { id: queue, dueAt: tx.now + graceMs(plane) });
    tx.afterCommit.requestAdmission(head.runId);
    return "armed";
  };
  // A run may have joined meanwhile, counting on the timer that was just deleted.
  if ((await handlerStep(plane, rearm)) === "deleted") await handlerStep(plane, rearm);
}
