/** The things that runs hold, wait for and use up. */
import * as z from "zod";
import { AccountState, WorkspaceState } from "../operations.js";
import { PodWork } from "../pod-protocol.js";

export const Holder = z.object({
  runId: z.string(),
  agent: z.string(),
  issueId: z.string().nullable(),
  issueIdentifier: z.string().nullable(),
  exclusive: z.boolean(),
  stale: z.boolean(),
});
export type Holder = z.infer<typeof Holder>;

/** A folder's lock, which exists only while it is held. Its id is `<volume>:<path>`. */
export const Folder = z.object({
  id: z.string(),
  holders: z.array(Holder),
  /** The merge that has the folder to itself as soon as its holders have left. */
  reservedBy: z.string().optional(),
});
export type Folder = z.infer<typeof Folder>;

/** A taken slot. Its id is `agent:<name>/<number>` or `environment:<name>/<number>`. */
export const Slot = z.object({
  id: z.string(),
  number: z.number(),
  runId: z.string(),
  /** The volume that the run works on. */
  volume: z.string().optional(),
});
export type Slot = z.infer<typeof Slot>;

/** The timer of a wait queue that is not empty. Its id is the queue's name. */
export const WaitQueueTimer = z.object({ id: z.string(), dueAt: z.number() });

export const Gate = z.object({
  /** The account, or `<account>:<model>` for a limit on one model. Without a record it is open. */
  id: z.string(),
  state: AccountState,
  /** Of an account: the models that have a gate of their own. That is deleted when it opens. */
  models: z.array(z.string()).optional(),
  /**
   * Counts an account's reopenings, its models' included. It tells an old refusal from a new one
   * without comparing clocks.
   */
  generation: z.number(),
  /** How often the gate has closed since it was last fully open. */
  closings: z.number(),
  /** How many of those closings had no credible reset time from the provider. */
  guesses: z.number(),
  reason: z.string().nullable(),
  message: z.string().nullable(),
  probeRunId: z.string().nullable(),
  lastHookAt: z.number().nullable(),
  /** The unknown error that its latest runs failed with, and the issues that they were on. */
  failures: z.object({ signature: z.string(), threadIds: z.array(z.string()) }).optional(),
  /** If closed, when it reopens. If probing, when the probe will have run for long enough. */
  dueAt: z.number().nullable(),
});
export type Gate = z.infer<typeof Gate>;

/** Where a runner's files are. */
export const RunnerVolume = z.object({
  volume: z.string(),
  root: z.string(),
  realPaths: z.record(z.string(), z.string()),
});
export type RunnerVolume = z.infer<typeof RunnerVolume>;

export const Lease = z.object({
  id: z.string(),
  environment: z.string(),
  host: z.string(),
  /** The runner's volume and data directory. */
  site: RunnerVolume,
  draining: z.boolean(),
  /** What the runner's machine has run out of. */
  shortage: z.string().optional(),
  capabilities: z.array(z.string()).optional(),
  /** At its last renewal, its environment had too many runners to notify. */
  isCrowded: z.boolean().optional(),
  /** Of a pod's lease, which serves one piece of work and has a token of its own. */
  pod: z
    .object({
      work: PodWork,
      namespace: z.string(),
      tokenHash: z.string(),
      /** Set at the first sync, after which only the pod that `host` names may use the lease. */
      hasSynced: z.boolean(),
    })
    .optional(),
  /** Of the lease of `wakelock attach`, which serves one run and has a token of its own. */
  takeover: z.object({ runId: z.string(), tokenHash: z.string() }).optional(),
  revoked: z.boolean(),
  createdAt: z.number(),
  /** When the lease expires. Once it is revoked, when to retry ending its runs, or null if done. */
  dueAt: z.number().nullable(),
  expiresAt: z.number().nullable(),
});
export type Lease = z.infer<typeof Lease>;
export type PodLease = Lease & Required<Pick<Lease, "pod">>;

export type TakeoverLease = Lease & Required<Pick<Lease, "takeover">>;

export function isTakeoverLease(lease: Lease | undefined): lease is TakeoverLease {
  return lease?.takeover !== undefined;
}

/** Such a lease is not a runner of its environment. */
export function servesOneRun({ pod, takeover }: Pick<Lease, "pod" | "takeover">): boolean {
  return pod !== undefined || takeover !== undefined;
}

export function isPodLease(lease: Lease | undefined): lease is PodLease {
  return lease?.pod !== undefined;
}

/** An issue's worktree. Its id is `worktree:<project>:<identifier>`. */
export const Worktree = z.object({
  id: z.string(),
  project: z.string(),
  issueIdentifier: z.string(),
  environment: z.string(),
  volume: z.string(),
  path: z.string(),
  checkout: z.string(),
  branch: z.string(),
  parentBranch: z.string().nullable(),
  state: WorkspaceState,
  savedRef: z.string().nullable(),
  problem: z.string().nullable(),
  createdAt: z.number(),
  /** When the worktree is to be removed. */
  dueAt: z.number().nullable(),
});
export type Worktree = z.infer<typeof Worktree>;

/** Work for a runner. Its id is `<kind>:<target>`, so there is one at a time for a target. */
export const RunnerTask = z.object({
  id: z.string(),
  kind: z.enum(["quota_hook", "teardown"]),
  /** The id of the account or the worktree. */
  target: z.string(),
  environment: z.string(),
  volume: z.string().nullable(),
  /** The capabilities that its runner must have. */
  needs: z.array(z.string()).optional(),
  /** Is set while a runner has taken the task. */
  attemptId: z.string().nullable(),
  /** When the task is to be offered, at first or again. Null while it is on offer. */
  dueAt: z.number().nullable(),
});
export type RunnerTask = z.infer<typeof RunnerTask>;
