/** The grace periods of all timers. On AWS, where the sweep runs each minute, they are 90 s. */
import { secondMs } from "../../model/duration.js";
import type { Plane } from "../ports/plane.js";

const longestReminderGraces = 8;

/** How far ahead the sweep looks. A schedule fires anywhere within its period. */
export function lookAheadMs(plane: Plane): number {
  return 1.5 * plane.sweepEveryMs;
}

/**
 * Returns when to send another message for work that was expected at `expectedAt`. The delay grows,
 * since the first message may be in a backlog that more messages would only lengthen.
 */
export function nextReminderAt(plane: Plane, expectedAt: number, now: number): number {
  const grace = graceMs(plane);
  return now + Math.min(Math.max(grace, now - expectedAt), longestReminderGraces * grace);
}

/** How long a message may be overdue before it counts as lost. */
export function graceMs(plane: Plane): number {
  return Math.max(lookAheadMs(plane), 10 * secondMs);
}
