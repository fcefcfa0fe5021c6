/** The checks of whether an agent may work on an issue at all. */
import { lookUp } from "../../../model/fields.js";
import type { Issue } from "../../../model/stored/issue.js";
import { isClosedTo, isExplicit, isUninvited } from "../../../rules/merged-wakes.js";
import { loadFamilyRuns } from "../../issues/loop-guard.js";
import type { DropCheck } from "../check.js";

function updateCommand({ identifier }: Issue, flags: string): string {
  return `\`wakelock issue update ${identifier} ${flags}\``;
}

const unattendedLimit: DropCheck<number> = {
  reason: "unattended_limit",
  load: (tx, { issue }) => loadFamilyRuns(tx, issue),
  drops: ({ issue, config: { settings } }, familyRuns) =>
    issue !== undefined &&
    (issue.unattendedRuns >= settings.unattendedRunsPerIssue ||
      familyRuns >= settings.unattendedRunsPerFamily),
  message: "Agents have used all the runs that they get with no input from a person.",
  advise: ({ identifier }) =>
    `agents have used all their runs on ${identifier}, until a person comments.`,
};

export const eligibility: readonly DropCheck[] = [
  {
    reason: "agent_not_found",
    drops: ({ config, agent }) => !lookUp(config.agents, agent),
    message: "Its agent is not in the config.",
    advise(issue, agent) {
      const reassign = `run ${updateCommand(issue, "--assignee AGENT")}`;
      const instead = agent === issue.assignee ? reassign : "comment to wake another";
      return `it is not in the config. Add it again, or ${instead}.`;
    },
  },
  {
    reason: "issue_not_found",
    drops: ({ issueId, issue }) => issueId !== null && !issue,
    message: "Its issue does not exist.",
    advise: ({ identifier }) => `there is no issue ${identifier}.`,
  },
  {
    reason: "issue_terminal_status",
    drops: (candidate) => candidate.issue !== undefined && isClosedTo(candidate, candidate.issue),
    message: "Its issue was closed.",
    advise: (issue) =>
      `${issue.identifier} is closed (${issue.status}). Reopen it with ${updateCommand(issue, "--status todo")}.`,
  },
  {
    reason: "issue_assignee_changed",
    drops: (candidate) => candidate.issue !== undefined && isUninvited(candidate, candidate.issue),
    message: "Its issue is not assigned to its agent.",
    advise: ({ identifier }) => `${identifier} is assigned to another agent.`,
  },
  {
    reason: "issue_in_backlog",
    drops: ({ issue, demand }) => issue?.status === "backlog" && !isExplicit(demand),
    message: "Its issue was moved to the backlog.",
    advise: (issue) =>
      `${issue.identifier} is in the backlog. Start it with ${updateCommand(issue, "--status todo")}.`,
  },
  {
    reason: "review_not_wanted",
    drops: ({ issue, demand }) =>
      issue?.delivery?.reviewHead === undefined &&
      demand.reasons.includes("review_requested") &&
      demand.reasons.every(
        (reason) =>
          reason === "review_requested" || reason === "provider_quota_exhausted_recovered",
      ),
    message: "The commit that it was to review has been replaced, or a person has decided on it.",
    advise: ({ identifier }) => `${identifier} has no change that waits for its review.`,
  },
  unattendedLimit,
  {
    reason: "heartbeat.worktree_execution_cutoff",
    drops({ issue, config, demand }) {
      const cutoff = config.settings.worktreeExecutionCutoff;
      if (!issue || cutoff === undefined) return false;
      return issue.createdAt < Date.parse(cutoff) && !demand.byPerson;
    },
    message: "Its issue is older than worktreeExecutionCutoff.",
    advise: ({ identifier }) =>
      `${identifier} is older than worktreeExecutionCutoff, so it runs only when a person asks.`,
  },
];
