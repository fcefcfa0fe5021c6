/** Records as the API shows them. */
import type { CommentView, IssueSummary, IssueView } from "../../model/issue.js";
import type { AccountView, TokenView, WorkspaceView } from "../../model/operations.js";
import type { Token } from "../../model/stored/installation.js";
import type { Comment, Issue } from "../../model/stored/issue.js";
import type { Gate, Worktree } from "../../model/stored/resources.js";
import type { Wake } from "../../model/stored/wake.js";
import type { WakeView } from "../../model/wake.js";

export function iso(time: number): string {
  return new Date(time).toISOString();
}

export function isoOrNull(time: number | null | undefined): string | null {
  return typeof time === "number" ? iso(time) : null;
}

export function issueSummary(issue: Issue): IssueSummary {
  const { id, identifier, title, project, assignee, status, priority, blockedBy, hold } = issue;
  return {
    id,
    identifier,
    title,
    project,
    assignee,
    status,
    priority,
    parent: issue.parentId,
    blockedBy,
    executionWorkspacePreference: issue.preference,
    executionWorkspaceId: issue.workspaceId,
    executionWorkspaceSettings: issue.settings,
    externalUrl: issue.externalUrl,
    pullRequestUrl: issue.pullRequestUrl,
    notice: issue.notice,
    hold: hold && { reason: hold.reason, since: iso(hold.since) },
    liveRunId: issue.live?.runId ?? null,
    pendingRunIds: Object.values(issue.pending),
    parkedRunIds: Object.values(issue.parked),
    unsettledChildren: issue.unsettledChildren,
    commentCount: issue.commentCount,
    author: issue.author,
    createdAt: iso(issue.createdAt),
    updatedAt: iso(issue.updatedAt),
  };
}

export function issueView(issue: Issue, description: string): IssueView {
  return { ...issueSummary(issue), description };
}

export function commentView({
  uuid,
  issueId,
  number,
  kind,
  body,
  author,
  createdAt,
}: Comment): CommentView {
  return { id: uuid, issueId, number, kind, body, author, createdAt: iso(createdAt) };
}

export function wakeView(wake: Wake): WakeView {
  const { id, agent, issueId, source, wakeReason, note, outcome, reason, runId } = wake;
  return {
    id,
    agent,
    issueId,
    source,
    wakeReason,
    note,
    outcome,
    reason,
    runId,
    createdAt: iso(wake.createdAt),
  };
}

export function accountView({ id, state, dueAt, reason, message, probeRunId }: Gate): AccountView {
  return {
    id,
    state,
    reopensAt: state === "closed" ? isoOrNull(dueAt) : null,
    reason,
    message,
    probeRunId,
  };
}

export function workspaceView(worktree: Worktree): WorkspaceView {
  const {
    id,
    project,
    issueIdentifier,
    environment,
    volume,
    path,
    branch,
    state,
    savedRef,
    problem,
  } = worktree;
  const removeAt = isoOrNull(worktree.dueAt);
  return {
    id,
    project,
    issueIdentifier,
    environment,
    volume,
    path,
    branch,
    state,
    removeAt,
    savedRef,
    problem,
  };
}

export function tokenView({ id, name, role, environment, createdAt }: Token): TokenView {
  return { id, name, role, environment, createdAt: iso(createdAt) };
}
