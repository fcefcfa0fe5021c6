import { type IssueView, isClosed } from "../model/issue.js";
import { wakeLatencyMs } from "./follow.js";

/** Whether nothing more will happen to the issue until a person acts. */
export function isAtRest(issue: IssueView): boolean {
  const { status, stage, liveRunId, pendingRunIds, parkedRunIds, unsettledChildren } = issue;
  if (stage !== null || liveRunId !== null || pendingRunIds.length > 0) return false;
  if (isClosed(status) || status === "blocked" || status === "backlog") return true;
  if (parkedRunIds.length > 0 || unsettledChildren > 0) return false;
  return status === "in_review" || !mayHaveNewWake(issue);
}

/** The wake of a recent change may not have become a run yet. */
export function mayHaveNewWake({ updatedAt }: IssueView): boolean {
  return Date.now() - Date.parse(updatedAt) <= wakeLatencyMs;
}
