/** Records as the API shows them. A view holds only the fields that its schema declares. */

import { ChangeView } from "../../model/change.js";
import { pick } from "../../model/fields.js";
import { CommentView, IssueSummary, type IssueView } from "../../model/issue.js";
import { TokenView, WorkspaceView } from "../../model/operations.js";
import type { EditView } from "../../model/policy.js";
import { isTakeover } from "../../model/run.js";
import type { PolicyEdit, Token } from "../../model/stored/installation.js";
import type { Comment, Issue } from "../../model/stored/issue.js";
import type { Worktree } from "../../model/stored/resources.js";
import type { Wake } from "../../model/stored/wake.js";
import { WakeView } from "../../model/wake.js";
import { hasUnmergedCommits, stageOf } from "../../rules/delivery.js";

export function iso(time: number): string {
  return new Date(time).toISOString();
}

export function isoOrNull(time: number | null | undefined): string | null {
  return typeof time === "number" ? iso(time) : null;
}

export function issueSummary(issue: Issue): IssueSummary {
  const { hold } = issue;
  return pick(IssueSummary, {
    ...issue,
    change: changeView(issue),
    stage: stageOf(issue),
    model: issue.model ?? null,
    question: issue.delivery?.question ?? null,
    parent: issue.parentId,
    executionWorkspacePreference: issue.preference,
    executionWorkspaceId: issue.workspaceId,
    executionWorkspaceSettings: issue.settings,
    hold: hold && { reason: hold.reason, since: iso(hold.since) },
    liveRunId: issue.live?.runId ?? null,
    isTakenOver: (issue.live && isTakeover(issue.live)) || undefined,
    pendingRunIds: Object.values(issue.pending),
    parkedRunIds: Object.values(issue.parked),
    createdAt: iso(issue.createdAt),
    updatedAt: iso(issue.updatedAt),
  });
}

export function changeView(issue: Issue): ChangeView | null {
  const { change, delivery = {} } = issue;
  if (!change) return null;
  const merged = delivery.merged?.head === change.head ? delivery.merged : undefined;
  return pick(ChangeView, {
    ...change,
    measuredAt: iso(change.measuredAt),
    verified: merged?.commit ? merged.verified : delivery.verifiedHead === change.head,
    approved: delivery.approvedHead === change.head,
    autoMerge: delivery.auto ?? false,
    unmerged: hasUnmergedCommits(issue),
    mergedCommit: delivery.merged?.commit ?? null,
  });
}

export function issueView(issue: Issue, description: string): IssueView {
  return { ...issueSummary(issue), description };
}

export function commentView(comment: Comment): CommentView {
  return pick(CommentView, { ...comment, id: comment.uuid, createdAt: iso(comment.createdAt) });
}

export function wakeView(wake: Wake): WakeView {
  return pick(WakeView, { ...wake, createdAt: iso(wake.createdAt) });
}

export function workspaceView(worktree: Worktree): WorkspaceView {
  return pick(WorkspaceView, { ...worktree, removeAt: isoOrNull(worktree.dueAt) });
}

export function tokenView(token: Token): TokenView {
  return pick(TokenView, { ...token, createdAt: iso(token.createdAt) });
}

export function editView(edit: PolicyEdit): EditView {
  return { ...edit, createdAt: iso(edit.createdAt) };
}
