import { exponentialBackoff } from "../model/backoff.js";
import { hourMs, minuteMs, secondMs } from "../model/duration.js";

/** Each function takes the number of earlier tries, and returns the delay before the next. */
export const backoffMs = {
  retryMessage: exponentialBackoff(5 * secondMs, hourMs),
  /** A run polls for a folder that is locked outside Wakelock, or a pod, since nothing notifies it. */
  handBack: exponentialBackoff(secondMs, minuteMs),
  gate: exponentialBackoff(5 * minuteMs, hourMs),
  quotaHook: exponentialBackoff(minuteMs, hourMs),
  alert: exponentialBackoff(30 * secondMs, hourMs),
  /** Spreads the deliveries of a failing message over about twenty minutes. */
  redelivery: exponentialBackoff(2 * secondMs, 10 * minuteMs, { factor: 3 }),
  conflict: exponentialBackoff(10, secondMs),
} as const;

/** The delays before the first, second and third retry of a run. There is no fourth. */
export const retryDelaysMs: readonly number[] = [0, 30 * secondMs, 2 * minuteMs];

/** A merge costs no tokens, so it outwaits a longer outage of a remote or a package registry. */
export const mergeRetryDelaysMs = [...retryDelaysMs, 10 * minuteMs, 30 * minuteMs, hourMs];
