/** An issue's change: the commits on its branch, and their way through verify, review and merge. */
import * as z from "zod";
import { IdempotencyKey, LongText, open, Time } from "./fields.js";
import { limits } from "./limits.js";

export const CommitId = z
  .string()
  .regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, "must be a whole commit id");

/** How many candidates one merge run builds, if others keep moving the target. */
export const mergeTries = 3;

const Count = z.int().min(0);
const RefName = z.string().max(500);
const FilePath = z.string().max(limits.pathCharacters);

export const WorktreeState = z.enum(["on_branch", "off_branch", "rebasing", "merging"]);

/** An issue's branch, measured against the branch that it is to be merged into. */
export const BranchState = z.object({
  branch: RefName,
  /** The target's name, without a remote. Null if the base is a tag, a commit or a missing branch. */
  target: RefName.nullable(),
  /** The commit that `ahead`, `behind` and the diff were measured against. */
  targetCommit: CommitId.nullable(),
  /** The tip of `branch`, whatever the worktree has checked out. */
  head: CommitId,
  ahead: Count,
  behind: Count,
  filesChanged: Count,
  insertions: Count,
  deletions: Count,
  /** How many files are modified, staged, or untracked and not ignored. */
  uncommitted: Count,
  state: WorktreeState,
  /** What the worktree has checked out. Null for a detached HEAD. */
  currentBranch: RefName.nullable(),
  /** A hash of the repository's real path on its volume. */
  repositoryId: z.string().max(64),
  /** A hash of the remote's URL, without credentials. Null if there is no remote. */
  remoteId: z.string().max(64).nullable(),
  /** The size of the stored diff. */
  diffBytes: Count.max(limits.diffBytes),
  /** The whole diff is longer than the stored one. */
  diffIsCut: z.boolean(),
});
export type BranchState = z.infer<typeof BranchState>;

/** The lists that go with a `BranchState`. Each may stop short of the counts there. */
export const ChangeLists = z.object({
  /** A binary file has no counts of lines. */
  files: z
    .array(z.object({ path: FilePath, insertions: Count.nullable(), deletions: Count.nullable() }))
    .max(limits.changedFiles),
  /** Newest first. */
  commits: z
    .array(z.object({ id: CommitId, subject: z.string().max(200), author: z.string().max(100) }))
    .max(limits.listedCommits),
  uncommittedFiles: z.array(FilePath).max(limits.listedCommits),
});
export type ChangeLists = z.infer<typeof ChangeLists>;

export const Inspection = BranchState.extend(ChangeLists.shape);
export type Inspection = z.infer<typeof Inspection>;

/** The start of a command's output, its error lines and its end, redacted. */
const Excerpt = z.string().max(limits.excerptCharacters);

export const Verification = z.object({
  passed: z.boolean(),
  /** The commit that was verified. Null in a folder that is not the worktree. */
  head: CommitId.nullable(),
  /** If it did not pass, this also says why: the exit code, a timeout, or a tree that is not clean. */
  output: Excerpt,
});
export type Verification = z.infer<typeof Verification>;

/** A merge commit that a run was about to move the target to. The move may land late. */
export const MergeCandidate = z.object({
  head: CommitId,
  oldTarget: CommitId,
  commit: CommitId,
  verified: z.boolean(),
});
export type MergeCandidate = z.infer<typeof MergeCandidate>;

/** What a merge run found. A run that cannot tell whether its move landed has no result. */
export const MergeResult = z.discriminatedUnion("outcome", [
  /** `commit` is a recorded candidate if the target contains one, and else the target's tip. */
  z.object({ outcome: z.literal("merged"), head: CommitId, commit: CommitId }),
  z.object({
    outcome: z.literal("conflict"),
    targetCommit: CommitId,
    files: z.array(FilePath).max(limits.listedCommits),
  }),
  z.object({ outcome: z.literal("verification_failed"), targetCommit: CommitId, output: Excerpt }),
  /** The head cannot be merged as it is, and the branch has a later commit that might be. */
  z.object({ outcome: z.literal("head_moved"), targetCommit: CommitId }),
  /** The target was certainly not moved, and only a person can change the cause. */
  z.object({
    outcome: z.literal("refused"),
    message: z.string().max(limits.errorMessageCharacters),
  }),
  /** For `checkOnly`: the target contains no recorded candidate. */
  z.object({ outcome: z.literal("not_merged"), targetCommit: CommitId }),
]);
export type MergeResult = z.infer<typeof MergeResult>;

export const ReviewVerdict = z.enum(["approve", "request_changes"]);
export type ReviewVerdict = z.infer<typeof ReviewVerdict>;

const ExpectedHead = z
  .string()
  .regex(/^[0-9a-f]{7,64}$/, "must be a commit id, or at least its first 7 digits")
  .describe("The request is refused unless this is the branch's head");

export const ReviewRequest = z
  .strictObject({
    verdict: ReviewVerdict,
    body: LongText.optional(),
    head: ExpectedHead.optional(),
    idempotencyKey: IdempotencyKey.optional(),
  })
  .refine(({ verdict, body }) => verdict === "approve" || Boolean(body?.trim()), {
    path: ["body"],
    error: "must say which changes are wanted",
  });
export type ReviewRequest = z.infer<typeof ReviewRequest>;

export const DiffQuery = z.strictObject({ head: ExpectedHead.optional() });

export const MergeRequest = z.strictObject({
  head: ExpectedHead.optional(),
  auto: z
    .boolean()
    .optional()
    .describe("Also merge later commits, once they pass verify and review"),
});
export type MergeRequest = z.infer<typeof MergeRequest>;

/** A failure that was found outside Wakelock, such as on a pull request. */
export const FeedbackRequest = z.strictObject({
  reason: z.enum(["verification_failed", "merge_conflict"]),
  head: CommitId.describe("Each reason is acted on once for each head"),
  body: LongText,
});
export type FeedbackRequest = z.infer<typeof FeedbackRequest>;

export const ChangeView = BranchState.omit({ repositoryId: true, remoteId: true }).extend({
  state: open(WorktreeState),
  /** How many of the changed files decide what `verify` checks: tests, and build or CI settings. */
  testFilesChanged: z.number(),
  runId: z.string(),
  measuredAt: Time,
  /** The branch may have moved since it was measured. */
  outdated: z.boolean(),
  /** `head` passed `verify`. Once it is merged: the merged commit did, and Wakelock made it. */
  verified: z.boolean(),
  approved: z.boolean(),
  autoMerge: z.boolean(),
  /** The issue's own branch has commits that are not merged. */
  unmerged: z.boolean(),
  /** The latest merge, which is of an earlier commit while `unmerged` is true. */
  mergedCommit: z.string().nullable(),
});
export type ChangeView = z.infer<typeof ChangeView>;

export const ChangeDetailView = ChangeView.extend({
  files: z.array(ChangeLists.shape.files.element.extend({ isTestOrBuild: z.boolean() })),
  commits: ChangeLists.shape.commits,
  uncommittedFiles: ChangeLists.shape.uncommittedFiles,
  /** The latest, which may be of an earlier commit or of a merge candidate. */
  verification: Verification.extend({ runId: z.string(), at: Time }).nullable(),
  /** 1 is next. Null unless a merge waits for its target. */
  placeInMergeQueue: z.number().nullable(),
});
export type ChangeDetailView = z.infer<typeof ChangeDetailView>;
