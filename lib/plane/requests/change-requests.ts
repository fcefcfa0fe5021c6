/** Verdicts, merges and outside feedback on an issue's change. */
import type { FeedbackRequest, MergeRequest, ReviewRequest } from "../../model/change.js";
import type { Project } from "../../model/config.js";
import { whyCannotMerge } from "../../model/config-checks.js";
import { isClosed } from "../../model/issue.js";
import { count, shortId } from "../../model/phrases.js";
import type { Author, Comment, Issue } from "../../model/stored/issue.js";
import {
  hasUnmergedCommits,
  mergesIntoParent,
  ownsWorktree,
  withDelivery,
} from "../../rules/delivery.js";
import { feedbackFromOutside } from "../../rules/feedback.js";
import { worktreeIdOf } from "../../rules/workspace-binding.js";
import { loadActingRun, system } from "../issues/authors.js";
import { appendComment } from "../issues/comments.js";
import { requireIssue } from "../issues/find.js";
import { resetLoopGuard } from "../issues/loop-guard.js";
import type { Plane } from "../ports/plane.js";
import { forbid, RequestError } from "../replies/request-error.js";
import { giveFeedback, loadProject, requestMerge } from "../results/advance.js";
import { applyVerdict } from "../results/review-result.js";
import { applyTransition, type Transition } from "../runs/stages.js";
import { derivedId } from "../store/ids.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import type { Updated } from "./update-issue.js";

const feedbackRemembered = 10;

function conflict(code: string, message: string): RequestError {
  return new RequestError("conflict", code, message);
}

export function requireHead({ change, identifier }: Issue, head: string | undefined): void {
  if (head === undefined || change?.head.startsWith(head)) return;
  const now = change ? `is at ${shortId(change.head)}` : "has no change";
  throw conflict(
    "head_moved",
    `${identifier} ${now}, and not at ${shortId(head)}. Look again with \`wakelock diff ${identifier}\`.`,
  );
}

async function applyAndLoad(
  tx: Transaction,
  before: Issue,
  transition: Transition,
  author: Author,
): Promise<Issue> {
  await applyTransition(tx, before, transition, author);
  return (await tx.peek(kinds.issue, before.id)) ?? transition.issue;
}

/** A person's verdict takes effect at once, and a reviewer's when its run ends. */
export function createReview(
  plane: Plane,
  author: Author,
  reference: string,
  { verdict, body, head, idempotencyKey }: ReviewRequest,
): Promise<{ comment: Comment; issue: Issue; replayed: boolean }> {
  return step(plane, async (tx) => {
    const [run, before] = await Promise.all([
      loadActingRun(tx, author),
      requireIssue(tx, reference),
    ]);
    const { identifier, status } = before;
    if (
      run &&
      (run.issueId !== before.id ||
        run.claim?.reviews === undefined ||
        run.agent === before.assignee)
    ) {
      forbid(
        "Only a person, or the run that was woken to review this change, may give a verdict on it.",
      );
    }
    const aliasId = idempotencyKey && derivedId("review", before.id, run?.id ?? "", idempotencyKey);
    const first = await tx.peek(kinds.comment, (await tx.peek(kinds.alias, aliasId))?.target);
    if (first) return { comment: first, issue: before, replayed: true };
    if (isClosed(status))
      throw conflict("issue_terminal_status", `${identifier} is ${status}. Reopen it first.`);
    if (!before.change) throw conflict("no_change", `${identifier} has no change to review yet.`);
    requireHead(before, head);

    const review = { verdict, head: before.change.head };
    const text = body?.trim() || `Approved ${shortId(review.head)}.`;
    const attended = run
      ? before
      : {
          ...(await resetLoopGuard(tx, before)),
          notice: status === "blocked" ? before.notice : null,
        };
    const { issue, comment } = appendComment(tx, attended, "review", text, author, review);
    if (aliasId) tx.put(kinds.alias, { id: aliasId, target: comment.id });
    const transition = run
      ? { issue: { ...issue, live: issue.live && { ...issue.live, verdict } } }
      : await applyVerdict(tx, issue, verdict);
    return { comment, issue: await applyAndLoad(tx, before, transition, author), replayed: false };
  });
}

