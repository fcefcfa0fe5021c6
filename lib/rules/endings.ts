/** What becomes of a run that has ended, and of its work. */
import type { Ending } from "../model/protocol.js";
import { isMerge, type RunError, type StopReason } from "../model/run.js";
import type { Run } from "../model/stored/run.js";
import { backoffMs, mergeRetryDelaysMs, retryDelaysMs } from "./backoff.js";
import { runError } from "./decisions.js";

/** A run's final status and error, and what happens `next` to its work. */
interface Ended<Next, Status, Error = RunError> {
  readonly next: Next;
  readonly status: Status;
  readonly error: Error;
}

interface Retry extends Ended<"retry", "failed" | "lost"> {
  readonly attempt: number;
  readonly delayMs: number;
  readonly shortages?: number;
}

export type Conclusion =
  | Ended<"review", "succeeded", null>
  | Ended<"nothing", "cancelled">
  | Ended<"block", "failed" | "lost" | "timed_out">
  | (Ended<"park", "parked"> & { readonly resetAt: number | null; readonly modelOnly?: boolean })
  | Retry;

/** The runner's endings, and the control plane's own for a run whose lease was revoked. */
export type AnyEnding = Ending | { readonly outcome: "lost"; readonly cause: "revoked" };

const lossMessages = {
  revoked: "Its runner's lease ended.",
  fenced: "Its runner could not reach the control plane, and so stopped it.",
  crashed: "Its runner died.",
  drained: "Its runner was shut down.",
  slept: "Its runner's machine went to sleep.",
  store_unavailable: "The control plane could not use its store, so its runner stopped it.",
} as const;

const cancellations: Record<Exclude<StopReason, "timeout"> | "merged", string> = {
  cancelled_by_operator: "An operator cancelled it.",
  interrupted: "A comment interrupted it.",
  taken_over: "A person took over its issue.",
  issue_assignee_changed: "Its issue is not assigned to its agent.",
  issue_terminal_status: "Its issue was closed.",
  merged: "It was merged into an earlier run that had not started.",
};

/** Whether the run was lost for a reason that says nothing about it, and so uses no attempt. */
export function isFreeLoss(ending: AnyEnding): boolean {
  return (
    ending.outcome === "lost" && ["drained", "slept", "store_unavailable"].includes(ending.cause)
  );
}

export function cancellation(reason: keyof typeof cancellations): RunError {
  return runError(reason, cancellations[reason]);
}

/** After this many shortages in a row, the run itself is taken to be their cause. */
const maxShortages = 10;

/** The conclusion for a run whose agent never started. The run goes back to waiting. */
export interface HandBack {
  readonly next: "wait";
  readonly reason: "workspace_busy" | "runner_offline";
}

export function conclude(run: Run, ending: AnyEnding): Conclusion | HandBack {
  // Work that was finished before the stop arrived stays finished.
  if (ending.outcome === "succeeded") return { next: "review", status: "succeeded", error: null };
  if (run.stop !== null) return stopped(run.stop);

  switch (ending.outcome) {
    case "workspace_busy":
      return { next: "wait", reason: "workspace_busy" };
    case "shortage":
      if (!ending.agentStarted) return { next: "wait", reason: "runner_offline" };
      return afterShortage(run, ending.message);
    case "timed_out":
      return stopped("timeout");
    case "stopped":
      return stopped("cancelled_by_operator");
    case "quota": {
      const error = runError("provider_quota_exhausted", ending.message);
      const { resetAt, modelOnly } = ending;
      return { next: "park", status: "parked", error, resetAt, modelOnly };
    }
    case "auth": {
      const error = runError("provider_auth_failed", ending.message);
      return { next: "park", status: "parked", error, resetAt: null };
    }
    case "lost": {
      const ofPod = run.claim?.pod?.reason;
      const message = ofPod ? `Its pod ended. ${ofPod}` : lossMessages[ending.cause];
      const error = runError("process_lost", message, ending.cause);
      if (!isFreeLoss(ending)) return retried(run, "lost", error);
      return { next: "retry", status: "lost", error, attempt: run.attempt, delayMs: 0 };
    }
    case "transient":
      return retried(run, "failed", runError("transient_error", ending.message));
    case "turn_limit":
      return retried(run, "failed", runError("turn_limit", "It reached the agent's maxTurns."));
    case "failed": {
      const { code, message } = ending;
      const error =
        code === "secret_missing"
          ? runError("configuration_incomplete", message, code)
          : runError(code, message);
      return { next: "block", status: "failed", error };
    }
  }
}

function afterShortage({ attempt, shortages = 0 }: Run, message: string): Conclusion {
  const error = runError("process_lost", message, "shortage");
  if (shortages + 1 < maxShortages) {
    const delayMs = backoffMs.handBack(shortages);
    return { next: "retry", status: "lost", error, attempt, delayMs, shortages: shortages + 1 };
  }
  const cause = `That happened during ${maxShortages} of its runs in a row, so the work needs more than the machine has.`;
  return { next: "block", status: "lost", error: { ...error, message: `${message} ${cause}` } };
}

function stopped(reason: StopReason): Conclusion {
  if (reason !== "timeout") {
    return { next: "nothing", status: "cancelled", error: cancellation(reason) };
  }
  const message = "It reached the agent's timeout. Raise it, or split the issue.";
  return { next: "block", status: "timed_out", error: runError("timeout", message) };
}

function retried(run: Run, status: "failed" | "lost", error: RunError): Conclusion {
  const delaysMs = isMerge(run) ? mergeRetryDelaysMs : retryDelaysMs;
  const delayMs = delaysMs[run.attempt];
  if (delayMs !== undefined) {
    return { next: "retry", status, error, attempt: run.attempt + 1, delayMs };
  }
  const message = `${error.message} All ${delaysMs.length} retries are used up.`;
  return { next: "block", status, error: { ...error, message } };
}
