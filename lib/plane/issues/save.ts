/** The one path by which an issue's status, assignee, parent or workspace changes. */

import { toMs } from "../../model/duration.js";
import { isClosed } from "../../model/issue.js";
import { shortId } from "../../model/phrases.js";
import type { Author, Issue } from "../../model/stored/issue.js";
import { awaitsReview, describeChange } from "../../rules/attention.js";
import { hasUnmergedCommits, stageOf, withoutStaleStages } from "../../rules/delivery.js";
import { assigneeToWake, isAssignment, isSettled, stopReasonOf } from "../../rules/issue-events.js";
import { worktreeInUse } from "../../rules/workspace-binding.js";
import { addEvent, addOutboxJob, addWake, requestStop } from "../outbox/outbox.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { system } from "./authors.js";
import { appendComment } from "./comments.js";

export interface Saved {
  readonly issue: Issue;
  /** The assignee, if the change woke it. */
  readonly woke: string | undefined;
}

/** Writes the issue and all that follows from the change. `before` is undefined for a new one. */
export async function saveIssue(
  tx: Transaction,
  before: Issue | undefined,
  changed: Issue,
  author: Author,
): Promise<Saved> {
  const closedAt = isClosed(changed.status) ? (changed.closedAt ?? tx.now) : null;
  const issue = tx.put(kinds.issue, {
    ...withoutStaleStages(before, noteDroppedMerge(tx, changed)),
    dormant: undefined,
    closedAt,
    updatedAt: tx.now,
  });

  const woke = isAssignment(before, issue) ? assigneeToWake(issue, author) : undefined;
  if (woke !== undefined) {
    const byPerson = author.type === "person";
    addWake(tx, { agent: woke, issueId: issue.id, wakeReason: "issue_assigned", byPerson });
  }
  await updateParents(tx, before, issue, author);
  if (!before) return { issue, woke };

  await announceReview(tx, before, issue, author);
  // A pending merge or review whose stage has ended is cancelled at its next admission.
  if (stageOf(before) !== null && stageOf(before) !== stageOf(issue)) {
    for (const runId of Object.values(issue.pending)) tx.afterCommit.requestAdmission(runId);
  }
  const stopReason = stopReasonOf(before, issue, author);
  if (stopReason && issue.live) await requestStop(tx, issue.live.runId, stopReason);
  if (isClosed(issue.status) && !isClosed(before.status)) {
    addOutboxJob(tx, { kind: "wake_dependants", issueId: issue.id, after: null });
  }
  const left = worktreeInUse(before);
  if (left !== undefined && left !== worktreeInUse(issue)) await scheduleRemoval(tx, left);
  return { issue, woke };
}

/** Whoever asked for a merge must learn that a new commit has ended the request. */
function noteDroppedMerge(tx: Transaction, issue: Issue): Issue {
  const { change, delivery, identifier } = issue;
  const requested = delivery?.request?.head;
  if (!requested || !change || requested === change.head) return issue;
  const text =
    `${shortId(requested)} was not merged, because ${change.branch} moved to ${shortId(change.head)} first. ` +
    `To merge the new head: \`wakelock merge ${identifier}\`.`;
  return appendComment(tx, issue, "notice", text, system).issue;
}

async function updateParents(
  tx: Transaction,
  before: Issue | undefined,
  after: Issue,
  author: Author,
): Promise<void> {
  const [old, current] = [before, after].map((issue) =>
    issue && !isSettled(issue) ? issue.parentId : null,
  );
  const parent =
    after.parentId !== before?.parentId && (await tx.peek(kinds.issue, after.parentId));
  if (parent && !parent.hadChildren) tx.put(kinds.issue, { ...parent, hadChildren: true });
  await countUnmerged(tx, before, after);
  if (old === current) return;
  if (old) await countChild(tx, old, -1, author);
  if (current) await countChild(tx, current, 1, author);
}

async function countUnmerged(
  tx: Transaction,
  before: Issue | undefined,
  after: Issue,
): Promise<void> {
  const [old, current] = [before, after].map((issue) =>
    issue && !isClosed(issue.status) && hasUnmergedCommits(issue) ? issue.parentId : null,
  );
  if (old === current) return;
  for (const [id, change] of [
    [old, -1],
    [current, 1],
  ] as const) {
    const parent = await tx.get(kinds.issue, id);
    if (parent)
      tx.put(kinds.issue, { ...parent, unmergedChildren: (parent.unmergedChildren ?? 0) + change });
  }
}

/** A notice has an event of its own, and a person needs no news of their own doing. */
async function announceReview(
  tx: Transaction,
  before: Issue,
  after: Issue,
  author: Author,
): Promise<void> {
  if (awaitsReview(before) || !awaitsReview(after) || after.notice || author.type === "person")
    return;
  const { identifier, title } = after;
  const text = `${identifier} is ready for review: ${title}. ${describeChange(after)}`;
  await addEvent(tx, { event: "review_ready", text, issueIdentifier: identifier });
}

async function countChild(
  tx: Transaction,
  parentId: string,
  change: 1 | -1,
  author: Author,
): Promise<void> {
  const parent = await tx.get(kinds.issue, parentId);
  if (!parent) return;
  const unsettledChildren = parent.unsettledChildren + change;
  tx.put(kinds.issue, { ...parent, unsettledChildren });

  const agent = unsettledChildren === 0 ? assigneeToWake(parent, author) : undefined;
  if (agent) addWake(tx, { agent, issueId: parentId, wakeReason: "issue_children_completed" });
}

/** Restarts the retention timer. `worktreeDue` checks for open issues when it fires. */
async function scheduleRemoval(tx: Transaction, worktreeId: string): Promise<void> {
  const worktree = await tx.peek(kinds.worktree, worktreeId);
  // A removed worktree gets a timer too, since a live run may have made it again.
  if (!worktree) return;
  const { config } = await loadCurrent(tx);
  const dueAt = tx.now + toMs(config.settings.worktreeRetention);
  tx.schedule(kinds.worktree, { ...worktree, dueAt });
}
