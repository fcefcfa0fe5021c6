/** What happens when an item's `dueAt` comes. */

import { gateDue } from "../accounts/gates.js";
import { recountTotals } from "../accounts/totals.js";
import type { Plane } from "../ports/plane.js";
import type { Key } from "../ports/table.js";
import { scheduleDue } from "../requests/schedules.js";
import { runDue } from "../results/overdue.js";
import { leaseDue } from "../runners/leases.js";
import { runnerTaskDue } from "../runners/tasks.js";
import { worktreeDue } from "../runners/worktrees.js";
import { waitQueueDue } from "../runs/wait-queue-timers.js";
import { nextReminderAt } from "../store/grace-periods.js";
import type { Kind, Stored } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import { handlerStep } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { heartbeatDue } from "../wakes/heartbeats.js";
import { runOutboxJob } from "./outbox-jobs.js";

type Recover = (plane: Plane, id: string) => Promise<void>;

/** The due index may lag, so `act` runs only if the record's own `dueAt` has passed. */
function whenDue<T extends Stored>(
  kind: Kind<T>,
  act: (tx: Transaction, record: T) => unknown,
): [string, Recover] {
  const decide = async (tx: Transaction, id: string): Promise<void> => {
    const record = await tx.get(kind, id);
    if (record && (record.dueAt ?? Infinity) <= tx.now) await act(tx, record);
  };
  return [kind.name, (plane, id) => handlerStep(plane, (tx) => decide(tx, id))];
}

const recoveries = new Map<string, Recover>([
  whenDue(kinds.wake, (tx, wake) => {
    tx.put(kinds.wake, { ...wake, dueAt: nextReminderAt(tx.plane, wake.createdAt, tx.now) });
    tx.afterCommit.send("wake", { wakeId: wake.id });
  }),
  whenDue(kinds.run, runDue),
  whenDue(kinds.gate, gateDue),
  whenDue(kinds.heartbeat, heartbeatDue),
  whenDue(kinds.schedule, scheduleDue),
  whenDue(kinds.worktree, worktreeDue),
  whenDue(kinds.runnerTask, runnerTaskDue),
  [kinds.lease.name, leaseDue],
  [kinds.waitQueueTimer.name, waitQueueDue],
  [kinds.outboxJob.name, runOutboxJob],
  [kinds.total.name, recountTotals],
]);

/** Handles an item that may be due. Returns false if items of its kind are never due. */
export async function recoverItem(plane: Plane, { pk }: Key): Promise<boolean> {
  const cut = pk.indexOf("#");
  const recover = cut > 0 ? recoveries.get(pk.slice(0, cut)) : undefined;
  await recover?.(plane, pk.slice(cut + 1));
  return recover !== undefined;
}
