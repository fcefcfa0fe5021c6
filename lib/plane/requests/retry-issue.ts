import { lookUp } from "../../model/fields.js";
import { isClosed, type RetryRequest } from "../../model/issue.js";
import { isMerge } from "../../model/run.js";
import type { Author, Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import type { Wake } from "../../model/stored/wake.js";
import type { WakeReport } from "../../model/wake.js";
import { hasMention, isForReview } from "../../rules/merged-wakes.js";
import { requireIssue } from "../issues/find.js";
import { resetLoopGuard } from "../issues/loop-guard.js";
import { saveIssue } from "../issues/save.js";
import { addSkippedWake, addWake, type WakeDraft } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { RequestError } from "../replies/request-error.js";
import { requestReview } from "../results/advance.js";
import { dropSession } from "../runs/progress.js";
import { applyTransition } from "../runs/stages.js";
import { derivedId } from "../store/ids.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { notWoken, predictWake } from "./wake-reports.js";

export interface Retried {
  readonly wake: Wake;
  readonly wakes: WakeReport[];
  readonly replayed?: boolean;
}

/**
 * Clears the notice, and wakes the mentioned agent that it is about or else the assignee. If that
 * agent has left the config, the wake is skipped and the issue stays as it is.
 */
export function retryIssue(
  plane: Plane,
  author: Author,
  reference: string,
  { fresh, idempotencyKey }: RetryRequest,
): Promise<Retried> {
  const minted = plane.uuid();
  return step(plane, async (tx) => {
    const [{ config }, issue] = await Promise.all([loadCurrent(tx), requireIssue(tx, reference)]);
    const id = idempotencyKey ? derivedId("retry", issue.id, idempotencyKey) : minted;
    const first = await tx.peek(kinds.wake, id);
    if (first) return { wake: first, wakes: [], replayed: idempotencyKey !== undefined };

    const failed = await loadFailedGuest(tx, issue);
    const mentioned = failed?.agent;
    const agent = requireAgent(issue, mentioned ?? issue.assignee);
    // Only a mention entitles an agent to a run on an issue that is not its own.
    const wakeReason = mentioned ? "issue_comment_mentioned" : "on_demand";
    const draft: WakeDraft = {
      id,
      agent,
      issueId: issue.id,
      wakeReason,
      source: "on_demand",
      byPerson: true,
    };
    if (!lookUp(config.agents, agent)) {
      const reason = "agent_not_found";
      return { wake: addSkippedWake(tx, draft, reason), wakes: [notWoken(issue, agent, reason)] };
    }

    // A mentioned agent's failure does not block an issue, so its retry does not unblock one.
    const status = issue.status === "blocked" && !mentioned ? "in_progress" : issue.status;
    const cleared = { ...(await resetLoopGuard(tx, issue)), status, notice: null };
    if (fresh) await dropSession(tx, issue.id, agent);
    const project = lookUp(config.projects, issue.project);
    const wasReview = failed !== undefined && isForReview(failed.demand) && status === "in_review";
    const review = wasReview && project ? requestReview(cleared, project) : undefined;
    if (review?.next) {
      const next = { ...review.next, wakeId: id };
      const wake = await applyTransition(tx, issue, { ...review, next }, author);
      const cause = { issue: review.issue, author, wakeReason: next.wakeReason };
      if (wake) return { wake, wakes: [await predictWake(tx, next.agent, cause)] };
    }
    await saveIssue(tx, issue, cleared, author);
    const report = await predictWake(tx, agent, { issue: cleared, author, wakeReason });
    return { wake: addWake(tx, draft), wakes: [report] };
  });
}

/** Returns the run that the notice is about, if that is a mentioned agent's or a reviewer's. */
async function loadFailedGuest(tx: Transaction, issue: Issue): Promise<Run | undefined> {
  const { notice, assignee } = issue;
  // These notices name a run that has not failed, and it is the assignee that has more to do.
  if (!notice?.runId || ["unattended_limit", "review_rounds_used"].includes(notice.code))
    return undefined;
  const run = await tx.peekUnlessDamaged(kinds.run, notice.runId);
  if (!run || run.agent === assignee || isMerge(run)) return undefined;
  return (run.claim?.mentioned ?? (hasMention(run.demand) || isForReview(run.demand)))
    ? run
    : undefined;
}

function requireAgent({ identifier, status }: Issue, agent: string | null): string {
  const update = `wakelock issue update ${identifier}`;
  if (isClosed(status)) {
    const message = `${identifier} is ${status}. Reopen it with \`${update} --status todo\`.`;
    throw new RequestError("conflict", "issue_terminal_status", message);
  }
  if (agent !== null) return agent;
  const message = `${identifier} has no assignee. Give it one with \`${update} --assignee AGENT\`.`;
  throw new RequestError("conflict", "issue_unassigned", message);
}
