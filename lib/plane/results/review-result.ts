/** What follows a verdict on a change. The caller saves the issue. */
import type { ReviewVerdict } from "../../model/change.js";
import { count, shortId } from "../../model/phrases.js";
import type { Issue } from "../../model/stored/issue.js";
import type { ClaimedRun } from "../../model/stored/run.js";
import { withDelivery } from "../../rules/delivery.js";
import { addNotice } from "../issues/comments.js";
import type { Transition } from "../runs/stages.js";
import type { Transaction } from "../store/transaction.js";
import { advance, loadProject } from "./advance.js";

/** A reviewer's verdict counts only if its run succeeded and left the branch as it found it. */
export async function concludeReview(
  tx: Transaction,
  reviewed: Issue,
  run: ClaimedRun,
): Promise<Transition> {
  const { identifier, change, live, delivery = {} } = reviewed;
  const head = run.claim.reviews ?? "";
  // A person has decided on the change meanwhile.
  if (delivery.reviewHead !== head) return { issue: reviewed };
  const issue = withDelivery(reviewed, { reviewHead: undefined });
  const askPerson = async (code: string, what: string): Promise<Transition> => {
    const message = `${run.agent} ${what} Look at it with \`wakelock diff ${identifier}\`, and decide with \`wakelock review\`.`;
    return { issue: await addNotice(tx, issue, { code, message, runId: run.id }) };
  };

  if (change?.head !== head || change.state !== "on_branch" || change.outdated) {
    return askPerson(
      "review_void",
      `was to review ${shortId(head)}, and its worktree ended on something else, so its verdict is void.`,
    );
  }
  if (!live?.verdict) return askPerson("review_missing", "gave no verdict, which is no approval.");
  if (live.verdict === "approve") return applyVerdict(tx, issue, "approve");
  const reviewRounds = (delivery.reviewRounds ?? 0) + 1;
  if (reviewRounds > ((await loadProject(tx, issue))?.review?.rounds ?? 0)) {
    return askPerson("review_rounds_used", `has requested changes ${count(reviewRounds, "time")}.`);
  }
  return applyVerdict(tx, withDelivery(issue, { reviewRounds }), "request_changes");
}

export async function applyVerdict(
  tx: Transaction,
  issue: Issue,
  verdict: ReviewVerdict,
): Promise<Transition> {
  const { assignee: agent, status, change } = issue;
  if (verdict === "approve") {
    const approved = withDelivery(issue, { approvedHead: change?.head, reviewHead: undefined });
    return status === "in_review"
      ? advance(approved, await loadProject(tx, issue), tx.now)
      : { issue: approved };
  }
  const sentBack = withDelivery(issue, {
    approvedHead: undefined,
    reviewHead: undefined,
    request: undefined,
  });
  if (agent === null) return { issue: sentBack };
  return {
    issue: { ...sentBack, status: "in_progress" },
    next: { agent, wakeReason: "changes_requested" },
  };
}
