/** What operators read and change, apart from issues, wakes and runs. */

import * as z from "zod";
import { Config, EnvironmentKind } from "./config.js";
import { Name, open, Reference, Time, UnreadableItems } from "./fields.js";
import { IssueSummary } from "./issue.js";
import { QueueName } from "./messages.js";
import { EditView, PolicySettings } from "./policy.js";
import { RunView } from "./run.js";

export const Role = z.enum(["admin", "operator", "viewer", "runner"]);
export type Role = z.infer<typeof Role>;

export const TokenRequest = z.strictObject({
  name: z.string().trim().min(1).max(100),
  role: Role,
  environment: Name.optional().describe("The one environment that a runner token serves"),
});
export type TokenRequest = z.infer<typeof TokenRequest>;

export const TokenView = z.object({
  id: z.string(),
  name: z.string(),
  role: open(Role),
  environment: z.string().nullable(),
  createdAt: Time,
});
export type TokenView = z.infer<typeof TokenView>;

/** Who the caller is. The role of a run's own token is `run`. */
export const CallerView = z.object({ name: z.string(), role: z.string() });

export const ApplyRequest = z.strictObject({
  config: Config,
  /** The apply is refused unless this is the current revision. Null expects no config yet. */
  ifRevision: z.string().nullish(),
  /** Applies the config even if that strands live or pending runs, or overwrites an edit. */
  force: z.boolean().optional(),
  pulledRevision: z
    .string()
    .max(200)
    .optional()
    .describe("Edits up to this one may be overwritten"),
  dryRun: z.boolean().optional(),
  reindex: z.boolean().optional().describe("Also put every issue and run in its lists again"),
});
export type ApplyRequest = z.infer<typeof ApplyRequest>;

export const ApplyReply = z.object({
  revision: z.string(),
  changed: z.boolean(),
  warnings: z.array(z.string()),
  overwritten: z.array(EditView).optional().describe("The edits that `force` overwrote"),
});
export type ApplyReply = z.infer<typeof ApplyReply>;

/** Before the first `apply`, the revision is null and the config holds only defaults. */
export const ConfigView = z.object({
  revision: z.string().nullable(),
  config: z.record(z.string(), z.unknown()),
  unknownKeys: z.array(z.string()).optional().describe("Stored keys that this version ignores"),
  problem: z
    .string()
    .optional()
    .describe("Why the stored config cannot be read. `config` then holds only defaults"),
  edits: z.array(EditView).optional().describe("The edits that `apply` protects, oldest first"),
});

/** A revision that release 0.1.0 stored has no author or time, and ends the list. */
export const RevisionView = z.object({
  id: z.string(),
  author: z.string().nullable(),
  createdAt: Time.nullable(),
  config: z.record(z.string(), z.unknown()),
});
export type RevisionView = z.infer<typeof RevisionView>;

export const ProjectView = z.object({
  id: z.string(),
  cwd: z.string().nullable(),
  repoUrl: z.string().nullable(),
  trust: z.string(),
  /** The workspace mode, with all defaults applied. */
  defaultMode: z.string(),
  sharedWorkspaceConcurrency: z.string(),
  /** Whether its issues may ask for `isolated_workspace`. */
  canIsolate: z.boolean(),
  baseRef: z.string().nullable(),
  branchTemplate: z.string(),
  services: z.array(z.object({ name: z.string(), command: z.string() })),
  settings: PolicySettings.default({}),
  sharingEffect: z.string().optional().describe("What a run does if the shared folder is in use"),
  paused: z.boolean(),
});
export type ProjectView = z.infer<typeof ProjectView>;

export const AgentView = z.object({
  id: z.string(),
  adapter: z.string(),
  environment: z.string(),
  /** Whether its environment keeps it from the user's files. Such a run never shares a folder. */
  confined: z.boolean().optional(),
  /** The first of `accounts`. */
  account: z.string(),
  accounts: z.array(z.string()).default([]),
  model: z.string().nullable().default(null),
  maxConcurrentRuns: z.number(),
  paused: z.boolean(),
});
export type AgentView = z.infer<typeof AgentView>;

export const SpendView = z.object({
  /** `installation`, `agent:NAME`, `project:NAME` or `account:NAME`. */
  scope: z.string(),
  costUsd: z.number(),
  tokens: z.number(),
  runs: z.number(),
  budget: z
    .object({
      monthlyUsd: z.number().optional(),
      monthlyTokens: z.number().optional(),
      monthlyRuns: z.number().optional(),
    })
    .nullable(),
  state: open(z.enum(["ok", "warning", "blocked"])),
});
export type SpendView = z.infer<typeof SpendView>;

export const AccountState = z.enum(["open", "closed", "probing"]);

export const GateView = z.object({
  state: open(AccountState),
  reopensAt: Time.nullable(),
  /**
   * Null if open, else `provider_quota_exhausted`, `provider_auth_failed` or `provider_refused`.
   */
  reason: z.string().nullable(),
  message: z.string().nullable(),
  probeRunId: z.string().nullable(),
});
export type GateView = z.infer<typeof GateView>;

