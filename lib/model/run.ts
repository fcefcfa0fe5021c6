import * as z from "zod";
import { open, PageQuery, Priority, Reference, Time } from "./fields.js";
import { WakeReason } from "./wake.js";

/** A merge is a run without a model. It has this in place of an agent's name, which has no colon. */
export const mergeAgent = "wakelock:merge";

export function isMerge({ agent }: { readonly agent: string }): boolean {
  return agent === mergeAgent;
}

/** A person's takeover of an issue is a run too, with this in place of an agent's name. */
export const takeoverAgent = "wakelock:attach";

export function isTakeover({ agent }: { readonly agent: string }): boolean {
  return agent === takeoverAgent;
}

/** Only an agent's run uses an account, a budget and an agent's slot, and counts as unattended. */
export function isAgentRun(run: { readonly agent: string }): boolean {
  return !isMerge(run) && !isTakeover(run);
}

/** Names the gate of the model that an agent's CLI chooses when it is given none. */
export const cliModel = "default";

export const RunStatus = z.enum([
  "queued",
  "deferred",
  "claimed",
  "running",
  "succeeded",
  "failed",
  "timed_out",
  "cancelled",
  "lost",
  "parked",
]);
export type RunStatus = z.infer<typeof RunStatus>;

/** A pending run waits to be admitted, and holds no locks. */
export function isPending(status: string): boolean {
  return status === "queued" || status === "deferred";
}

/** A live run holds its locks. */
export function isLive(status: string): boolean {
  return status === "claimed" || status === "running";
}

export function isFinal(status: string): boolean {
  return !isPending(status) && !isLive(status);
}

export const DeferralReason = z.enum([
  "paused",
  "issue_tree_hold_active",
  "budget.blocked",
  "issue_dependencies_blocked",
  "provider_capacity",
  "retry_backoff",
  "runner_offline",
  "issue_busy",
  "workspace_busy",
  "agent_at_capacity",
  "environment_at_capacity",
  "runner_outdated",
  "merge_awaits_issue",
  "merge_busy",
  "conflict_busy",
  "pod_unavailable",
]);
export type DeferralReason = z.infer<typeof DeferralReason>;

export const StopReason = z.enum([
  "cancelled_by_operator",
  "issue_assignee_changed",
  "issue_terminal_status",
  "interrupted",
  "taken_over",
  "timeout",
]);
export type StopReason = z.infer<typeof StopReason>;

export const RunError = z.object({
  code: z.string(),
  /** Narrows the code, where there is more to say. */
  reason: z.string().nullable(),
  holderStale: z.boolean(),
  message: z.string(),
});
export type RunError = z.infer<typeof RunError>;

export const Usage = z.object({ costUsd: z.number().min(0), tokens: z.number().min(0) });
export type Usage = z.infer<typeof Usage>;

export const PodView = z.object({
  /** Null while the cluster has made no pod. */
  name: z.string().nullable(),
  namespace: z.string(),
  /** In the cluster's words, why the pod has not started, or why it ended before its run. */
  reason: z.string().nullable(),
});
export type PodView = z.infer<typeof PodView>;

export const RunQuery = PageQuery.extend({
  issue: Reference.optional(),
  agent: Reference.optional(),
  status: RunStatus.optional(),
});

export const RunView = z.object({
  id: z.string(),
  kind: open(z.enum(["agent", "review", "merge", "takeover"])).optional(),
  /** Of a takeover: the name of the person's token, where they are, and whose session they have. */
  takeover: z.object({ person: z.string(), host: z.string(), agent: z.string() }).optional(),
  /** The id of the agent's own session, once the run has one. */
  sessionId: z.string().optional(),
  /** The merge moves nothing, and only looks for an earlier one that landed late. */
  checkOnly: z.boolean().optional(),
  /** The branch that a merge moves, once that is known. */
  mergeTarget: z.string().optional(),
  agent: z.string(),
  issueId: z.string().nullable(),
  issueIdentifier: z.string().nullable(),
  /** Only in the status, with `include=titles`. */
  issueTitle: z.string().optional(),
  project: z.string().nullable(),
  priority: open(Priority),
  status: open(RunStatus),
  wakeReason: open(WakeReason),
  /** How many wakes were merged into the run. */
  wakeCount: z.number(),
  retryOfRunId: z.string().nullable(),
  /** The retry, or the run that resumed this parked one. */
  nextRunId: z.string().nullable(),
  /** The run is parked, and is still to be resumed. */
  awaitsRecovery: z.boolean(),
  /** The run is parked, and its work does not wait for this account to reopen. */
  failsOver: z.boolean().default(false),
  /** The number of retries used so far. */
  attempt: z.number(),
  deferral: z
    .object({
      reason: open(DeferralReason),
      /** The thing waited for, as `kind:name`: `agent:coder`, `folder:host:/src/app`. */
      waitingFor: z.string(),
      /** `waitingFor` in words, which complete "waits for". */
      summary: z.string().optional(),
      holderRunId: z.string().nullable(),
      /** Only in the status: the position in the wait queue, from 1. */
      placeInLine: z.number().optional(),
      executionWorkspaceId: z.string().nullable(),
      since: Time,
      nextCheckAt: Time,
    })
    .nullable(),
  error: RunError.nullable(),
  environment: z.string().nullable(),
  /** Until the run is claimed, the account that it would have taken when it was last checked. */
  account: z.string().nullable(),
  /** The model that it was claimed for. Null if the agent's CLI chooses. */
  model: z.string().nullable().default(null),
  executionWorkspaceId: z.string().nullable(),
  volume: z.string().nullable(),
  /** The folder that the run holds, held or waits for. */
  cwd: z.string().nullable(),
  /** Where the environment has `pod`: the run's pod, or the last one that failed to start. */
  pod: PodView.optional(),
  stopRequested: open(StopReason).nullable(),
  /** The run has been silent for longer than `settings.staleAfter`. */
  stale: z.boolean(),
  usage: Usage,
  /** The start of the summary. On an issue, the whole summary is a comment. */
  summary: z.string().nullable(),
  /** The latest changes of status or of the reason for waiting, oldest first. */
  events: z.array(z.object({ at: Time, status: open(RunStatus), reason: z.string().nullable() })),
  createdAt: Time,
  claimedAt: Time.nullable(),
  startedAt: Time.nullable(),
  finishedAt: Time.nullable(),
});
export type RunView = z.infer<typeof RunView>;

/** Headers of `GET /v1/runs/{id}/log`. */
export const logHeaders = {
  /** The byte offset to ask for next. */
  nextOffset: "wakelock-next-offset",
  /** `true` once the run has ended and this page reaches the end of its log. */
  complete: "wakelock-log-complete",
  /** Is sent if nothing is left of a log that is older than `settings.logRetention`. */
  expired: "wakelock-log-expired",
} as const;
