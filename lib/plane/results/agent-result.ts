/** What follows when the assignee's agent has finished its work. */
import type { Project } from "../../model/config.js";
import { clipBytes } from "../../model/fields.js";
import { isClosed } from "../../model/issue.js";
import type { RunResult } from "../../model/protocol.js";
import type { Issue } from "../../model/stored/issue.js";
import type { ClaimedRun } from "../../model/stored/run.js";
import { hasStages, hasUnmergedCommits, withDelivery } from "../../rules/delivery.js";
import { type Feedback, feedbackOnVerification, feedbackOnWorktree } from "../../rules/feedback.js";
import { statusAfterSuccess } from "../../rules/issue-events.js";
import { sortable } from "../../rules/wait-queues.js";
import { addEvent } from "../outbox/outbox.js";
import type { Transition } from "../runs/stages.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { advance, giveFeedback, loadProject } from "./advance.js";

const questionBytes = 2_000;

/** Undefined if the work passed. An agent that asks a question, or was stopped, is not judged. */
export function findFeedback(
  issue: Issue,
  project: Project | undefined,
  run: ClaimedRun,
  { change, verification }: Pick<RunResult, "change" | "verification">,
): Feedback | undefined {
  const isSetAside = ["blocked", "backlog", "cancelled"].includes(issue.status);
  const isHandedOn = issue.assignee !== null && issue.assignee !== run.agent;
  if (run.claim.mentioned || run.stop !== null || isSetAside || isHandedOn) return undefined;
  // The runner's own words say whether the agent or the verify command left the tree unclean.
  if (verification?.passed === false) return feedbackOnVerification(verification, run.id);
  return change && hasStages(project) ? feedbackOnWorktree(change) : undefined;
}

export async function concludeWork(
  tx: Transaction,
  finished: Issue,
  run: ClaimedRun,
  { verification }: Pick<RunResult, "verification">,
  feedback: Feedback | undefined,
): Promise<Transition> {
  if (finished.status === "blocked" && finished.live?.asks)
    return { issue: await recordQuestion(tx, finished, run) };
  if (feedback)
    return giveFeedback(tx, finished, feedback, { counter: "verifyFailures", runId: run.id });

  const passed = verification?.passed && { verifiedHead: verification.head ?? undefined };
  const issue = withDelivery(finished, { verifyFailures: undefined, ...passed });
  const project = await loadProject(tx, issue);
  const isReviewed = Boolean(project?.review ?? project?.merge) && hasUnmergedCommits(issue);
  if (issue.live?.wantsDone && !isReviewed) return { issue: { ...issue, status: "done" } };

  const isReopened =
    isClosed(issue.status) && issue.delivery?.closedByMerge && hasUnmergedCommits(issue);
  const status = statusAfterSuccess(isReopened ? { ...issue, status: "in_progress" } : issue);
  const isFinished = status === "in_review" && issue.unsettledChildren === 0;
  // Without an inspection by this run, nobody knows which commit would be reviewed or merged.
  const isMeasured = issue.change?.runId === run.id;
  return isFinished && isMeasured
    ? advance({ ...issue, status }, project, tx.now)
    : { issue: { ...issue, status } };
}

/** The question is the last two things that the run wrote, such as a comment and its summary. */
async function recordQuestion(tx: Transaction, issue: Issue, run: ClaimedRun): Promise<Issue> {
  const ids = [0, 1, 2].map(
    (back) => `${issue.id}/${sortable(Math.max(0, issue.commentCount - back))}`,
  );
  const latest = await Promise.all(ids.map((id) => tx.peek(kinds.comment, id)));
  const own = latest.flatMap((comment) => (comment?.author.runId === run.id ? comment.body : []));
  const question =
    clipBytes(own.slice(0, 2).reverse().join("\n\n"), questionBytes) || "Its agent gave no reason.";
  const { identifier } = issue;
  await addEvent(tx, {
    event: "question",
    text: `${identifier}: ${question}`,
    issueIdentifier: identifier,
    runId: run.id,
  });
  return withDelivery(issue, { question });
}
