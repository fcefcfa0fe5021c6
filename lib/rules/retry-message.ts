/** A deferred run has one retry message on the claim queue, hidden until the run's next check. */
import type { Deferral, Run } from "../model/stored/run.js";
import { backoffMs } from "./backoff.js";
import type { Deferred } from "./decisions.js";

const jitter = 0.1;

export interface ClaimDelivery {
  readonly messageId: string;
  /** The id of the message that this one replaces. */
  readonly replaces: string | undefined;
  /** The message has been received so often that it would soon be a dead letter. */
  readonly isNearReceiveLimit: boolean;
  /** This is the second admission within one delivery, which follows joining a wait queue. */
  readonly recheck: boolean;
}

export interface RetryPlan {
  readonly deferral: Deferral;
  /** `hide` this message, `replace` it by a fresh one, or `leave` the run to its retry message. */
  readonly action: "hide" | "replace" | "leave";
}

export interface RetryInputs {
  readonly now: number;
  /** A random number in [0, 1). */
  readonly random: number;
  /** The longest delay that a fresh message can have. */
  readonly maxDelayMs: number;
}

export function planRetry(
  run: Run,
  wait: Deferred,
  delivery: ClaimDelivery,
  inputs: RetryInputs,
): RetryPlan {
  const { reason, waitingFor, holderRunId, until } = wait;
  const before = run.deferral;
  const cause = {
    reason,
    waitingFor,
    holderRunId,
    lines: [...wait.queues],
    since: before?.since ?? inputs.now,
    lostFolder: (before?.lostFolder ?? false) || reason === "workspace_busy",
  };

  const retryMessageId = before?.carrier ?? null;
  const isRetryMessage =
    !delivery.recheck && [null, delivery.messageId, delivery.replaces].includes(retryMessageId);
  const isTimed = until !== null && until > inputs.now;
  const isSooner = before !== null && isTimed && until < before.nextCheckAt;
  if (before && !isRetryMessage && !isSooner)
    return { deferral: { ...before, ...cause }, action: "leave" };

  const checks = before?.checks ?? 0;
  const backoff = backoffMs.retryMessage(checks) * (1 - jitter * inputs.random);
  // Only time can help a run that is in no wait queue, so it need not be checked before then.
  const delayMs = isTimed
    ? Math.min(until - inputs.now, wait.queues.length > 0 ? backoff : Infinity)
    : backoff;
  const timing = {
    nextCheckAt:
      inputs.now +
      Math.ceil(delivery.isNearReceiveLimit ? Math.min(delayMs, inputs.maxDelayMs) : delayMs),
    checks: checks + 1,
    carrier: delivery.messageId,
  };
  return {
    deferral: { ...cause, ...timing },
    action: delivery.isNearReceiveLimit ? "replace" : "hide",
  };
}