export function mergeIssue(
  plane: Plane,
  author: Author,
  reference: string,
  { head, auto }: MergeRequest,
): Promise<Updated> {
  return step(plane, async (tx) => {
    const before = await requireIssue(tx, reference);
    const project = await loadProject(tx, before);
    requireHead(before, head);
    await requireMergeable(tx, before, project, auto);

    const { status, change, delivery = {} } = before;
    const isMerged =
      status === "done" && !hasUnmergedCommits(before) && (change !== undefined || delivery.merged);
    if (isMerged || (delivery.request && (delivery.auto || !auto)))
      return { issue: before, changed: false };
    const asked = withDelivery(await resetLoopGuard(tx, before), auto ? { auto } : {});
    const transition = delivery.request
      ? { issue: asked }
      : planMerge(asked, { head, auto }, tx.now);
    const left = change?.uncommitted
      ? `${count(change.uncommitted, "uncommitted file")} will not be merged.`
      : undefined;
    return {
      issue: await applyAndLoad(tx, before, transition, author),
      changed: true,
      advice: left,
    };
  });
}

async function requireMergeable(
  tx: Transaction,
  issue: Issue,
  project: Project | undefined,
  auto: boolean | undefined,
): Promise<void> {
  const { identifier, status } = issue;
  if (status === "cancelled")
    throw conflict("issue_terminal_status", `${identifier} is cancelled. Reopen it first.`);
  // An issue that has not run yet has no workspace, and `auto` waits for its first run.
  const hasBranch = worktreeIdOf(issue) !== undefined || (auto && issue.workspaceId === null);
  if (!project?.workspace || !hasBranch) {
    throw conflict(
      "no_change",
      `${identifier} has no branch to merge, since it has not run in a worktree.`,
    );
  }
  if (auto && project.trust === "untrusted") {
    throw conflict(
      "untrusted_project",
      "An untrusted project merges only the commit that a person names. Leave out auto.",
    );
  }
  const [worktree, parent] = await Promise.all([
    tx.peek(kinds.worktree, worktreeIdOf(issue)),
    tx.peek(kinds.issue, issue.parentId),
  ]);
  const goesToParent = worktree?.parentBranch && mergesIntoParent(parent);
  const problem = goesToParent ? undefined : whyCannotMerge(project);
  if (problem) throw conflict("merge_unavailable", problem);
}

function planMerge(issue: Issue, { head, auto }: MergeRequest, now: number): Transition {
  const { identifier, status, assignee, change, live, pending, parked } = issue;
  const isWorkedOn =
    live?.agent === assignee ||
    [pending, parked].some((runs) => Object.hasOwn(runs, assignee ?? ""));
  const hasNotRun = issue.workspaceId === null;
  // The change is merged when the work on it has ended and has passed its stages.
  if (auto && (isWorkedOn || hasNotRun)) return { issue };
  if (isWorkedOn && !change?.ahead) {
    throw conflict(
      "no_change",
      `${identifier} is being worked on, and has no commit yet. Pass auto to merge it when it is ready.`,
    );
  }
  if (change && !change.outdated && change.ahead === 0 && change.uncommitted > 0) {
    throw conflict(
      "no_change",
      `${identifier} has ${count(change.uncommitted, "uncommitted file")} and no commit. Comment to have its agent commit.`,
    );
  }
  if (!ownsWorktree(issue)) return { issue: { ...issue, status: "done", notice: null } };
  const ready = {
    ...issue,
    status: status === "done" || isWorkedOn ? status : "in_review",
    notice: null,
  } as const;
  const isKnown = change !== undefined && (head !== undefined || isWorkedOn || !change.outdated);
  return requestMerge(ready, isKnown ? change.head : null, now);
}

/** It is no person's input, so it resets no count. */
export function createFeedback(
  plane: Plane,
  reference: string,
  request: FeedbackRequest,
): Promise<Updated> {
  return step(plane, async (tx) => {
    const before = await requireIssue(tx, reference);
    const key = `${request.reason} ${request.head}`;
    const given = before.delivery?.outsideFeedback ?? [];
    if (before.status !== "in_review" || given.includes(key))
      return { issue: before, changed: false };
    const issue = withDelivery(before, {
      outsideFeedback: [...given, key].slice(-feedbackRemembered),
    });
    const transition = await giveFeedback(tx, issue, feedbackFromOutside(request), {
      counter: "mergeFailures",
      runId: null,
    });
    return { issue: await applyAndLoad(tx, before, transition, system), changed: true };
  });
}
