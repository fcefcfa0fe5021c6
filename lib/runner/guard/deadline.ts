/** A moment by both clocks. The monotonic one can stand still while the machine sleeps. */
export interface Instant {
  readonly monotonicMs: number;
  readonly wallMs: number;
}

/** `hrtime` counts from the same origin in every process, so the guard can share a deadline. */
export function systemNow(): Instant {
  return { monotonicMs: Number(process.hrtime.bigint()) / 1e6, wallMs: Date.now() };
}

/** The time left by whichever clock gets there first. */
export function msUntil(deadline: Instant, now: Instant): number {
  return Math.min(deadline.monotonicMs - now.monotonicMs, deadline.wallMs - now.wallMs);
}
