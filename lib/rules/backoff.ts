import { hourMs, minuteMs, secondMs } from "../model/duration.js";

function doubling(firstMs: number, mostMs: number): (count: number) => number {
  return (count) => Math.min(firstMs * 2 ** count, mostMs);
}

/** Each takes the number of earlier tries. */
export const backoffMs = {
  carrier: doubling(5 * secondMs, hourMs),
  /** No hand-off follows a folder lock that only the operating system knows of. */
  handBack: doubling(secondMs, minuteMs),
  gate: doubling(5 * minuteMs, hourMs),
  quotaHook: doubling(minuteMs, hourMs),
  alert: doubling(30 * secondMs, hourMs),
  /** Spreads the deliveries of a failing message over about twenty minutes. */
  redelivery: (count: number) => Math.min(2 * secondMs * 3 ** count, 10 * minuteMs),
  conflict: doubling(10, secondMs),
} as const;

/** Before the first, second and third retry of a run. There is no fourth. */
export const retryDelaysMs: readonly number[] = [0, 30 * secondMs, 2 * minuteMs];
