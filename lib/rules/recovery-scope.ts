/** Where a parked run's agent goes when its account's gate reopens. */

import type { Issue } from "../model/stored/issue.js";
import type { Run } from "../model/stored/run.js";
import { scopeOf } from "./budgets.js";
import type { Objection } from "./decisions.js";
import { hasMention, isClosedTo, isUninvited } from "./merged-wakes.js";
import { waitQueues } from "./wait-queues.js";

export type Scope =
  | { readonly scope: "issue"; readonly issueId: string }
  | { readonly scope: "none" }
  | { readonly scope: "dropped"; readonly reason: string };

export function recoveryScope(
  parked: Run,
  issue: Issue | undefined,
  openBlockers: readonly Issue[],
): Scope {
  if (parked.issueId === null) return { scope: "none" };
  if (!issue) return { scope: "dropped", reason: "issue_not_found" };

  if (isClosedTo(parked, issue)) return { scope: "dropped", reason: "issue_terminal_status" };
  if (isUninvited(parked, issue)) return { scope: "dropped", reason: "issue_assignee_changed" };

  const onlyMentioned = hasMention(parked.demand) && issue.assignee !== parked.agent;
  if (openBlockers.length > 0 && !onlyMentioned) {
    return { scope: "dropped", reason: "issue_dependencies_blocked" };
  }
  return { scope: "issue", issueId: issue.id };
}

/** Whether what stops a scoped recovery leaves the agent free to look for other work. */
export function wantsOtherWork(objection: Objection | undefined, project: string | null): boolean {
  if (!objection || objection.outcome === "fail") return false;
  if (objection.outcome === "wait" && objection.reason === "paused" && project !== null) {
    return objection.waitingFor === waitQueues.pause(scopeOf.project(project));
  }
  return (
    objection.reason === "budget.blocked" ||
    objection.reason === "heartbeat.worktree_execution_cutoff"
  );
}
