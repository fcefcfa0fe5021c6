import * as z from "zod";
import { Role } from "../operations.js";

/** The singleton that points to the current config revision. `paused` lists paused scopes. */
export const Installation = z.object({
  id: z.string(),
  revision: z.string().nullable(),
  paused: z.array(z.string()),
  /** Where a config with a webhook was last applied. Its links lead there by default. */
  url: z.string().optional(),
  /** The projects in which Wakelock has merged into a local branch. */
  mergedProjects: z.array(z.string()).optional(),
  /** Is set after the first backfill of the lists: how many passes have ended, and when. */
  backfill: z.object({ passes: z.number(), at: z.number() }).optional(),
});
export type Installation = z.infer<typeof Installation>;

/** An edit of a project's policy. `settings` are those that nothing has changed since. */
const PolicyEdit = z.object({
  revision: z.string(),
  author: z.string(),
  createdAt: z.number(),
  project: z.string(),
  settings: z.array(z.string()),
});
export type PolicyEdit = z.infer<typeof PolicyEdit>;

/** `config` is validated separately, so that an unreadable one can still be replaced. */
export const Revision = z.object({
  id: z.string(),
  config: z.looseObject({ directory: z.string().optional() }),
  parent: z.string().optional(),
  author: z.string().optional(),
  /** Always later than the parent's, whatever the clocks say. */
  createdAt: z.number().optional(),
  /** The edits that are still in effect, oldest first. Each revision inherits its parent's. */
  edits: z.array(PolicyEdit).optional(),
});
export type Revision = z.infer<typeof Revision>;

export const Token = z.object({
  id: z.string(),
  name: z.string(),
  role: Role,
  environment: z.string().nullable(),
  hash: z.string(),
  createdAt: z.number(),
});
export type Token = z.infer<typeof Token>;

/** An agent's timer. Its id is the agent. */
export const Heartbeat = z.object({ id: z.string(), everyMs: z.number(), dueAt: z.number() });

/** A schedule's timer. Its id is the schedule's name. */
export const ScheduleTimer = z.object({
  id: z.string(),
  cron: z.string(),
  timeZone: z.string(),
  /** The firing whose issue is being created. Until that is done, `dueAt` is the time to retry. */
  firingAt: z.number().nullable(),
  lastIssueId: z.string().nullable(),
  /** How many firings have been skipped since that issue was created. */
  skipped: z.number(),
  dueAt: z.number().nullable(),
});
export type ScheduleTimer = z.infer<typeof ScheduleTimer>;

/** A record with no data. Only its existence or its version matters. */
export const Marker = z.object({ id: z.string() });

/** The body that the webhook gets, apart from `id` and `at`. */
export const Alert = z.object({
  event: z.enum([
    "notice",
    "login_failed",
    "runner_offline",
    "budget_warning",
    "question",
    "review_ready",
    "merged",
    "quota_closed",
  ]),
  text: z.string(),
  issueIdentifier: z.string().optional(),
  runId: z.string().optional(),
  account: z.string().optional(),
  /** The one model that the account is out of quota for. */
  model: z.string().optional(),
  /** The account that the refused run's agent can go on with. */
  nextAccount: z.string().optional(),
  environment: z.string().optional(),
});
export type Alert = z.infer<typeof Alert>;

const after = z.string().nullable();

const BackfillWork = z.object({
  kind: z.literal("backfill_lists"),
  list: z.enum(["runs", "issues"]),
  after,
});
export type BackfillWork = z.infer<typeof BackfillWork>;

/** Work that is too large for the commit that causes it, and so is done later in pages. */
export const OutboxWork = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("wake_mentioned"),
    issueId: z.string(),
    agents: z.array(z.string()),
    byPerson: z.boolean(),
  }),
  z.object({ kind: z.literal("wake_dependants"), issueId: z.string(), after }),
  z.object({ kind: z.literal("wake_parked"), account: z.string(), after }),
  z.object({ kind: z.literal("forget_parked"), issueId: z.string(), runId: z.string() }),
  z.object({ kind: z.literal("set_heartbeats"), after }),
  z.object({ kind: z.literal("set_schedules"), after }),
  z.object({ kind: z.literal("send_alert"), alert: Alert, tries: z.number() }),
  BackfillWork,
]);
export type OutboxWork = z.infer<typeof OutboxWork>;

export const OutboxJob = z.object({
  id: z.string(),
  work: OutboxWork,
  createdAt: z.number(),
  dueAt: z.number(),
});
export type OutboxJob = z.infer<typeof OutboxJob>;
