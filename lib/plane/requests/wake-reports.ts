/** What a reply says of whom a request woke, and of why it did not wake others. */
import { isClosed } from "../../model/issue.js";
import type { Author, Issue } from "../../model/stored/issue.js";
import type { WakeReason, WakeReport } from "../../model/wake.js";
import { mayWake } from "../../rules/issue-events.js";
import { hypotheticalWake } from "../../rules/merged-wakes.js";
import { applyChecks, loadCandidate } from "../admission/admit.js";
import { agentChecks } from "../admission/checks.js";
import type { Transaction } from "../store/transaction.js";

interface Cause {
  readonly issue: Issue;
  readonly author: Author;
  readonly wakeReason: WakeReason;
}

const dropChecks = agentChecks.prechecks.filter((check) => "drops" in check);

/** Predicts the outcome of a wake that this step adds, by the checks of the wake step. */
export async function predictWake(
  tx: Transaction,
  agent: string,
  { issue, author, wakeReason }: Cause,
): Promise<WakeReport> {
  if (isClosed(issue.status)) return notWoken(issue, agent, "issue_terminal_status");
  const demand = hypotheticalWake(wakeReason, author.type === "person");
  const candidate = await loadCandidate(tx, { agent, issueId: issue.id, demand });
  const objection = await applyChecks(tx, dropChecks, { ...candidate, issue });
  if (objection?.outcome === "drop") return notWoken(issue, agent, objection.reason);
  return { agent, woken: true, reason: null, message: `Woke ${agent}.` };
}

/** Reports on the assignee. `woke` is the assignee, if this step added a wake for it. */
export async function reportAssignee(
  tx: Transaction,
  woke: string | undefined,
  cause: Cause,
): Promise<WakeReport[]> {
  const { issue, author } = cause;
  if (woke !== undefined) return [await predictWake(tx, woke, cause)];
  // An agent does not expect what it writes on its own issue to wake it.
  if (!mayWake(issue, author, issue.assignee)) return [];
  return [notWoken(issue, issue.assignee, whyNotWoken(issue))];
}

export function notWoken(issue: Issue, agent: string | null, reason: string): WakeReport {
  const { identifier } = issue;
  const other =
    reason === "issue_unassigned"
      ? `${identifier} has no assignee. Give it one with \`wakelock issue update ${identifier} --assignee AGENT\`.`
      : `a change of this kind starts no run. To start one, comment or run \`wakelock issue retry ${identifier}\`.`;
  const cause = dropChecks.find((check) => check.reason === reason)?.advise(issue, agent) ?? other;
  const who = agent === null ? "Woke no assignee" : `Did not wake ${agent}`;
  return { agent, woken: false, reason, message: `${who}: ${cause}` };
}

function whyNotWoken({ status, assignee }: Issue): string {
  if (isClosed(status)) return "issue_terminal_status";
  if (status === "backlog") return "issue_in_backlog";
  return assignee === null ? "issue_unassigned" : "not_a_trigger";
}
