/** The public HTTP calls. The routes, the client and the OpenAPI document all come from here. */

import * as z from "zod";
import * as archive from "./archive.js";
import * as change from "./change.js";
import { Changed, PageQuery, page, Replayed } from "./fields.js";
import * as issue from "./issue.js";
import { QueueName } from "./messages.js";
import * as operations from "./operations.js";
import * as policy from "./policy.js";
import { RunQuery, RunView } from "./run.js";
import { TakeoverRequest, WorkplaceView } from "./takeover.js";
import { WakeReports, WakeRequest, WakeView } from "./wake.js";

/** A token's role, or the run, pod or takeover that a token is for, which is restricted further. */
type Audience = operations.Role | "run" | "pod" | "takeover";

export interface Endpoint {
  readonly summary: string;
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Says when a POST may be sent twice. Other methods always may, as HTTP defines them. */
  readonly idempotent?: "always" | "withKey";
  /** It has at most one `{parameter}`. */
  readonly path: string;
  readonly roles: readonly Audience[];
  /** The query of a GET, else the body. */
  readonly input: z.ZodType;
  readonly reply: z.ZodType;
  readonly status?: 201 | 202;
}

/** Whether a request that may have taken effect can be sent again. */
export function isSafeToRetry({ method, idempotent }: Endpoint, input: object): boolean {
  if (idempotent === "withKey") return "idempotencyKey" in input && Boolean(input.idempotencyKey);
  return idempotent === "always" || method !== "POST";
}

const admins = ["admin"] as const;
const operators = [...admins, "operator"] as const;
const readers = [...operators, "viewer"] as const;

export const Nothing = z.strictObject({});

