import { clipBytes } from "../../model/fields.js";
import { isClosed, type Notice } from "../../model/issue.js";
import { limits } from "../../model/limits.js";
import { nearestName } from "../../model/nearest.js";
import type { Author, Comment, Issue } from "../../model/stored/issue.js";
import { mayWake } from "../../rules/issue-events.js";
import { mentionsIn, unknownMentionsIn } from "../../rules/mentions.js";
import { unknownMention } from "../../rules/notices.js";
import { whyNotDelegate } from "../../rules/run-rights.js";
import { sortable } from "../../rules/wait-queues.js";
import { addAlert, addOutboxJob } from "../outbox/outbox.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { system } from "./authors.js";

/**
 * Adds a run's summary, which wakes only the agents that it mentions. The caller saves the issue.
 */
export async function addSummary(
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
  const summarised = appendComment(tx, issue, "summary", summary, author).issue;

  // A summary gets no API reply, so a notice reports the mentions that woke nobody.
  const refused = mentioned.flatMap((agent) => whyNotDelegate(config, author.name, agent) ?? []);
  const mistyped = unknownMentionsIn(summary, agents)
    .filter((name) => nearestName(name, agents) !== undefined)
    .map((name) => unknownMention(config, name).message);
  const problems = [...refused, ...mistyped];
  if (problems.length === 0) return summarised;
  const text = `The summary did not wake all whom it names. ${problems.join(" ")}`;
  return appendComment(tx, summarised, "notice", text, system).issue;
}

/**
 * Sets the issue's notice and adds it as a comment that wakes nobody. The caller saves the issue.
 */
export async function addNotice(tx: Transaction, issue: Issue, notice: Notice): Promise<Issue> {
  await addAlert(tx, {
    event: "notice",
    text: `${issue.identifier}: ${notice.message}`,
    issueIdentifier: issue.identifier,
    runId: notice.runId ?? undefined,
  });
  return { ...appendComment(tx, issue, "notice", notice.message, system).issue, notice };
}

export function appendComment(
  tx: Transaction,
  issue: Issue,
  kind: Comment["kind"],
  body: string,
  author: Author,
  review?: Comment["review"],
): { issue: Issue; comment: Comment } {
  const number = issue.commentCount + 1;
  const comment = tx.put(kinds.comment, {
    id: `${issue.id}/${sortable(number)}`,
    uuid: tx.plane.uuid(),
    issueId: issue.id,
    number,
    kind,
    review,
    body: clipBytes(body, limits.textBytes),
    author,
    createdAt: tx.now,
  });
  return { issue: { ...issue, commentCount: number, updatedAt: tx.now }, comment };
}

export function wakeMentioned(
  tx: Transaction,
  issue: Issue,
  mentioned: string[],
  author: Author,
): void {
  const agents = mentioned.filter((agent) => mayWake(issue, author, agent));
  if (agents.length === 0 || isClosed(issue.status)) return;
  const byPerson = author.type === "person";
  addOutboxJob(tx, { kind: "wake_mentioned", issueId: issue.id, agents, byPerson });
}
