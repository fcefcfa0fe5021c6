/** An agent cannot skip a stage by setting a status. */
import { type Project, strategyOf } from "../../model/config.js";
import { type IssueStatus, isClosed } from "../../model/issue.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import { hasStages, hasUnmergedCommits } from "../../rules/delivery.js";

export interface Granted {
  readonly issue: Issue;
  /** Tells the agent why the issue does not have the status that it asked for. */
  readonly advice?: string;
}

/** `issue` has the status that the run asked for, and `before` the one that it had. */
export function grantStatus(
  issue: Issue,
  before: IssueStatus,
  run: Run,
  project: Project | undefined,
): Granted {
  const { status, live, identifier } = issue;
  if (isClosed(before)) return { issue };
  if (live?.runId !== run.id) {
    if (status !== "done" || hasPassed(issue, project)) return { issue };
    const advice = `${identifier} is in_review, since its work has not passed the project's stages.`;
    return { issue: { ...issue, status: "in_review" }, advice };
  }
  const finishes =
    run.place?.kind === "worktree" && strategyOf(project).finishCommand !== undefined;
  const isDeferred =
    status === "done"
      ? hasStages(project) || finishes
      : status === "in_review" && hasStages(project);
  const asked = { ...live, asks: status === "blocked", wantsDone: isDeferred && status === "done" };
  if (!isDeferred) return { issue: { ...issue, live: asked } };
  return {
    issue: { ...issue, status: "in_progress", live: { ...asked, statusSet: false } },
    advice:
      "The status changes once this run has ended and its work has passed the project's stages.",
  };
}

/** For a child, which its parent's run wants to close. */
function hasPassed(child: Issue, project: Project | undefined): boolean {
  if (!hasStages(project) && strategyOf(project).finishCommand === undefined) return true;
  const { live, change, delivery } = child;
  if (live || child.notice || delivery?.verifyFailures) return false;
  if (!hasUnmergedCommits(child)) return true;
  return (
    !project?.review &&
    !project?.merge &&
    (!project?.verify || delivery?.verifiedHead === change?.head)
  );
}
