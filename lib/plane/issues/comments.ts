import { clipBytes } from "../../model/fields.js";
import { type CommentRequest, isClosed, type Notice } from "../../model/issue.js";
import { limits } from "../../model/limits.js";
import { nearestName } from "../../model/nearest.js";
import type { Author, Comment, Issue } from "../../model/stored/issue.js";
import { threadOf } from "../../model/stored/run.js";
import type { WakeReport } from "../../model/wake.js";
import { assigneeToWake, wakes } from "../../rules/issue-events.js";
import { sortable } from "../../rules/lines.js";
import { mentionsIn, unknownMentionsIn } from "../../rules/mentions.js";
import { whyNotDelegate, whyNotRead } from "../../rules/run-rights.js";
import { unknownMention } from "../../rules/wake-reports.js";
import { actingRunOf, system } from "../actor.js";
import { derivedId } from "../ids.js";
import { loadCurrent } from "../installation.js";
import { addAlert, addChore, addWake } from "../outbox.js";
import type { Plane } from "../plane.js";
import { forbid } from "../refusal.js";
import { requestStop } from "../runs/stop.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { predictWake, reportAssignee } from "../wakes/predict.js";
import { attend } from "./attendance.js";
import { requireIssue } from "./find.js";

export interface Commented {
  readonly comment: Comment;
  readonly replayed: boolean;
  readonly wakes: WakeReport[];
  /** Only if the request asked to interrupt. Null if no run was live. */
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
      actingRunOf(tx, author),
      requireIssue(tx, reference),
    ]);
    const agents = Object.keys(config.agents);
    const mentioned = mentionsIn(body, agents);
    if (run) {
      if (found.id !== run.issueId) forbid(whyNotRead(run, found.project));
      if (interrupt) forbid("Only a person's comment may interrupt a run.");
      for (const agent of mentioned) forbid(whyNotDelegate(config, run.agent, agent));
    }

    const owner = run ? `${run.agent}:${threadOf(run)}` : "";
    const aliasId = idempotencyKey && derivedId("comment", found.id, owner, idempotencyKey);
    const alias = aliasId ? await tx.peek(kinds.alias, aliasId) : undefined;
    const first = alias && (await tx.peek(kinds.comment, alias.target));
    if (first) return { comment: first, replayed: true, wakes: [] };

    const byPerson = run === undefined;
    const attended = byPerson ? await attend(tx, found) : found;
    const { issue, comment } = append(tx, attended, "comment", body, author);
    tx.put(kinds.issue, issue);
    if (aliasId) tx.put(kinds.alias, { id: aliasId, target: comment.id });

    const assignee = assigneeToWake(issue, author);
    if (assignee)
      addWake(tx, { agent: assignee, issueId: issue.id, wakeReason: "issue_commented", byPerson });
    // An interrupted agent is addressed whether or not it is named, so that its work goes on.
    const interrupted = interrupt ? issue.live : null;
    const addressed = new Set(interrupted ? [...mentioned, interrupted.agent] : mentioned);
    if (assignee) addressed.delete(assignee);
    wakeMentioned(tx, issue, [...addressed], author);
    if (interrupted) await requestStop(tx, interrupted.runId, "interrupted");

    const others = [...addressed].filter((agent) => wakes(issue, author, agent));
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

/** Adds a run's summary, which wakes only those that it names. The caller saves the issue. */
export async function withSummary(
  tx: Transaction,
  issue: Issue,
  summary: string,
  author: Author,
): Promise<Issue> {
  const { config } = await loadCurrent(tx);
  const agents = Object.keys(config.agents);
  const mentioned = mentionsIn(summary, agents);
  const allowed = mentioned.filter((agent) => !whyNotDelegate(config, author.name, agent));
  wakeMentioned(tx, issue, allowed, author);
  const summarised = append(tx, issue, "summary", summary, author).issue;

  // A summary gets no reply, so a comment tells of the agents that it named in vain.
  const refused = mentioned.flatMap((agent) => whyNotDelegate(config, author.name, agent) ?? []);
  const mistyped = unknownMentionsIn(summary, agents)
    .filter((name) => nearestName(name, agents) !== undefined)
    .map((name) => unknownMention(config, name).message);
  const problems = [...refused, ...mistyped];
  if (problems.length === 0) return summarised;
  const text = `The summary did not wake all whom it names. ${problems.join(" ")}`;
  return append(tx, summarised, "notice", text, system).issue;
}

/** Shows a notice, and keeps it as a comment, which wakes nobody. The caller saves the issue. */
export async function withNotice(tx: Transaction, issue: Issue, notice: Notice): Promise<Issue> {
  await addAlert(tx, {
    event: "notice",
    text: `${issue.identifier}: ${notice.message}`,
    issueIdentifier: issue.identifier,
    runId: notice.runId ?? undefined,
  });
  return { ...append(tx, issue, "notice", notice.message, system).issue, notice };
}

function append(
  tx: Transaction,
  issue: Issue,
  kind: Comment["kind"],
  body: string,
  author: Author,
): { issue: Issue; comment: Comment } {
  const number = issue.commentCount + 1;
  const comment = tx.put(kinds.comment, {
    id: `${issue.id}/${sortable(number)}`,
    uuid: tx.plane.uuid(),
    issueId: issue.id,
    number,
    kind,
    body: clipBytes(body, limits.textBytes),
    author,
    createdAt: tx.now,
  });
  return { issue: { ...issue, commentCount: number, updatedAt: tx.now }, comment };
}

function wakeMentioned(tx: Transaction, issue: Issue, mentioned: string[], author: Author): void {
  const agents = mentioned.filter((agent) => wakes(issue, author, agent));
  if (agents.length === 0 || isClosed(issue.status)) return;
  const byPerson = author.type === "person";
  addChore(tx, { kind: "wake_mentioned", issueId: issue.id, agents, byPerson });
}
