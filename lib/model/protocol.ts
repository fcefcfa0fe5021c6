/** What a runner and the control plane say to each other. Every call is safe to repeat. */

import * as z from "zod";
import { CommitId, Inspection, MergeCandidate, MergeResult, Verification } from "./change.js";
import { Agent, EnvBinding, Environment, Service, Verify, WorkspaceStrategy } from "./config.js";
import { LongText, Name, open } from "./fields.js";
import { CommentView, IssueView } from "./issue.js";
import { limits } from "./limits.js";
import { StopReason, Usage } from "./run.js";

export const protocolVersion = 1;

/** The share of a lease, from the sending of the last acknowledged sync, that runs may live. */
export const fenceFraction = 0.8;

const Path = z.string().startsWith("/").max(1_000);
const Message = z.string().max(limits.errorMessageCharacters);

/** Drops the keys that a newer version has added. */
export const TolerantEnvironment: z.ZodType<Environment> = z.object(Environment.shape);

/** A run can be claimed again after a hand-back, so a runner always names the claim as well. */
export const ClaimRef = z.object({ runId: z.uuid(), claimId: z.uuid() });
export type ClaimRef = z.infer<typeof ClaimRef>;

/** Read before the first sync, and again whenever a sync names another revision. */
export const RunnerSetup = z.object({
  revision: z.string().nullable(),
  environment: TolerantEnvironment,
  /** The folders that the config names. The runner reports where they really are. */
  paths: z.array(z.string()),
});
export type RunnerSetup = z.infer<typeof RunnerSetup>;

/** What a runner can do beyond protocol 1. A run is offered only to one that has all that it needs. */
export const Capability = z.enum([
  "inspect",
  "verify",
  "review",
  "merge",
  "account_env",
  "pod",
  "acp",
  "silence_timeout",
  "recount",
]);
export type Capability = z.infer<typeof Capability>;

export const SyncRequest = z.object({
  protocol: z.int(),
  environment: Name,
  /** Minted by the runner process. Its first sync creates the lease. */
  leaseId: z.uuid(),
  host: z.string().min(1).max(200),
  /** The environment's `volume`, if it has one, overrides this. */
  volume: z.string().min(1).max(200),
  /** The real path under which managed directories, clones and worktrees go. */
  root: Path,
  /** The real path of each of `RunnerSetup.paths` that differs from it. */
  realPaths: z.record(z.string(), Path),
  capabilities: z.array(z.string().max(50)).max(50).optional(),
  /** A draining runner is offered nothing. */
  draining: z.boolean(),
  /** What the machine has run out of, as a sentence. Until that passes, it is offered nothing. */
  shortage: Message.optional(),
  running: z.array(ClaimRef.extend({ silentForMs: z.number().min(0) })).max(limits.concurrentRuns),
});
export type SyncRequest = z.infer<typeof SyncRequest>;

/** An SQS `ReceiveMessage` call that needs no credentials. Its headers must never be logged. */
export const SignedRequest = z.object({
  url: z.string(),
  headers: z.record(z.string(), z.string()),
  body: z.string(),
});
export type SignedRequest = z.infer<typeof SignedRequest>;

export const SyncReply = z.object({
  /** A revoked lease never comes back: kill its runs, report them, and mint another. */
  revoked: z.boolean(),
  /** The lease lasts at least this long from when the request was sent. */
  leaseMs: z.number(),
  revision: z.string().nullable(),
  /** Every run that is `running` under this lease. Start one that is unknown: a reply was lost. */
  assigned: z.array(ClaimRef.extend({ stop: open(StopReason).nullable() })),
  /** Claimed runs that any runner of the environment may start, most urgent first. */
  offered: z.array(ClaimRef),
  errands: z.array(z.string()),
  takesLogWithResult: z.boolean().optional(),
  /** Where the server has a long poll: its count of notifications before this sync read anything. */
  rings: z.number().nullable(),
  /** On AWS: POST this within five minutes, and sync at once if the answer has a message. */
  notifications: SignedRequest.optional(),
});
export type SyncReply = z.infer<typeof SyncReply>;

