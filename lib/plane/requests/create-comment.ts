import type { CommentRequest } from "../../model/issue.js";
import { isMerge, isTakeover } from "../../model/run.js";
import type { Author, Comment } from "../../model/stored/issue.js";
import { agentOf, threadOf } from "../../model/stored/run.js";
import type { WakeReport } from "../../model/wake.js";
import { assigneeToWake, mayWake } from "../../rules/issue-events.js";
import { mentionsIn, unknownMentionsIn } from "../../rules/mentions.js";
import { unknownMention } from "../../rules/notices.js";
import { whyNotDelegate, whyNotRead } from "../../rules/run-rights.js";
import { loadActingRun } from "../issues/authors.js";
import { appendComment, wakeMentioned } from "../issues/comments.js";
import { requireIssue } from "../issues/find.js";
import { resetLoopGuard } from "../issues/loop-guard.js";
import { addWake, requestStop } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { forbid } from "../replies/request-error.js";
import { derivedId } from "../store/ids.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import { predictWake, reportAssignee } from "./wake-reports.js";

export interface Commented {
  readonly comment: Comment;
  readonly replayed: boolean;
  readonly wakes: WakeReport[];
  /** Is present only if the request asked to interrupt. It is null if no run was live. */
  readonly interruptedRunId?: string | null;
}

export function createComment(
  plane: Plane,
  author: Author,
  reference: string,
  { body, interrupt, idempotencyKey }: CommentRequest,
): Promise<Commented> {
  return step(plane, async (tx) => {
    const [{ config }, run, found] = await Promise.all([
      loadCurrent(tx),
      loadActingRun(tx, author),
      requireIssue(tx, reference),
    ]);
    const agents = Object.keys(config.agents);
    const mentioned = mentionsIn(body, agents);
    if (run) {
      if (found.id !== run.issueId) forbid(whyNotRead(run, found.project));
      if (interrupt) forbid("Only a person's comment may interrupt a run.");
      for (const agent of mentioned) forbid(whyNotDelegate(config, agentOf(run), agent));
    }

    const owner = run ? `${run.agent}:${threadOf(run)}` : "";
    const aliasId = idempotencyKey && derivedId("comment", found.id, owner, idempotencyKey);
    const alias = await tx.peek(kinds.alias, aliasId);
    const first = await tx.peek(kinds.comment, alias?.target);
    if (first) return { comment: first, replayed: true, wakes: [] };

    const byPerson = run === undefined;
    const reset = byPerson ? await resetLoopGuard(tx, found) : found;
    const { issue, comment } = appendComment(tx, reset, "comment", body, author);
    tx.put(kinds.issue, issue);
    if (aliasId) tx.put(kinds.alias, { id: aliasId, target: comment.id });

    const assignee = assigneeToWake(issue, author);
    if (assignee)
      addWake(tx, { agent: assignee, issueId: issue.id, wakeReason: "issue_commented", byPerson });
    // An interrupted agent is woken even if it is not mentioned, so that its work continues.
    const interrupted = interrupt && issue.live && !isTakeover(issue.live) ? issue.live : null;
    const addressed = new Set(
      interrupted && !isMerge(interrupted) ? [...mentioned, interrupted.agent] : mentioned,
    );
    if (assignee) addressed.delete(assignee);
    wakeMentioned(tx, issue, [...addressed], author);
    if (interrupted) await requestStop(tx, interrupted.runId, "interrupted");

    const others = [...addressed].filter((agent) => mayWake(issue, author, agent));
    const mention = { issue, author, wakeReason: "issue_comment_mentioned" } as const;
    const reports = await Promise.all([
      others.some((agent) => agent === issue.assignee)
        ? []
        : reportAssignee(tx, assignee, { issue, author, wakeReason: "issue_commented" }),
      ...others.map((agent) => predictWake(tx, agent, mention)),
    ]);
    const unknown = unknownMentionsIn(body, agents).filter((name) => name !== assignee);
    return {
      comment,
      replayed: false,
      wakes: [...reports.flat(), ...unknown.map((name) => unknownMention(config, name))],
      ...(interrupt && { interruptedRunId: interrupted?.runId ?? null }),
    };
  });
}
