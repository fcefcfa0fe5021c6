/** Which message carries a deferred run, and when it comes back. */
import type { Deferral, Run } from "../model/stored/run.js";
import { backoffMs } from "./backoff.js";
import type { Deferred } from "./verdict.js";

const jitter = 0.1;

export interface ClaimDelivery {
  readonly messageId: string;
  /** The message that this one stands in for. */
  readonly replaces: string | undefined;
  /** It has been received so often that it would soon be a dead letter. */
  readonly isNearReceiveLimit: boolean;
  /** This is the check that follows joining a line, not a new visit. */
  readonly recheck: boolean;
}

export interface RetryPlan {
  readonly deferral: Deferral;
  /** `hide` this message, `replace` it by a fresh one, or `leave` the run to its carrier. */
  readonly action: "hide" | "replace" | "leave";
}

export interface Moment {
  readonly now: number;
  /** In [0, 1). */
  readonly random: number;
  /** The longest delay that a fresh message can have. */
  readonly maxDelayMs: number;
}

export function planRetry(
  run: Run,
  wait: Deferred,
  visit: ClaimDelivery,
  moment: Moment,
): RetryPlan {
  const { reason, waitingFor, holderRunId, until } = wait;
  const before = run.deferral;
  const cause = {
    reason,
    waitingFor,
    holderRunId,
    lines: [...wait.lines],
    since: before?.since ?? moment.now,
    lostFolder: (before?.lostFolder ?? false) || reason === "workspace_busy",
  };

  const carrier = before?.carrier ?? null;
  const isCarrier = !visit.recheck && [null, visit.messageId, visit.replaces].includes(carrier);
  const isTimed = until !== null && until > moment.now;
  const isSooner = before !== null && isTimed && until < before.nextCheckAt;
  if (before && !isCarrier && !isSooner)
    return { deferral: { ...before, ...cause }, action: "leave" };

  const checks = before?.checks ?? 0;
  const backoff = backoffMs.carrier(checks) * (1 - jitter * moment.random);
  // A run in no line can be helped by nothing but time, so it need not look before then.
  const delayMs = isTimed
    ? Math.min(until - moment.now, wait.lines.length > 0 ? backoff : Infinity)
    : backoff;
  const timing = {
    nextCheckAt:
      moment.now +
      Math.ceil(visit.isNearReceiveLimit ? Math.min(delayMs, moment.maxDelayMs) : delayMs),
    checks: checks + 1,
    carrier: visit.messageId,
  };
  return {
    deferral: { ...cause, ...timing },
    action: visit.isNearReceiveLimit ? "replace" : "hide",
  };
}
