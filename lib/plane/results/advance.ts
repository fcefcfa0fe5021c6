/** Moves a change to its next stage, or back to its agent. The caller saves the issue. */
import type { Project } from "../../model/config.js";
import { clipBytes, lookUp } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import { count } from "../../model/phrases.js";
import { mergeAgent } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import { hasUnmergedCommits, withDelivery } from "../../rules/delivery.js";
import { attemptsFor, type Feedback } from "../../rules/feedback.js";
import { addNotice } from "../issues/comments.js";
import type { Transition } from "../runs/stages.js";
import { loadCurrent } from "../store/installation.js";
import type { Transaction } from "../store/transaction.js";

export async function loadProject(tx: Transaction, issue: Issue): Promise<Project | undefined> {
  return lookUp((await loadCurrent(tx)).config.projects, issue.project);
}

/** For an issue in review whose work has passed verification, or has just been approved. */
export function advance(issue: Issue, project: Project | undefined, now: number): Transition {
  const { change, delivery = {} } = issue;
  // A merge of this very commit is queued already.
  if (!change || delivery.request?.head === change.head) return { issue };
  const isApproved = delivery.approvedHead === change.head;
  if (project?.review && !isApproved) return requestReview(issue, project);
  const when = project?.merge?.when;
  const isWanted = delivery.auto || when === "verified" || (when === "approved" && isApproved);
  if (!isWanted || project?.trust === "untrusted") return { issue };
  const isEmpty = !hasUnmergedCommits(issue) && !issue.unmergedChildren;
  return isEmpty ? { issue: { ...issue, status: "done" } } : requestMerge(issue, change.head, now);
}

/** A person reviews if the project has no reviewer, or if the reviewer is the assignee. */
export function requestReview(issue: Issue, { review }: Project): Transition {
  const agent = review?.agent;
  if (agent === undefined || agent === issue.assignee) return { issue };
  const next = { agent, wakeReason: "review_requested" } as const;
  return { issue: withDelivery(issue, { reviewHead: issue.change?.head }), next };
}

export function requestMerge(issue: Issue, head: string | null, now: number): Transition {
  const queuedAt = issue.delivery?.queuedAt ?? now;
  return {
    issue: withDelivery(issue, { request: { head }, queuedAt, reviewHead: undefined }),
    next: { agent: mergeAgent, wakeReason: "merge_requested" },
  };
}

/** Wakes the assignee with the feedback, or blocks the issue once `counter` has reached its limit. */
export async function giveFeedback(
  tx: Transaction,
  issue: Issue,
  feedback: Feedback,
  { counter, runId }: { counter: "verifyFailures" | "mergeFailures"; runId: string | null },
): Promise<Transition> {
  const { reason, cause, details, advice } = feedback;
  const failures = (issue.delivery?.[counter] ?? 0) + 1;
  const counted = withDelivery(issue, {
    [counter]: failures,
    request: undefined,
    reviewHead: undefined,
  });
  const { assignee: agent, identifier } = issue;
  if (agent !== null && failures < attemptsFor(feedback, await loadProject(tx, issue))) {
    const note = clipBytes([`${cause} ${advice}`, details].join("\n\n").trim(), limits.textBytes);
    return {
      issue: { ...counted, status: "in_progress" },
      next: { agent, wakeReason: reason, note },
    };
  }
  const often =
    agent === null
      ? "The issue has no assignee."
      : `That makes ${count(failures, "failure")} in a row.`;
  const next = `To go on, comment or run \`wakelock issue retry ${identifier}\`.`;
  const parts = [
    `${cause} ${often} ${next}`,
    details && codeBlock(details.slice(0, limits.excerptCharacters)),
  ];
  const notice = { code: reason, message: parts.join("\n\n").trim(), runId };
  return { issue: await addNotice(tx, { ...counted, status: "blocked" }, notice) };
}

/** An indented block, which no text inside it can close. */
function codeBlock(text: string): string {
  return text.trimEnd().replace(/^/gm, "    ");
}