export const StartRequest = z.object({
  leaseId: z.uuid(),
  claimId: z.uuid(),
  /** `hashToken` of the run's token. A repeated start sends the same one. */
  tokenHash: z.string().regex(/^[0-9a-f]{64}$/),
});
export type StartRequest = z.infer<typeof StartRequest>;

export const WorkspaceSpec = z.object({
  id: z.string(),
  /**
   * - `shared`: the project's own checkout.
   * - `managed`: a plain directory that the runner makes.
   * - `worktree`: an issue's worktree, kept between runs.
   * - `ephemeral`: for this run only. A worktree if there is a `checkout`, else a directory.
   */
  kind: z.enum(["shared", "managed", "worktree", "ephemeral"]),
  /** The working directory, and the folder that is locked. */
  path: z.string(),
  /** If false, other runs may hold the folder too. */
  exclusive: z.boolean(),
  /** The project's base checkout. With `repoUrl`, the runner clones it if it is missing. */
  checkout: z.object({ path: z.string(), repoUrl: z.string().nullable() }).nullable(),
  /** Of a `worktree`. */
  branch: z.string().nullable(),
  /** The parent issue's branch. It takes the place of `baseRef`, as the start and as the target. */
  parentBranch: z.string().nullable(),
  /** The volume that the worktree was made on, if it is not this one. */
  movedFrom: z.string().nullable(),
  /** Which copy of the base branch merges move. New worktrees start from it, and diffs compare with it. */
  mergesInto: z.enum(["local", "remote"]).optional(),
  strategy: z.object(WorkspaceStrategy.shape),
});
export type WorkspaceSpec = z.infer<typeof WorkspaceSpec>;

export const Session = z.object({
  id: z.string().max(200),
  adapter: z.string().max(20),
  cwd: Path,
  /** The adapter's own running totals, for a CLI that reports usage cumulatively. */
  totals: z.record(z.string().max(40), z.number()),
  /** A person has had the session since `totals` were counted. Their turns must not be charged. */
  needsRecount: z.boolean().optional(),
});
export type Session = z.infer<typeof Session>;

export const RelatedIssue = IssueView.pick({
  identifier: true,
  title: true,
  status: true,
  assignee: true,
});

/** A merge's `workspace` is the issue's worktree, which names the branch and must not be touched. */
export const MergeSpec = z.object({
  /** The commit to merge. If it is null, the branch's tip is taken. */
  head: CommitId.nullable(),
  /** The target as it was last inspected, in case the worktree's record has gone. */
  target: z.string().nullable(),
  /** Only find out whether the target contains one of `candidates`. */
  checkOnly: z.boolean(),
  /** Those that earlier runs recorded. */
  candidates: z.array(MergeCandidate),
  /** The merge commit's message. */
  message: z.string(),
  /** Variables for fetching and pushing the target, which nothing else may get. */
  env: z.record(z.string(), EnvBinding),
});
export type MergeSpec = z.infer<typeof MergeSpec>;