export const endpoints = {
  createIssue: {
    summary: "Create an issue, and wake its assignee",
    method: "POST",
    idempotent: "withKey",
    path: "/v1/issues",
    roles: [...operators, "run"],
    input: issue.IssueRequest,
    reply: issue.IssueView.extend({ wakes: WakeReports, replayed: Replayed }),
    status: 201,
  },
  listIssues: {
    summary: "List issues, newest first",
    method: "GET",
    path: "/v1/issues",
    roles: [...readers, "run"],
    input: issue.IssueQuery,
    reply: page(issue.IssueSummary),
  },
  getIssue: {
    summary: "Read an issue, by UUID or identifier",
    method: "GET",
    path: "/v1/issues/{issue}",
    roles: [...readers, "run"],
    input: Nothing,
    reply: issue.IssueView,
  },
  updateIssue: {
    summary: "Change an issue",
    method: "PATCH",
    path: "/v1/issues/{issue}",
    roles: [...operators, "run"],
    input: issue.IssueEdit,
    reply: issue.IssueView.extend({ wakes: WakeReports, changed: Changed }),
  },
  retryIssue: {
    summary: "Clear an issue's notice, and wake the agent that failed or else the assignee",
    method: "POST",
    idempotent: "withKey",
    path: "/v1/issues/{issue}/retry",
    roles: operators,
    input: issue.RetryRequest,
    reply: WakeView.extend({ wakes: WakeReports, replayed: Replayed }),
    status: 202,
  },
  holdIssue: {
    summary: "Keep an issue and its descendants from starting",
    method: "PUT",
    path: "/v1/issues/{issue}/hold",
    roles: operators,
    input: z.strictObject({ reason: z.string().max(200).optional() }),
    reply: issue.IssueView.extend({ changed: Changed }),
  },
  releaseIssue: {
    summary: "Lift a hold",
    method: "DELETE",
    path: "/v1/issues/{issue}/hold",
    roles: operators,
    input: Nothing,
    reply: issue.IssueView.extend({ changed: Changed }),
  },
  explainIssue: {
    summary: "Follow an issue's waits to their cause",
    method: "GET",
    path: "/v1/issues/{issue}/why",
    roles: readers,
    input: Nothing,
    reply: operations.WhyView,
  },
  getChange: {
    summary: "Read an issue's change, with its files, commits and verification",
    method: "GET",
    path: "/v1/issues/{issue}/change",
    roles: [...readers, "run"],
    input: Nothing,
    reply: change.ChangeDetailView,
  },
  createReview: {
    summary: "Approve an issue's change, or request changes to it",
    method: "POST",
    idempotent: "withKey",
    path: "/v1/issues/{issue}/reviews",
    roles: [...operators, "run"],
    input: change.ReviewRequest,
    reply: issue.CommentView.extend({ issue: issue.IssueSummary, replayed: Replayed }),
    status: 201,
  },
  mergeIssue: {
    summary: "Queue an issue's change to be merged into its target branch",
    method: "POST",
    idempotent: "always",
    path: "/v1/issues/{issue}/merge",
    roles: operators,
    input: change.MergeRequest,
    reply: issue.IssueView.extend({ changed: Changed }),
    status: 202,
  },
  createFeedback: {
    summary: "Send a failed check or a conflict that was found elsewhere to the assignee",
    method: "POST",
    idempotent: "always",
    path: "/v1/issues/{issue}/feedback",
    roles: operators,
    input: change.FeedbackRequest,
    reply: issue.IssueView.extend({ changed: Changed }),
    status: 202,
  },
  getWorkplace: {
    summary: "Say where an issue's folder is, for a takeover",
    method: "GET",
    path: "/v1/issues/{issue}/workplace",
    roles: readers,
    input: Nothing,
    reply: WorkplaceView,
  },
  createTakeover: {
    summary: "Queue a person's takeover of an issue, which lasts as long as its lease is renewed",
    method: "POST",
    idempotent: "always",
    path: "/v1/issues/{issue}/takeover",
    roles: operators,
    input: TakeoverRequest,
    reply: RunView,
    status: 202,
  },
  createComment: {
    summary: "Comment, and wake the assignee and each @agent",
    method: "POST",
    idempotent: "withKey",
    path: "/v1/issues/{issue}/comments",
    roles: [...operators, "run"],
    input: issue.CommentRequest,
    reply: issue.CommentView.extend({
      wakes: WakeReports,
      replayed: Replayed,
      interruptedRunId: z.string().nullish().describe("With `interrupt`: null if no run was live"),
    }),
    status: 201,
  },
  listComments: {
    summary: "List comments, oldest first",
    method: "GET",
    path: "/v1/issues/{issue}/comments",
    roles: [...readers, "run"],
    input: PageQuery,
    reply: page(issue.CommentView),
  },
  createWake: {
    summary: "Wake an agent",
    method: "POST",
    idempotent: "withKey",
    path: "/v1/wakes",
    roles: operators,
    input: WakeRequest,
    reply: WakeView.extend({ replayed: Replayed }),
    status: 202,
  },
  getWake: {
    summary: "Read a wake's outcome",
    method: "GET",
    path: "/v1/wakes/{id}",
    roles: readers,
    input: Nothing,
    reply: WakeView,
  },
  listRuns: {
    summary: "List runs, newest first",
    method: "GET",
    path: "/v1/runs",
    roles: readers,
    input: RunQuery,
    reply: page(RunView),
  },
  getRun: {
    summary: "Read a run",
    method: "GET",
    path: "/v1/runs/{id}",
    roles: [...readers, "run"],
    input: Nothing,
    reply: RunView,
  },
  cancelRun: {
    summary: "Cancel a run. A live one keeps its locks until its processes are gone",
    method: "POST",
    idempotent: "always",
    path: "/v1/runs/{id}/cancel",
    roles: operators,
    input: Nothing,
    reply: RunView.extend({ changed: Changed }),
  },
  getStatus: {
    summary: "Runners, live and waiting runs, gates and spend",
    method: "GET",
    path: "/v1/status",
    roles: readers,
    input: operations.StatusQuery,
    reply: operations.StatusView,
  },
  listAgents: {
    summary: "List agents",
    method: "GET",
    path: "/v1/agents",
    roles: readers,
    input: Nothing,
    reply: page(operations.AgentView),
  },
  listProjects: {
    summary: "List projects, with their effective policy",
    method: "GET",
    path: "/v1/projects",
    roles: readers,
    input: Nothing,
    reply: page(operations.ProjectView),
  },
  getPolicy: {
    summary: "Read a project's policy, with what each choice would do",
    method: "GET",
    path: "/v1/projects/{id}/policy",
    roles: readers,
    input: Nothing,
    reply: policy.PolicyView,
  },
  updatePolicy: {
    summary: "Edit a project's policy",
    method: "PATCH",
    path: "/v1/projects/{id}/policy",
    roles: admins,
    input: policy.PolicyRequest,
    reply: policy.PolicyReply,
  },
  pause: {
    summary: "Keep new runs from starting",
    method: "POST",
    idempotent: "always",
    path: "/v1/pause",
    roles: operators,
    input: operations.PauseRequest,
    reply: operations.PausesView.extend({ changed: Changed }),
  },
  resume: {
    summary: "Lift a pause",
    method: "POST",
    idempotent: "always",
    path: "/v1/resume",
    roles: operators,
    input: operations.PauseRequest,
    reply: operations.PausesView.extend({ changed: Changed }),
  },
  listAccounts: {
    summary: "List accounts, with their gates, spend and agents",
    method: "GET",
    path: "/v1/accounts",
    roles: readers,
    input: Nothing,
    reply: page(operations.AccountView),
  },
  getAccount: {
    summary: "Read an account",
    method: "GET",
    path: "/v1/accounts/{id}",
    roles: readers,
    input: Nothing,
    reply: operations.AccountView,
  },
  reopenAccount: {
    summary: "Reopen an account's closed gates. One probe run goes first",
    method: "POST",
    idempotent: "always",
    path: "/v1/accounts/{id}/reopen",
    roles: operators,
    input: Nothing,
    reply: operations.AccountView.extend({ changed: Changed }),
  },
  listWorkspaces: {
    summary: "List worktrees, newest first",
    method: "GET",
    path: "/v1/workspaces",
    roles: readers,
    input: PageQuery,
    reply: page(operations.WorkspaceView),
  },
  pruneWorkspace: {
    summary: "Remove a worktree whose issues are all closed, saving its work first",
    method: "POST",
    idempotent: "always",
    path: "/v1/workspaces/{id}/prune",
    roles: operators,
    input: Nothing,
    reply: operations.WorkspaceView.extend({ changed: Changed }),
    status: 202,
  },
  listDeadLetters: {
    summary: "List dead letters",
    method: "GET",
    path: "/v1/dead-letters",
    roles: operators,
    input: Nothing,
    reply: page(operations.DeadLetterView),
  },
  redriveDeadLetters: {
    summary: "Send dead letters back to their queues",
    method: "POST",
    path: "/v1/dead-letters/redrive",
    roles: operators,
    input: z.strictObject({ queue: QueueName.optional() }),
    reply: z.object({ moved: z.number() }),
  },
  getConfig: {
    summary: "Read the config",
    method: "GET",
    path: "/v1/config",
    roles: admins,
    input: Nothing,
    reply: operations.ConfigView,
  },
  applyConfig: {
    summary: "Replace the config",
    method: "PUT",
    path: "/v1/config",
    roles: admins,
    input: operations.ApplyRequest,
    reply: operations.ApplyReply,
  },
  listRevisions: {
    summary: "List the config's revisions, newest first",
    method: "GET",
    path: "/v1/config/revisions",
    roles: admins,
    input: PageQuery,
    reply: page(operations.RevisionView),
  },
  exportRecords: {
    summary: "Read a page of the issues, comments, finished runs, logs and spend",
    method: "GET",
    path: "/v1/export",
    roles: admins,
    input: archive.ExportQuery,
    reply: page(archive.ArchiveEntry),
  },
  importRecords: {
    summary: "Add exported records, and leave alone those that are here already",
    method: "POST",
    idempotent: "always",
    path: "/v1/import",
    roles: admins,
    input: archive.ImportRequest,
    reply: archive.ImportReply,
  },
  createToken: {
    summary: "Create a token. Only this reply shows it",
    method: "POST",
    path: "/v1/tokens",
    roles: admins,
    input: operations.TokenRequest,
    reply: operations.TokenView.extend({ token: z.string() }),
    status: 201,
  },
  listTokens: {
    summary: "List tokens",
    method: "GET",
    path: "/v1/tokens",
    roles: admins,
    input: PageQuery,
    reply: page(operations.TokenView),
  },
  revokeToken: {
    summary: "Revoke a token",
    method: "DELETE",
    path: "/v1/tokens/{id}",
    roles: admins,
    input: Nothing,
    reply: operations.TokenView,
  },
  getCaller: {
    summary: "Say whose token this is",
    method: "GET",
    path: "/v1/caller",
    roles: [...readers, "runner", "run"],
    input: Nothing,
    reply: operations.CallerView,
  },
} as const satisfies Record<string, Endpoint>;

/** This endpoint is separate because its reply is plain text, with `logHeaders`. */
export const logEndpoint = {
  summary: "Read a page of a run's log, from a byte offset",
  method: "GET",
  path: "/v1/runs/{id}/log",
  roles: [...readers, "run"],
  input: z.strictObject({
    offset: z.coerce.number<number>().int().min(0).default(0),
    // The longest character has four bytes.
    maxBytes: z.coerce.number<number>().int().min(4).optional(),
  }),
  reply: z.string(),
} as const satisfies Endpoint;

export const diffEndpoint = {
  summary: "Read an issue's diff from the merge base, as plain text",
  method: "GET",
  path: "/v1/issues/{issue}/diff",
  roles: [...readers, "run"],
  input: change.DiffQuery,
  reply: z.string(),
} as const satisfies Endpoint;
