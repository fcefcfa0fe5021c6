/** The parts of GitHub's replies that are used. Each schema accepts its own output. */
import * as z from "zod";

/** Null for a deleted account. */
const User = z.object({ login: z.string() }).nullable();
export type User = z.infer<typeof User>;

export const RepositoryInfo = z.object({
  full_name: z.string(),
  html_url: z.url(),
  default_branch: z.string(),
});
export type RepositoryInfo = z.infer<typeof RepositoryInfo>;

export const Permission = z.object({ permission: z.string() });

export const Issue = z.object({
  node_id: z.string(),
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  user: User,
  labels: z.array(z.union([z.string(), z.object({ name: z.string().optional() })])),
  pull_request: z.object({}).optional(),
});
export type Issue = z.infer<typeof Issue>;

export const IssueEvent = z.object({
  id: z.number(),
  event: z.string(),
  actor: User,
  created_at: z.string(),
  label: z.object({ name: z.string().nullable() }).optional(),
});
export type IssueEvent = z.infer<typeof IssueEvent>;

const Remark = z.object({
  id: z.number(),
  html_url: z.string(),
  user: User,
  body: z.string().nullish(),
});

export const Comment = Remark.extend({ created_at: z.string() });
export type Comment = z.infer<typeof Comment>;

export const Review = Remark.extend({ state: z.string(), submitted_at: z.string().nullish() });
export type Review = z.infer<typeof Review>;

export const ReviewComment = Comment.extend({
  pull_request_review_id: z.number().nullable(),
  path: z.string(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
  diff_hunk: z.string(),
});
export type ReviewComment = z.infer<typeof ReviewComment>;

export const PullRequest = z.object({
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  body: z.string().nullable(),
  merged_at: z.string().nullable(),
  head: z.object({ sha: z.string() }),
});
export type PullRequest = z.infer<typeof PullRequest>;

/** In characters. GitHub refuses more with 422. */
export const gitHubLimits = { title: 256, body: 65_536 } as const;
