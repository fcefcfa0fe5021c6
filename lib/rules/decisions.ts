/** What admission can say of a run that may not start. */
import type { DeferralReason, RunError } from "../model/run.js";

/** A wake is skipped, and a run is cancelled. */
export interface Dropped {
  readonly outcome: "drop";
  readonly reason: string;
  readonly message: string;
}

export interface Wait {
  readonly outcome: "wait";
  /** The name of the thing waited for, which is also the name of its wait queue. */
  readonly waitingFor: string;
  /** The wait queues to join. There are none if only time will help. */
  readonly queues: readonly string[];
  /** When the wait will end by itself, if that is known. */
  readonly until: number | null;
  /** Is set only if it differs from the reason of the check that decided. */
  readonly reason?: DeferralReason;
}

export type Deferred = Wait & {
  readonly reason: DeferralReason;
  readonly holderRunId: string | null;
};

/** The config cannot give this run what it needs, and waiting would not help. */
export interface Failed {
  readonly outcome: "fail";
  readonly error: RunError;
}

export type Objection = Dropped | Deferred | Failed;

export function waitIn(queue: string, ...others: string[]): Wait {
  return { outcome: "wait", waitingFor: queue, queues: [queue, ...others], until: null };
}

export function runError(code: string, message: string, reason: string | null = null): RunError {
  return { code, reason, holderStale: false, message };
}

export function misconfigured(reason: string, message: string, holderStale = false): Failed {
  const error = { ...runError("configuration_incomplete", message, reason), holderStale };
  return { outcome: "fail", error };
}
