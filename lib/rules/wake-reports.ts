/** What a reply says of whom an action woke, and of why it did not wake others. */
import type { Config } from "../model/config.js";
import { isClosed } from "../model/issue.js";
import { suggestName } from "../model/nearest.js";
import type { Issue } from "../model/stored/issue.js";
import type { WakeReport } from "../model/wake.js";
import type { DropReason } from "./verdict.js";

/** The last two are for an issue with no assignee, and for a change of a kind that wakes nobody. */
export type NoWakeReason = DropReason | "issue_unassigned" | "not_a_trigger";

export function woken(agent: string): WakeReport {
  return { agent, woken: true, reason: null, message: `Woke ${agent}.` };
}

export function notWoken(issue: Issue, agent: string | null, reason: NoWakeReason): WakeReport {
  const { identifier, status } = issue;
  const update = `wakelock issue update ${identifier}`;
  const retry = `\`wakelock issue retry ${identifier}\``;
  const instead =
    agent === issue.assignee ? `run \`${update} --assignee AGENT\`` : "comment to wake another";
  const causes: Record<NoWakeReason, string> = {
    agent_not_found: `it is not in the config. Add it again, or ${instead}.`,
    issue_not_found: `there is no issue ${identifier}.`,
    issue_terminal_status: `${identifier} is closed (${status}). Reopen it with \`${update} --status todo\`.`,
    issue_in_backlog: `${identifier} is in the backlog. Start it with \`${update} --status todo\`.`,
    issue_unassigned: `${identifier} has no assignee. Give it one with \`${update} --assignee AGENT\`.`,
    issue_assignee_changed: `${identifier} is assigned to another agent.`,
    unattended_limit: `agents have used all their runs on ${identifier}, until a person comments.`,
    "heartbeat.worktree_execution_cutoff": `${identifier} is older than worktreeExecutionCutoff, so it runs only when a person asks.`,
    not_a_trigger: `a change of this kind starts no run. To start one, comment or run ${retry}.`,
  };
  const who = agent === null ? "Woke no assignee" : `Did not wake ${agent}`;
  return { agent, woken: false, reason, message: `${who}: ${causes[reason]}` };
}

/** Why events on the issue do not wake its assignee, if they do not. */
export function whyAssigneeSleeps({ status, assignee }: Issue): NoWakeReason | undefined {
  if (isClosed(status)) return "issue_terminal_status";
  if (status === "backlog") return "issue_in_backlog";
  return assignee === null ? "issue_unassigned" : undefined;
}

export function unknownMention(config: Config, name: string): WakeReport {
  const suggestion = suggestName(name, Object.keys(config.agents));
  const message = `@${name} woke nobody: the config has no such agent. ${suggestion}`;
  return { agent: name, woken: false, reason: "agent_not_found", message };
}
