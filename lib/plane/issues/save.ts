/** The one path by which an issue's status, assignee, parent or workspace changes. */

import { toMs } from "../../model/duration.js";
import { isClosed } from "../../model/issue.js";
import type { Author, Issue } from "../../model/stored/issue.js";
import { assigneeToWake, isAssignment, isSettled, stopReasonOf } from "../../rules/issue-events.js";
import { worktreeInUse } from "../../rules/workspace-binding.js";
import { addOutboxJob, addWake, requestStop } from "../outbox/outbox.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";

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
  const issue = tx.put(kinds.issue, { ...changed, closedAt, updatedAt: tx.now });

  const woke = isAssignment(before, issue) ? assigneeToWake(issue, author) : undefined;
  if (woke !== undefined) {
    const byPerson = author.type === "person";
    addWake(tx, { agent: woke, issueId: issue.id, wakeReason: "issue_assigned", byPerson });
  }
  await updateParents(tx, before, issue, author);
  if (!before) return { issue, woke };

  const stopReason = stopReasonOf(before, issue, author);
  if (stopReason && issue.live) await requestStop(tx, issue.live.runId, stopReason);
  if (isClosed(issue.status) && !isClosed(before.status)) {
    addOutboxJob(tx, { kind: "wake_dependants", issueId: issue.id, after: null });
  }
  const left = worktreeInUse(before);
  if (left !== undefined && left !== worktreeInUse(issue)) await scheduleRemoval(tx, left);
  return { issue, woke };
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
  if (old === current) return;
  if (old) await countChild(tx, old, -1, author);
  if (current) await countChild(tx, current, 1, author);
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
