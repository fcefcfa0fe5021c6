import * as z from "zod";
import { ChangeView, ReviewVerdict } from "./change.js";
import { Concurrency, WorkspaceMode } from "./config.js";
import {
  IdempotencyKey,
  LongText,
  open,
  PageQuery,
  Priority,
  Reference,
  Time,
  Title,
} from "./fields.js";
import { limits } from "./limits.js";

export const IssueStatus = z.enum([
  "backlog",
  "todo",
  "in_progress",
  "in_review",
  "blocked",
  "done",
  "cancelled",
]);
export type IssueStatus = z.infer<typeof IssueStatus>;

export const WorkspacePreference = z.enum([
  "inherit",
  "reuse_existing",
  "isolated_workspace",
  "shared_workspace",
]);

export const WorkspaceSettings = z.strictObject({
  mode: WorkspaceMode.optional(),
  sharedWorkspaceConcurrency: Concurrency.optional(),
});

export const Notice = z.object({
  code: z.string(),
  message: z.string(),
  runId: z.string().nullable(),
});
export type Notice = z.infer<typeof Notice>;

export const AuthorType = z.enum(["person", "agent", "system"]);
export const CommentKind = z.enum(["comment", "summary", "notice", "review"]);

export function isClosed(status: string): boolean {
  return status === "done" || status === "cancelled";
}

const WebUrl = z.url({ protocol: /^https?$/ }).max(500);

/** A model's name becomes an argument of the agent's CLI, so it must not look like an option. */
const Model = z
  .string()
  .trim()
  .max(limits.modelCharacters)
  .regex(/^\w[!-~]*$/, "must be a model's name or id, such as opus");

/** Null clears a field, and a field that is left out stays as it is. */
export const IssueUpdate = z.strictObject({
  title: Title.optional(),
  description: LongText.nullish(),
  project: Reference.nullish(),
  assignee: Reference.nullish(),
  status: IssueStatus.optional(),
  priority: Priority.optional(),
  model: Model.nullish().describe("The assignee runs with this model in place of its own"),
  parent: Reference.nullish(),
  blockedBy: z
    .array(Reference)
    .max(limits.blockers, `must name at most ${limits.blockers} issues; group some under a parent`)
    .optional(),
  executionWorkspacePreference: WorkspacePreference.nullish(),
  executionWorkspaceId: Reference.nullish(),
  executionWorkspaceSettings: WorkspaceSettings.nullish(),
  externalUrl: WebUrl.nullish().describe("Where the issue came from, such as a GitHub issue"),
  pullRequestUrl: WebUrl.nullish(),
});
export type IssueUpdate = z.infer<typeof IssueUpdate>;

export const IssueRequest = IssueUpdate.extend({
  title: Title,
  idempotencyKey: IdempotencyKey.optional(),
});
export type IssueRequest = z.infer<typeof IssueRequest>;

export const RetryRequest = z.strictObject({
  fresh: z
    .boolean()
    .optional()
    .describe("Drop the agent's session, so that the run starts a new one"),
  idempotencyKey: IdempotencyKey.optional(),
});
export type RetryRequest = z.infer<typeof RetryRequest>;

export const IssueQuery = PageQuery.extend({
  status: IssueStatus.optional(),
  project: Reference.optional(),
  assignee: Reference.optional(),
  parent: Reference.optional(),
  search: Reference.optional().describe("Words that must all be in the identifier or the title"),
});

const AuthorView = z.object({
  type: open(AuthorType),
  /** The name of the token or the agent. */
  name: z.string(),
  runId: z.string().nullable(),
});

/** An issue in a list, which leaves out the description. */
export const IssueSummary = z.object({
  id: z.string(),
  identifier: z.string(),
  title: z.string(),
  project: z.string().nullable(),
  assignee: z.string().nullable(),
  status: open(IssueStatus),
  priority: open(Priority),
  model: z.string().nullable().default(null),
  parent: z.string().nullable(),
  blockedBy: z.array(z.string()),
  executionWorkspacePreference: open(WorkspacePreference).nullable(),
  executionWorkspaceId: z.string().nullable(),
  executionWorkspaceSettings: z
    .object({
      mode: open(WorkspaceMode).optional(),
      sharedWorkspaceConcurrency: open(Concurrency).optional(),
    })
    .nullable(),
  externalUrl: z.string().nullable(),
  pullRequestUrl: z.string().nullable(),
  notice: Notice.nullable(),
  /** Null until a run has ended in the issue's worktree. */
  change: ChangeView.nullable().default(null),
  /** What Wakelock is doing with the change: an agent is to review it, or it is to be merged. */
  stage: open(z.enum(["review", "merge"]))
    .nullable()
    .default(null),
  /** What the agent said when it set the issue to `blocked`. */
  question: z.string().nullable().default(null),
  hold: z.object({ reason: z.string().nullable(), since: Time }).nullable(),
  liveRunId: z.string().nullable(),
  /** The live run is a person's takeover. */
  isTakenOver: z.boolean().optional(),
  pendingRunIds: z.array(z.string()),
  parkedRunIds: z.array(z.string()),
  unsettledChildren: z.number(),
  commentCount: z.number(),
  author: AuthorView,
  createdAt: Time,
  updatedAt: Time,
});
export type IssueSummary = z.infer<typeof IssueSummary>;

export const IssueView = IssueSummary.extend({
  description: z.string(),
  /** What the caller should know of its own request, such as a status that is put off. */
  advice: z.string().optional(),
});
export type IssueView = z.infer<typeof IssueView>;

/** The fields of an issue that a person edits, as a reply gives them. */
export const EditableFields = z
  .strictObject(IssueView.shape)
  .pick({
    title: true,
    description: true,
    project: true,
    assignee: true,
    status: true,
    priority: true,
    parent: true,
    blockedBy: true,
    executionWorkspacePreference: true,
    executionWorkspaceSettings: true,
  })
  .extend({ model: z.string().nullable() })
  .partial();
export type EditableFields = z.infer<typeof EditableFields>;

export const IssueEdit = IssueUpdate.extend({
  ifUnchanged: EditableFields.optional().describe(
    "Fields as they were last read. The request is refused if it would overwrite a later value",
  ),
});
export type IssueEdit = z.infer<typeof IssueEdit>;

export const CommentRequest = z.strictObject({
  body: LongText.refine((body) => body.trim() !== "", "must not be empty"),
  interrupt: z.boolean().optional(),
  idempotencyKey: IdempotencyKey.optional(),
});
export type CommentRequest = z.infer<typeof CommentRequest>;

export const CommentView = z.object({
  id: z.string(),
  issueId: z.string(),
  /** Comments are numbered from 1 on each issue. As a `cursor`, this lists the later ones. */
  number: z.number(),
  kind: open(CommentKind),
  /** Of a comment of kind `review`. */
  review: z.object({ verdict: open(ReviewVerdict), head: z.string() }).optional(),
  body: z.string(),
  author: AuthorView,
  createdAt: Time,
});
export type CommentView = z.infer<typeof CommentView>;
