/** What admission can say of a run. */
import type { DeferralReason, RunError } from "../model/run.js";
import type { Placement } from "../model/stored/run.js";

export type DropReason =
  | "agent_not_found"
  | "issue_not_found"
  | "issue_terminal_status"
  | "issue_assignee_changed"
  | "issue_in_backlog"
  | "unattended_limit"
  | "heartbeat.worktree_execution_cutoff";

/** A wake is skipped, and a run is cancelled. */
export interface Dropped {
  readonly verdict: "dropped";
  readonly reason: DropReason;
}

export interface Deferred {
  readonly verdict: "deferred";
  readonly reason: DeferralReason;
  readonly waitingFor: string;
  /** The lines to stand in. None, if only time will help. */
  readonly lines: readonly string[];
  readonly holderRunId: string | null;
  /** When the wait will end by itself, if that is known. */
  readonly until: number | null;
}

/** The config cannot give this run what it needs, and waiting would not help. */
export interface Failed {
  readonly verdict: "failed";
  readonly error: RunError;
}

export interface Admitted {
  readonly verdict: "admitted";
  readonly place: Placement;
  /** The slot numbers that it may take, none of which is taken. Neither list is empty. */
  readonly agentSlots: readonly number[];
  readonly environmentSlots: readonly number[];
}

export type Verdict = Dropped | Deferred | Failed | Admitted;

export function dropped(reason: DropReason): Dropped {
  return { verdict: "dropped", reason };
}

export function deferred(
  reason: DeferralReason,
  waitingFor: string,
  rest: Partial<Pick<Deferred, "lines" | "holderRunId" | "until">> = {},
): Deferred {
  const defaults = { lines: [waitingFor], holderRunId: null, until: null };
  return { verdict: "deferred", reason, waitingFor, ...defaults, ...rest };
}

export function runError(code: string, message: string, reason: string | null = null): RunError {
  return { code, reason, holderStale: false, message };
}

export function misconfigured(reason: string, message: string, holderStale = false): Failed {
  const error = { ...runError("configuration_incomplete", message, reason), holderStale };
  return { verdict: "failed", error };
}
