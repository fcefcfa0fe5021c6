import * as z from "zod";
import { Priority } from "../fields.js";
import { WorkspaceSpec } from "../protocol.js";
import { DeferralReason, PodView, RunError, RunStatus, StopReason, Usage } from "../run.js";
import { MergedWakes } from "./wake.js";

/** Where a run works, or will work once it is admitted. */
export const Placement = z.object({
  workspaceId: z.string(),
  kind: WorkspaceSpec.shape.kind,
  volume: z.string(),
  path: z.string(),
  exclusive: z.boolean(),
  /** The base checkout's path. */
  checkout: z.string().nullable(),
  branch: z.string().nullable(),
  parentBranch: z.string().nullable(),
  movedFrom: z.string().nullable(),
  /** The capabilities that its runner must have. */
  needs: z.array(z.string()).optional(),
  /** Of a merge, which locks this target branch and not the folder. */
  targetId: z.string().optional(),
  /** Of a run that waits for this folder: the same one on other volumes, which would do as well. */
  otherFolders: z.array(z.string()).optional(),
});
export type Placement = z.infer<typeof Placement>;

export const Deferral = z.object({
  reason: DeferralReason,
  waitingFor: z.string(),
  holderRunId: z.string().nullable(),
  /** The names of the wait queues that the run is in. */
  lines: z.array(z.string()),
  /** The config revision under which the run last went through every check. */
  revision: z.string().nullish(),
  since: z.number(),
  nextCheckAt: z.number(),
  /** How often the run's retry message has come back, which sets the next delay. */
  checks: z.number(),
  /** The id of the run's retry message. If it is null, the next message to arrive becomes that. */
  carrier: z.string().nullable(),
  /** The run has found its folder busy at least once. */
  lostFolder: z.boolean(),
});
export type Deferral = z.infer<typeof Deferral>;

const Claim = z.object({
  id: z.string(),
  /** The config revision that the run was admitted under, and runs under. */
  revision: z.string(),
  mentioned: z.boolean(),
  /** Of a reviewer's run: the commit that it reviews. */
  reviews: z.string().optional(),
  /** Of a merge: the commit that it pins, and the agent in whose surroundings it verifies. */
  merge: z
    .object({ head: z.string().nullable(), checkOnly: z.boolean(), agent: z.string() })
    .optional(),
  /** Of a merge: the id of the folder in which it is to fast-forward the target. */
  reservedFolder: z.string().optional(),
  /** What a launcher last reported of the run's pod. */
  pod: PodView.optional(),
  agentSlot: z.number(),
  environmentSlot: z.number(),
  at: z.number(),
});
type Claim = z.infer<typeof Claim>;

export const RunStart = z.object({
  leaseId: z.string(),
  tokenHash: z.string(),
  /** The account's `generation` at the start. */
  generation: z.number(),
  /** The issue's `commentCount` at the start. */
  commentsGiven: z.number(),
  at: z.number(),
});
export type RunStart = z.infer<typeof RunStart>;

export const Takeover = z.object({
  /** The name of the token that asked for it. */
  person: z.string(),
  host: z.string(),
  /** The only lease that may start the run. */
  leaseId: z.string(),
  /** The agent whose session and surroundings the person gets, and the account of that session. */
  agent: z.string(),
  account: z.string(),
});
export type Takeover = z.infer<typeof Takeover>;

export const Run = z.object({
  id: z.string(),
  agent: z.string(),
  issueId: z.string().nullable(),
  issueIdentifier: z.string().nullable(),
  project: z.string().nullable(),
  /** For a task-less run that continues others, the first of them. See `threadOf`. */
  firstRunId: z.string().nullable(),
  priority: Priority,
  /** When the run's first wake was accepted, which is its age in a wait queue. */
  requestedAt: z.number(),
  /** The wakes that were merged into the run. */
  demand: MergedWakes,
  status: RunStatus,
  attempt: z.number(),
  /** How many earlier runs in a row met a shortage on their machine after the agent started. */
  shortages: z.number().optional(),
  retryOfRunId: z.string().nullable(),
  nextRunId: z.string().nullable(),
  /** The run is not admitted before `until`. */
  holdOff: z
    .object({
      reason: z.enum(["retry_backoff", "workspace_busy", "pod_unavailable"]),
      until: z.number(),
      count: z.number(),
      /** The pod that did not start. */
      pod: PodView.optional(),
    })
    .nullable(),
  deferral: Deferral.nullable(),
  /** When the run first found that the host with its issue's files had no runner. */
  hostAwaySince: z.number().optional(),
  environment: z.string().nullable(),
  account: z.string().nullable(),
  /** The model that it was claimed for. Without one, the agent's CLI chooses. */
  model: z.string().optional(),
  /** The run's placement, once it has one. */
  place: Placement.nullable(),
  claim: Claim.nullable(),
  takeover: Takeover.optional(),
  sessionId: z.string().optional(),
  start: RunStart.nullable(),
  stop: StopReason.nullable(),
  stale: z.boolean(),
  issuesCreated: z.number(),
  /** The run is parked, and has been neither resumed nor given up. */
  awaitsRecovery: z.boolean(),
  /** The run was parked and woken in one commit, since it need not wait for this account. */
  failsOver: z.boolean().optional(),
  error: RunError.nullable(),
  usage: Usage,
  summary: z.string().nullable(),
  /** The run's latest changes, each as time, status and reason. */
  events: z.array(z.tuple([z.number(), RunStatus, z.string().nullable()])),
  createdAt: z.number(),
  finishedAt: z.number().nullable(),
  dueAt: z.number().nullable(),
  expiresAt: z.number().nullable(),
});
export type Run = z.infer<typeof Run>;

/** A run that holds its locks, or held them when it ended. */
export type ClaimedRun = Run & {
  claim: Claim;
  place: Placement;
  environment: string;
  account: string;
};
export type StartedRun = ClaimedRun & { start: RunStart };

export function wasClaimed(run: Run): run is ClaimedRun {
  return ![run.claim, run.place, run.environment, run.account].includes(null);
}

export function wasStarted(run: Run): run is StartedRun {
  return wasClaimed(run) && run.start !== null;
}

/** The agent whose session the run has. */
export function agentOf({ agent, takeover }: Run): string {
  return takeover?.agent ?? agent;
}

/** The piece of work that a run belongs to: its issue, or its chain of task-less runs. */
export function threadOf(run: Run): string {
  return run.issueId ?? run.firstRunId ?? run.id;
}

/** A chunk's id is `<run id>/<end offset>`. */
export const StoredLogChunk = z.object({
  id: z.string(),
  offset: z.number(),
  text: z.string(),
  expiresAt: z.number(),
});