/** All that a runner needs for one run. */
export const RunSpec = ClaimRef.extend({
  agentId: z.string(),
  /** Its `instructions` are `{ text }`, if any. Its `account` and `model` are this run's. */
  agent: z.object({ ...Agent.shape, account: Name.optional() }),
  /** The `env` of the run's account, if that has one. */
  accountEnv: z.record(z.string(), EnvBinding).optional(),
  environment: TolerantEnvironment,
  project: z.string().nullable(),
  services: z.record(z.string(), z.object(Service.shape)),
  /**
   * `mentioned` may only read and comment, and `reviewer` may also give a verdict. `taskless` has no
   * issue. `merge` starts no agent, and `agent` is the one whose surroundings `verify` runs in.
   * `takeover` gives a person the agent's session and surroundings.
   */
  role: z.enum(["assignee", "mentioned", "taskless", "reviewer", "merge", "takeover"]),
  verify: z.object(Verify.shape).optional(),
  merge: MergeSpec.optional(),
  /** The project has `verify`, `review` or `merge`, so work must be committed on the issue's branch. */
  mustCommit: z.boolean().optional(),
  /** The issue's blockers that were closed with commits that Wakelock did not merge. */
  unmergedBlockers: z
    .array(z.object({ identifier: z.string(), branch: z.string(), head: CommitId }))
    .optional(),
  wakeReason: z.string(),
  /** Of all the wakes that merged into the run. */
  wakeReasons: z.array(z.string()),
  /** The wakes' notes, oldest first. */
  notes: z.array(z.string()),
  omittedNotes: z.number(),
  retryOfRunId: z.string().nullable(),
  issue: IssueView.nullable(),
  parent: RelatedIssue.nullish(),
  /** The issue's latest children, oldest first. */
  children: z.object({ listed: z.array(RelatedIssue), hasMore: z.boolean() }).optional(),
  /** The latest comments, oldest first. New ones came since this agent's last success here. */
  comments: z.array(CommentView.extend({ isNew: z.boolean() })),
  omittedComments: z.number(),
  workspace: WorkspaceSpec,
  /** The runs that held the folder when this one took it. */
  concurrentHolders: z.array(
    z.object({
      runId: z.string(),
      agent: z.string(),
      issueId: z.string().nullable(),
      issueIdentifier: z.string().nullable(),
    }),
  ),
  /** The last session of this agent on this issue. Resume it only in the same directory. */
  session: Session.nullable(),
  /** What is left of the tightest budgets. Null where there is none. */
  remainingBudget: z.object({ costUsd: z.number().nullable(), tokens: z.number().nullable() }),
});
export type RunSpec = z.infer<typeof RunSpec>;

/** No spec: another runner has the run, or it was withdrawn. Forget it. */
export const StartReply = z.object({ spec: RunSpec.nullable() });

export const FailureCode = z.enum([
  "process_failed",
  "command_not_found",
  "workspace_validation_failed",
  "provision_failed",
  "finish_command_failed",
  "service_failed",
  "secret_missing",
  "environment_unavailable",
  "permission_denied",
  "budget_exceeded",
  "runner_error",
]);
export type FailureCode = z.infer<typeof FailureCode>;

/**
 * The text of an error that the agent's CLI reported and its adapter does not know, without ids and
 * times. If runs on several issues fail with the same signature, the fault is their account's.
 */
const signature = z.string().max(300).optional();

/** How a run ended. A message gives the cause, and the fix if the runner knows one. */
export const Ending = z.discriminatedUnion("outcome", [
  z.object({ outcome: z.literal("succeeded") }),
  z.object({ outcome: z.literal("failed"), code: FailureCode, message: Message, signature }),
  z.object({ outcome: z.literal("transient"), message: Message, signature }),
  z.object({ outcome: z.literal("turn_limit") }),
  z.object({
    outcome: z.literal("quota"),
    /** In epoch milliseconds. */
    resetAt: z.number().nullable(),
    message: Message,
    /** The limit is on the run's model, and the account may still use others. */
    modelOnly: z.boolean().optional(),
  }),
  z.object({ outcome: z.literal("auth"), message: Message }),
  /** The agent's `timeout` passed, counted from the start. */
  z.object({ outcome: z.literal("timed_out") }),
  /** Ended because a sync said `stop`. */
  z.object({ outcome: z.literal("stopped") }),
  /** Killed by the runner or its guard. Only `fenced` and `crashed` use an attempt. */
  z.object({
    outcome: z.literal("lost"),
    cause: z.enum(["fenced", "crashed", "drained", "slept", "store_unavailable"]),
  }),
  /** The runner's machine ran out of something, such as disk space. It uses no attempt. */
  z.object({ outcome: z.literal("shortage"), message: Message, agentStarted: z.boolean() }),
  /** The folder's operating-system lock was taken, so nothing was started. */
  z.object({ outcome: z.literal("workspace_busy") }),
]);
export type Ending = z.infer<typeof Ending>;

