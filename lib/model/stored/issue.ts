import * as z from "zod";
import { ReviewVerdict } from "../change.js";
import { Priority } from "../fields.js";
import {
  AuthorType,
  CommentKind,
  IssueStatus,
  Notice,
  WorkspacePreference,
  WorkspaceSettings,
} from "../issue.js";
import { Session } from "../protocol.js";
import { Change, Delivery } from "./change.js";

export const Author = z.object({
  type: AuthorType,
  name: z.string(),
  runId: z.string().nullable(),
});
export type Author = z.infer<typeof Author>;

/** A volume that has an issue's files, and the environment whose runner put them there. */
export const Home = z.object({ environment: z.string(), volume: z.string() });
export type Home = z.infer<typeof Home>;

export const Issue = z.object({
  id: z.string(),
  identifier: z.string(),
  title: z.string(),
  /** The description is a separate item, since every claim rewrites the issue. */
  hasDescription: z.boolean(),
  project: z.string().nullable(),
  assignee: z.string().nullable(),
  status: IssueStatus,
  priority: Priority,
  /** Takes the place of the assignee's own model. */
  model: z.string().optional(),
  parentId: z.string().nullable(),
  blockedBy: z.array(z.string()),
  preference: WorkspacePreference.nullable(),
  /** Under `reuse_existing`, the workspace to use. Otherwise, where the last run worked. */
  workspaceId: z.string().nullable(),
  /** `workspaceId` came from the parent and is unused so far, so a new parent changes it. */
  followsParent: z.boolean().default(false),
  /** Where its assignee last worked in a shared or managed folder. A worktree has its own record. */
  home: Home.optional(),
  settings: WorkspaceSettings.nullable(),
  externalUrl: z.string().nullable(),
  pullRequestUrl: z.string().nullable(),
  notice: Notice.nullable(),
  hold: z.object({ reason: z.string().nullable(), since: z.number() }).nullable(),
  /** The run that holds the issue's lock. */
  live: z
    .object({
      runId: z.string(),
      agent: z.string(),
      /** The folder's id, if the run holds it exclusively. */
      soleFolder: z.string().nullable(),
      /** This becomes the issue's `home` when the run ends. */
      home: Home.optional(),
      /** Somebody has set the status since the claim, so the run's success leaves it alone. */
      statusSet: z.boolean(),
      /** The run has set `done`, which takes effect once its work has passed the project's stages. */
      wantsDone: z.boolean().optional(),
      /** The run has set `blocked`, to ask a person something. */
      asks: z.boolean().optional(),
      /** A reviewer's verdict, which takes effect when its run ends. */
      verdict: ReviewVerdict.optional(),
    })
    .nullable(),
  /** The ids of the pending and the parked runs, by agent. */
  pending: z.record(z.string(), z.string()),
  parked: z.record(z.string(), z.string()),
  change: Change.optional(),
  delivery: Delivery.optional(),
  unsettledChildren: z.number(),
  /** Its open children that have unmerged commits on branches of their own. */
  unmergedChildren: z.number().optional(),
  /** False means that the issue has no children. Older records lack this field. */
  hadChildren: z.boolean().optional(),
  /** The issue has not changed since an import. That keeps it out of its assignee's inbox. */
  dormant: z.boolean().optional(),
  commentCount: z.number(),
  /** The number of runs since a person's last input. The loop guard limits it. */
  unattendedRuns: z.number(),
  /** If an agent made the issue: the issue or task-less run that began that chain. */
  familyId: z.string().nullable(),
  author: Author,
  createdAt: z.number(),
  updatedAt: z.number(),
  closedAt: z.number().nullable(),
});
export type Issue = z.infer<typeof Issue>;

/** The fields that lists of issues are filtered by. It is derived from the issue with its id. */
export const Listing = Issue.pick({
  id: true,
  project: true,
  assignee: true,
  createdAt: true,
}).extend({ stage: z.string() });
export type Listing = z.infer<typeof Listing>;

/** An issue's description. Its id is the issue's. */
export const Description = z.object({ id: z.string(), text: z.string() });

/** Maps an issue's identifier, or a comment's idempotency key, to a record's id. */
export const Alias = z.object({ id: z.string(), target: z.string() });

/** A comment's id is `<issue id>/<number>`. */
export const Comment = z.object({
  id: z.string(),
  /** The id that the API shows. */
  uuid: z.string(),
  issueId: z.string(),
  number: z.number(),
  kind: CommentKind,
  review: z.object({ verdict: ReviewVerdict, head: z.string() }).optional(),
  body: z.string(),
  author: Author,
  createdAt: z.number(),
});
export type Comment = z.infer<typeof Comment>;

/**
 * A reverse link, with the id `<blocker id>/<issue id>`. It is ignored if `blockedBy` disagrees.
 */
export const Dependant = z.object({ id: z.string(), issueId: z.string() });

/** Counts unattended runs on all the issues that have this record's id as their `familyId`. */
export const Family = z.object({ id: z.string(), unattendedRuns: z.number() });

/** What an agent carries from one run on an issue to the next. Its id is `<thread id>:<agent>`. */
export const Memory = z.object({
  id: z.string(),
  session: Session.nullable(),
  /** When `session` was last set or dropped. A run that started earlier cannot replace it. */
  sessionAt: z.number().default(0),
  commentsSeen: z.number(),
});
export type Memory = z.infer<typeof Memory>;
