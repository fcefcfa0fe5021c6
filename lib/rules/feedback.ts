/** What an agent is told when its work does not pass, and how often it gets to try again. */
import type { BranchState, FeedbackRequest, Verification } from "../model/change.js";
import type { Project } from "../model/config.js";
import { count } from "../model/phrases.js";

/** For a project without `verify`. It is also the least number of conflicts that block an issue. */
const defaultAttempts = 3;

export interface Feedback {
  readonly reason: "verification_failed" | "merge_conflict";
  /** One sentence, for the run's error and the notice. */
  readonly cause: string;
  /** The output or the files. */
  readonly details: string;
  readonly advice: string;
}

export function attemptsFor({ reason }: Feedback, project: Project | undefined): number {
  const attempts = project?.verify?.attempts ?? defaultAttempts;
  return reason === "merge_conflict" ? Math.max(attempts, defaultAttempts) : attempts;
}

/** Undefined if the worktree is on its branch and clean. */
export function feedbackOnWorktree(
  change: BranchState & { uncommittedFiles: string[] },
): Feedback | undefined {
  const { state, branch, currentBranch, uncommitted, uncommittedFiles } = change;
  const problems = {
    off_branch: [
      `is on ${currentBranch ?? "a detached HEAD"}, and not on ${branch}`,
      `Bring your commits to ${branch}, and leave it checked out.`,
    ],
    rebasing: ["has an unfinished rebase", "Finish it or abort it."],
    merging: ["has an unfinished merge", "Finish it or abort it."],
    on_branch: [
      `has ${count(uncommitted, "uncommitted file")}`,
      "Commit them, ignore them or delete them.",
    ],
  } as const;
  if (state === "on_branch" && uncommitted === 0) return undefined;
  const [problem, advice] = problems[state];
  return {
    reason: "verification_failed",
    cause: `The worktree ${problem}.`,
    details: uncommittedFiles.join("\n"),
    advice,
  };
}

export function feedbackOnVerification({ output }: Verification, runId: string): Feedback {
  const advice = `Mend the cause and commit. \`wakelock logs ${runId}\` has the whole output.`;
  return { reason: "verification_failed", cause: "Verification failed.", details: output, advice };
}

export function feedbackOnCandidate(output: string, target: string, runId: string): Feedback {
  return {
    reason: "verification_failed",
    cause: `The change fails verification once it is merged with ${target}.`,
    details: output,
    advice: `Merge ${target} into your branch, mend the cause and commit. \`wakelock logs ${runId}\` has the whole output.`,
  };
}

export function feedbackOnConflict(files: readonly string[], target: string): Feedback {
  return {
    reason: "merge_conflict",
    cause: `The change conflicts with ${target}.`,
    details: files.join("\n"),
    advice: `Merge ${target} into your branch, resolve the conflicts and commit.`,
  };
}

export function feedbackFromOutside({ reason, body: details }: FeedbackRequest): Feedback {
  return reason === "merge_conflict"
    ? {
        reason,
        details,
        cause: "The pull request conflicts with its base.",
        advice: "Merge the base into your branch, resolve the conflicts and commit.",
      }
    : {
        reason,
        details,
        cause: "A check failed on the pull request.",
        advice: "Mend the cause and commit.",
      };
}