export const RunResult = z.object({
  ending: Ending,
  summary: LongText.optional(),
  usage: Usage.optional(),
  /** Null forgets the stored session. Left out, it stays. */
  session: Session.nullish(),
  /** The worktree exists on this volume. */
  worktreeMade: z.boolean().optional(),
  /** Of a run in a worktree, however it ended. A merge has one only if the branch's tip is news. */
  change: Inspection.optional(),
  /** If it did not pass, the `ending` is still the agent's own, and `finishCommand` has not run. */
  verification: Verification.optional(),
  /** Of a merge, with the ending `succeeded`. */
  merge: MergeResult.optional(),
});
export type RunResult = z.infer<typeof RunResult>;

/** What is known of a run before it ends. `usage` is the run's total so far. */
export const RunProgress = RunResult.pick({ usage: true, session: true });
export type RunProgress = z.infer<typeof RunProgress>;

export const ProgressRequest = RunProgress.extend({ leaseId: z.uuid(), claimId: z.uuid() });
export type ProgressRequest = z.infer<typeof ProgressRequest>;

/** `offset` counts the UTF-8 bytes before `text`. Chunks may overlap, but must leave no gap. */
export const LogChunk = z.object({
  leaseId: z.uuid(),
  offset: z.int().min(0),
  text: z.string().min(1),
});
export type LogChunk = z.infer<typeof LogChunk>;

/** Sent once the run's process tree is empty and the rest of its log is uploaded. */
export const FinishRequest = RunResult.extend({
  leaseId: z.uuid(),
  claimId: z.uuid(),
  /** The log's last chunk, if a sync has said `takesLogWithResult`. */
  log: LogChunk.omit({ leaseId: true }).optional(),
});
export type FinishRequest = z.infer<typeof FinishRequest>;

/** Either way the call is acknowledged, and must not be sent again. */
export const Acknowledgement = z.object({ accepted: z.boolean() });

/** Work for a runner that is not a run. Only one runner gets it, and only for `timeoutMs`. */
export const RunnerTaskSpec = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("quota_hook"),
    timeoutMs: z.number(),
    account: z.string(),
    reason: z.string(),
    /** The model that is limited, unless the whole account is closed. */
    model: z.string().optional(),
    /** The account's `env`. */
    env: z.record(z.string(), EnvBinding).optional(),
    command: z.string(),
    cwd: z.string().nullable(),
  }),
  z.object({
    kind: z.literal("teardown"),
    timeoutMs: z.number(),
    issueIdentifier: z.string(),
    workspace: WorkspaceSpec,
  }),
]);
export type RunnerTaskSpec = z.infer<typeof RunnerTaskSpec>;

/** `attemptId` is minted by the runner for each taking, and repeated in the result. */
export const TakeTaskRequest = z.object({ leaseId: z.uuid(), attemptId: z.uuid() });
export const TakeTaskReply = z.object({ spec: RunnerTaskSpec.nullable() });

export const RunnerTaskResult = z.object({
  attemptId: z.uuid(),
  ok: z.boolean(),
  message: Message.optional(),
  savedRef: z.string().max(500).optional(),
});
export type RunnerTaskResult = z.infer<typeof RunnerTaskResult>;

/** Sent before the target is moved. `folder` is where the target is checked out, if it is. */
export const CandidateRequest = MergeCandidate.extend({
  leaseId: z.uuid(),
  claimId: z.uuid(),
  folder: Path.nullable(),
});
export type CandidateRequest = z.infer<typeof CandidateRequest>;

/**
 * - `recorded`: move the target. The run now has sole use of `folder`.
 * - `busy`: runs are in `folder`, and no more will enter it. Ask again.
 * - `refused`: the merge is not wanted any more, or the lease is gone. Do not move the target.
 */
export const CandidateReply = z.object({ outcome: z.enum(["recorded", "busy", "refused"]) });
export type CandidateReply = z.infer<typeof CandidateReply>;
