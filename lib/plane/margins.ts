/** The margins of all timers. On AWS, where the sweep runs each minute, both are 90 s. */
import { secondMs } from "../model/duration.js";
import type { Plane } from "./plane.js";

/** How far ahead the sweep looks. A schedule fires anywhere within its period. */
export function lookAheadMs(plane: Plane): number {
  return 1.5 * plane.sweepEveryMs;
}

/** How long a hint may be overdue before it counts as lost. */
export function graceMs(plane: Plane): number {
  return Math.max(lookAheadMs(plane), 10 * secondMs);
}
