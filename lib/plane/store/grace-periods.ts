/** The margins of all timers. On AWS, where the sweep runs each minute, both are 90 s. */
import { secondMs } from "../../model/duration.js";
import type { Plane } from "../ports/plane.js";

const longestReminderGraces = 8;

/** How far ahead the sweep looks. A schedule fires anywhere within its period. */
export function lookAheadMs(plane: Plane): number {
  return 1.5 * plane.sweepEveryMs;
}

/**
 * When to send yet another hint for work that was expected at `expectedAt`. It may be in a backlog
 * rather than lost, and hints at a fixed pace would then feed that backlog. So they slow down.
 */
export function nextReminderAt(plane: Plane, expectedAt: number, now: number): number {
  const grace = graceMs(plane);
  return now + Math.min(Math.max(grace, now - expectedAt), longestReminderGraces * grace);
}

/** How long a hint may be overdue before it counts as lost. */
export function graceMs(plane: Plane): number {
  return Math.max(lookAheadMs(plane), 10 * secondMs);
}
