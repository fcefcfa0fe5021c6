/** What a run's own token may do. Each function gives the reason for a refusal, if there is one. */
import type { Config } from "../model/config.js";
import { lookUp } from "../model/fields.js";
import { limits } from "../model/limits.js";
import type { Issue } from "../model/stored/issue.js";
import type { Run } from "../model/stored/run.js";

function onlyComments({ takeover }: Run): string {
  return takeover
    ? "Inside `wakelock attach` you may read and comment. Leave it first, or use another terminal."
    : "This run was only mentioned, so it may read and comment but change nothing.";
}

export function whyNotRead(run: Run, project: string | null): string | undefined {
  if (project === run.project) return undefined;
  return run.project === null
    ? "This run has no project, so it may use only issues that have none."
    : `A run may use only the issues of its own project, ${run.project}.`;
}

export function whyNotUpdate(run: Run, issue: Issue): string | undefined {
  if (run.claim?.mentioned) return onlyComments(run);
  if (run.issueId !== null && [issue.id, issue.parentId].includes(run.issueId)) return undefined;
  return (
    "A run may change only its own issue and that issue's children. " +
    `Comment on ${issue.identifier} instead.`
  );
}

export function whyNotCreate(run: Run): string | undefined {
  if (run.claim?.mentioned) return onlyComments(run);
  if (run.issuesCreated < limits.issuesPerRun) return undefined;
  return `A run may create at most ${limits.issuesPerRun} issues. List the rest in a comment.`;
}

/** Delegating is assigning an issue to another agent, or mentioning one. */
export function whyNotDelegate(config: Config, from: string, to: string): string | undefined {
  if (from === to || lookUp(config.agents, from)?.canDelegateTo.includes(to)) return undefined;
  return `Agent ${from} may not assign or @mention ${to}, which is not in its canDelegateTo.`;
}
