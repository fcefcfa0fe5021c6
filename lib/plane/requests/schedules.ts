/** Schedules. Each firing creates one issue, unless the last one's work is unfinished. */
import type { Config, Schedule } from "../../model/config.js";
import { nextFiringAt, type Timing } from "../../model/cron.js";
import { lookUp } from "../../model/fields.js";
import type { ScheduleTimer } from "../../model/stored/installation.js";
import { hasUnfinishedWork } from "../../rules/delivery.js";
import { system } from "../issues/authors.js";
import type { Plane } from "../ports/plane.js";
import { graceMs } from "../store/grace-periods.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { handlerStep } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { createIssue } from "./create-issue.js";

function isSetFor(timer: Timing, { cron, timeZone }: Timing): boolean {
  return timer.cron === cron && timer.timeZone === timeZone;
}

/** Starts a schedule's timer, unless it is running at the configured times. */
export async function setSchedule(tx: Transaction, config: Config, id: string): Promise<void> {
  const schedule = lookUp(config.schedules ?? {}, id);
  if (!schedule) return;
  const timer = await tx.get(kinds.schedule, id);
  // An unchanged timer is rewritten, to conflict with a deletion under the previous config.
  if (timer && isSetFor(timer, schedule)) return void tx.put(kinds.schedule, timer);
  const { cron, timeZone } = schedule;
  const { firingAt = null, lastIssueId = null, skipped = 0 } = timer ?? {};
  const dueAt = firingAt === null ? nextFiringAt(schedule, tx.now) : tx.now;
  tx.schedule(kinds.schedule, { id, cron, timeZone, firingAt, lastIssueId, skipped, dueAt });
}

/** The next firing is counted from now, so any that were missed in an outage make only this one. */
export async function scheduleDue(tx: Transaction, timer: ScheduleTimer): Promise<void> {
  const { id } = timer;
  const { config } = await loadCurrent(tx);
  const schedule = lookUp(config.schedules ?? {}, id);
  if (!schedule) return tx.delete(kinds.schedule, id);
  if (!isSetFor(timer, schedule)) return setSchedule(tx, config, id);

  const last = await tx.peek(kinds.issue, timer.lastIssueId);
  if (timer.firingAt === null && last && hasUnfinishedWork(last)) {
    const dueAt = nextFiringAt(timer, tx.now);
    tx.schedule(kinds.schedule, { ...timer, skipped: timer.skipped + 1, dueAt });
    if (timer.skipped > 0) return;
    const message = `Schedule ${id} skips its firings while ${last.identifier} is unfinished`;
    return tx.afterCommit.log("info", message, { schedule: id });
  }
  // Several messages arrive for one firing. Only the one that wins this commit takes an identifier.
  const firingAt = timer.firingAt ?? timer.dueAt ?? tx.now;
  tx.put(kinds.schedule, { ...timer, firingAt, dueAt: tx.now + graceMs(tx.plane) });
  tx.afterCommit.run(() => fire(tx.plane, id, schedule, firingAt));
}

async function fire(plane: Plane, id: string, schedule: Schedule, firingAt: number): Promise<void> {
  const author = { ...system, name: `schedule ${id}` };
  const idempotencyKey = `schedule ${id} ${firingAt}`;
  const { issue } = await createIssue(plane, author, { ...schedule.issue, idempotencyKey });
  await handlerStep(plane, async (tx) => {
    const timer = await tx.get(kinds.schedule, id);
    if (timer?.firingAt !== firingAt) return;
    const dueAt = nextFiringAt(timer, Math.max(tx.now, firingAt));
    const fired = { firingAt: null, lastIssueId: issue.id, skipped: 0, dueAt };
    tx.schedule(kinds.schedule, { ...timer, ...fired });
  });
}
