/** The parts of GitHub's replies that are used. Each schema accepts its own output. */
import * as z from "zod";

/** Null for a deleted account. */
const GitHubUser = z.object({ login: z.string() }).nullable();
export type GitHubUser = z.infer<typeof GitHubUser>;

export const RepositoryInfo = z.object({
  full_name: z.string(),
  html_url: z.url(),
  default_branch: z.string(),
});
export type RepositoryInfo = z.infer<typeof RepositoryInfo>;

export const Permission = z.object({ permission: z.string() });

export const GitHubIssue = z.object({
  node_id: z.string(),
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  user: GitHubUser,
  labels: z.array(z.union([z.string(), z.object({ name: z.string().optional() })])),
  pull_request: z.object({}).optional(),
});
export type GitHubIssue = z.infer<typeof GitHubIssue>;

export const IssueEvent = z.object({
  id: z.number(),
  event: z.string(),
  actor: GitHubUser,
  created_at: z.string(),
  label: z.object({ name: z.string().nullable() }).optional(),
});
export type IssueEvent = z.infer<typeof IssueEvent>;

const Post = z.object({
  id: z.number(),
  html_url: z.string(),
  user: GitHubUser,
  body: z.string().nullish(),
});

export const GitHubComment = Post.extend({ created_at: z.string() });
export type GitHubComment = z.infer<typeof GitHubComment>;

export const Review = Post.extend({ state: z.string(), submitted_at: z.string().nullish() });
export type Review = z.infer<typeof Review>;

export const ReviewComment = GitHubComment.extend({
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
  base: z.object({ ref: z.string() }),
  /** False for a conflict. It is null while GitHub works it out, and lists leave it out. */
  mergeable: z.boolean().nullish(),
});
export type PullRequest = z.infer<typeof PullRequest>;

const CheckRun = z.object({
  name: z.string(),
  html_url: z.string().nullable(),
  /** Null until the check has ended. */
  conclusion: z.string().nullable(),
  output: z.object({
    title: z.string().nullable(),
    summary: z.string().nullable(),
    text: z.string().nullable(),
  }),
});
export type CheckRun = z.infer<typeof CheckRun>;
export const CheckRunPage = z.object({ check_runs: z.array(CheckRun) });

const CommitStatus = z.object({
  context: z.string(),
  state: z.string(),
  target_url: z.string().nullable(),
  description: z.string().nullable(),
});
export type CommitStatus = z.infer<typeof CommitStatus>;
export const CombinedStatus = z.object({ statuses: z.array(CommitStatus) });

/** In characters. GitHub refuses more with 422. */
export const gitHubLimits = { title: 256, body: 65_536 } as const;
