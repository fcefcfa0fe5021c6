/** What a change to an issue sets off. */

import { Priority } from "../model/fields.js";
import { isClosed } from "../model/issue.js";
import type { StopReason } from "../model/run.js";
import { isMerge, isTakeover } from "../model/run.js";
import type { Author, Issue } from "../model/stored/issue.js";
import { awaitsReview } from "./attention.js";
import { sortable } from "./wait-queues.js";

/** A change that is being reviewed or merged is not settled, so its parent is not woken yet. */
export function isSettled(issue: Issue): boolean {
  return awaitsReview(issue) || issue.status === "blocked" || isClosed(issue.status);
}

function isOwnRun(issue: Issue, author: Author): boolean {
  return author.runId !== null && issue.live?.runId === author.runId;
}

/** The assignee, if an event on this issue by this author wakes it. */
export function assigneeToWake(issue: Issue, author: Author): string | undefined {
  if (isClosed(issue.status) || issue.status === "backlog") return undefined;
  return mayWake(issue, author, issue.assignee) ? (issue.assignee ?? undefined) : undefined;
}

/** What a run writes on its own issue never wakes its own agent. */
export function mayWake(issue: Issue, author: Author, agent: string | null): boolean {
  return !(isOwnRun(issue, author) && author.name === agent);
}

export function isAssignment(before: Issue | undefined, after: Issue): boolean {
  return (
    before?.assignee !== after.assignee || (before.status !== "todo" && after.status === "todo")
  );
}

/** Why the issue's live run has to stop, if it has. No change to an issue ends a person's takeover. */
export function stopReasonOf(before: Issue, after: Issue, author: Author): StopReason | undefined {
  if (!after.live || isOwnRun(after, author) || isTakeover(after.live)) return undefined;
  if (isClosed(after.status) && !isClosed(before.status)) return "issue_terminal_status";
  if (isMerge(after.live) && before.delivery?.request && !after.delivery?.request)
    return "interrupted";
  const taken = before.assignee === after.live.agent && after.assignee !== after.live.agent;
  return taken ? "issue_assignee_changed" : undefined;
}

/** The issue's rank in its assignee's inbox, if it belongs there. The reader applies prechecks. */
export function inboxRankOf(issue: Issue): string | undefined {
  const stage = ["in_progress", "todo"].indexOf(issue.status);
  const runs = Object.keys(issue.pending).length + Object.keys(issue.parked).length;
  if (stage < 0 || issue.dormant || issue.live || runs > 0 || issue.unsettledChildren > 0)
    return undefined;
  const priority = Priority.options.indexOf(issue.priority);
  return `${stage}#${priority}#${sortable(issue.createdAt)}#${issue.id}`;
}

/** The status after a success of the assignee's run. */
export function statusAfterSuccess(issue: Issue): Issue["status"] {
  const untouched = issue.status === "in_progress" && !issue.live?.statusSet;
  const isHandedOn = issue.assignee !== null && issue.assignee !== issue.live?.agent;
  return untouched && !isHandedOn && issue.unsettledChildren === 0 ? "in_review" : issue.status;
}