export const AccountView = z.object({
  id: z.string(),
  ...GateView.shape,
  /** The gates of the models that have met a limit of their own. `default` is the CLI's choice. */
  models: z.array(GateView.extend({ model: z.string() })).default([]),
  /** This month's. While its state is `blocked`, runs pass the account over. */
  spend: SpendView.optional(),
  /** The agents that list it, each with its whole list in order. */
  agents: z.array(z.object({ id: z.string(), accounts: z.array(z.string()) })).default([]),
});
export type AccountView = z.infer<typeof AccountView>;

/** A request with neither field applies to the whole installation. */
export const PauseRequest = z.strictObject({
  agent: Reference.optional(),
  project: Reference.optional(),
});
export type PauseRequest = z.infer<typeof PauseRequest>;

/** The paused scopes, each as `installation`, `agent:NAME` or `project:NAME`. */
export const PausesView = z.object({ paused: z.array(z.string()) });

export const RunnerView = z.object({
  leaseId: z.string(),
  host: z.string(),
  draining: z.boolean(),
  shortage: z
    .string()
    .optional()
    .describe("What its machine has run out of. It is given no work until that passes"),
  since: Time,
});

const EnvironmentView = z.object({
  id: z.string(),
  kind: open(EnvironmentKind),
  maxConcurrentRuns: z.number(),
  runners: z.array(RunnerView),
});

export const AttentionKind = z.enum(["question", "failure", "review", "cancelled", "unassigned"]);
export type AttentionKind = z.infer<typeof AttentionKind>;

/** An issue that will not go on until a person acts. */
export const AttentionView = z.object({
  kind: open(AttentionKind),
  issue: IssueSummary,
  /** The question, the notice, or a summary of the change. */
  text: z.string(),
  command: z.string(),
});
export type AttentionView = z.infer<typeof AttentionView>;

export const ScheduleView = z.object({
  id: z.string(),
  cron: z.string(),
  timeZone: z.string(),
  nextAt: Time.nullable(),
  lastIssueIdentifier: z.string().nullable(),
  /** When that issue was created. */
  lastAt: Time.nullable().default(null),
  /** The last issue's work is unfinished, so as things stand the next firing will be skipped. */
  willSkip: z.boolean(),
  /** How many firings have been skipped since the last issue was created. */
  skipped: z.number(),
});
export type ScheduleView = z.infer<typeof ScheduleView>;

export const StatusQuery = z.strictObject({
  include: z.enum(["titles"]).optional().describe("Also read each run's issue, for its title"),
});
export type StatusQuery = z.infer<typeof StatusQuery>;

export const StatusView = PausesView.extend({
  now: Time,
  /** The UTC month that `spend` covers, as `2026-01`. */
  month: z.string(),
  environments: z.array(EnvironmentView),
  /** Questions first, then failures, changes to review and stalled work. Oldest first in each. */
  attention: z.array(AttentionView).default([]),
  /** More issues need a person than are listed. */
  moreAttention: z.boolean().default(false),
  live: z.array(RunView),
  /** The pending runs, in rank order. If `truncated`, only the front of each wait queue. */
  waiting: z.array(RunView),
  /** The runs that wait for their account to reopen, newest first. */
  parked: z.array(RunView),
  /** Whether there are more live, waiting and parked runs than are listed. */
  truncated: z.boolean(),
  accounts: z.array(AccountView),
  spend: z.array(SpendView),
  /** The one that fires next comes first. */
  schedules: z.array(ScheduleView).default([]),
  unreadable: UnreadableItems,
});
export type StatusView = z.infer<typeof StatusView>;

/** The chain of waits from an issue to its cause, which is the last step. */
export const WhyView = z.object({
  steps: z.array(
    z.object({
      issueIdentifier: z.string().nullable(),
      runId: z.string().nullable(),
      /** A deferral reason, or a state such as `running`, `parked`, `closed` or `unassigned`. */
      reason: z.string(),
      message: z.string(),
      /**
       * The position in the wait queue, from 1. Null if it is in none, or too far back to count.
       */
      placeInLine: z.number().nullable(),
      nextCheckAt: Time.nullable(),
      /** A command that would end the wait. */
      command: z.string().nullable(),
      pod: RunView.shape.pod,
    }),
  ),
});
export type WhyView = z.infer<typeof WhyView>;

export const WorkspaceState = z.enum(["planned", "ready", "removing", "removed"]);

/** An issue's worktree. */
export const WorkspaceView = z.object({
  id: z.string(),
  project: z.string(),
  issueIdentifier: z.string(),
  environment: z.string(),
  volume: z.string(),
  path: z.string(),
  branch: z.string(),
  state: open(WorkspaceState),
  removeAt: Time.nullable(),
  /** Where its HEAD and uncommitted files were saved at removal. */
  savedRef: z.string().nullable(),
  /** Why the last removal did not happen. */
  problem: z.string().nullable(),
});
export type WorkspaceView = z.infer<typeof WorkspaceView>;

export const DeadLetterView = z.object({
  queue: open(QueueName),
  id: z.string(),
  body: z.string(),
  reason: z.string().nullable(),
  sentAt: Time,
});
export type DeadLetterView = z.infer<typeof DeadLetterView>;

export const ErrorReply = z.object({ error: z.object({ code: z.string(), message: z.string() }) });
