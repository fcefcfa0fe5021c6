import * as z from "zod";
import {
  AuthorType,
  CommentKind,
  IssueStatus,
  Notice,
  Priority,
  WorkspacePreference,
  WorkspaceSettings,
} from "../issue.js";
import { Session } from "../protocol.js";

export const Author = z.object({
  type: AuthorType,
  name: z.string(),
  runId: z.string().nullable(),
});
export type Author = z.infer<typeof Author>;

export const Issue = z.object({
  id: z.string(),
  identifier: z.string(),
  title: z.string(),
  /** The description is an item of its own, since locks rewrite this one. */
  hasDescription: z.boolean(),
  project: z.string().nullable(),
  assignee: z.string().nullable(),
  status: IssueStatus,
  priority: Priority,
  parentId: z.string().nullable(),
  blockedBy: z.array(z.string()),
  preference: WorkspacePreference.nullable(),
  /** Binding under `reuse_existing`. Otherwise, only where its last run worked. */
  workspaceId: z.string().nullable(),
  /** `workspaceId` is its parent's and no run has used it yet, so a new parent changes it. */
  followsParent: z.boolean().default(false),
  settings: WorkspaceSettings.nullable(),
  externalUrl: z.string().nullable(),
  pullRequestUrl: z.string().nullable(),
  notice: Notice.nullable(),
  hold: z.object({ reason: z.string().nullable(), since: z.number() }).nullable(),
  /** The issue's lock. */
  live: z
    .object({
      runId: z.string(),
      agent: z.string(),
      /** The folder's id, if the run holds it exclusively. */
      soleFolder: z.string().nullable(),
      /** Somebody has set the status since the claim, so the run's success leaves it alone. */
      statusSet: z.boolean(),
    })
    .nullable(),
  /** Run ids by agent. */
  pending: z.record(z.string(), z.string()),
  parked: z.record(z.string(), z.string()),
  unsettledChildren: z.number(),
  /** If this is false, the issue has no children. Issues stored by format 1's first release lack it. */
  hadChildren: z.boolean().optional(),
  commentCount: z.number(),
  /** Runs since a person's last input. */
  unattendedRuns: z.number(),
  /** For an issue that an agent made: the thread that the chain of making began in. */
  familyId: z.string().nullable(),
  author: Author,
  createdAt: z.number(),
  updatedAt: z.number(),
  closedAt: z.number().nullable(),
});
export type Issue = z.infer<typeof Issue>;

/** What lists of issues are filtered by. It follows from its issue, and has the same id. */
export const Listing = Issue.pick({
  id: true,
  project: true,
  assignee: true,
  createdAt: true,
}).extend({ stage: z.string() });
export type Listing = z.infer<typeof Listing>;

/** An issue's description. Its id is the issue's. */
export const Description = z.object({ id: z.string(), text: z.string() });

/** Another name for something: an issue's identifier, or a comment's idempotency key. */
export const Alias = z.object({ id: z.string(), target: z.string() });

/** Its id is `<issue id>/<number>`. */
export const Comment = z.object({
  id: z.string(),
  /** The id that the API shows. */
  uuid: z.string(),
  issueId: z.string(),
  number: z.number(),
  kind: CommentKind,
  body: z.string(),
  author: Author,
  createdAt: z.number(),
});
export type Comment = z.infer<typeof Comment>;

/** Its id is `<blocker id>/<issue id>`. It may outlast the blocking, so the issue decides. */
export const Dependant = z.object({ id: z.string(), issueId: z.string() });

/** Unattended runs on all the issues that agents made from one. Its id is their `familyId`. */
export const Family = z.object({ id: z.string(), unattendedRuns: z.number() });

/** What an agent carries from one run on an issue to the next. Its id is `<thread id>:<agent>`. */
export const Memory = z.object({
  id: z.string(),
  session: Session.nullable(),
  /** When `session` was last set or dropped. A report of a run that started before then is stale. */
  sessionAt: z.number().default(0),
  commentsSeen: z.number(),
});
export type Memory = z.infer<typeof Memory>;
