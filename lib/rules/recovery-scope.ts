/** Where a parked run's agent goes when its account's gate reopens. */
import type { Run } from "../model/stored/run.js";
import { scopeOf } from "./budgets.js";
import { hasMention } from "./merged-wakes.js";
import { type ScreeningFacts, whyIneligible } from "./screening.js";
import type { Deferred, Dropped } from "./verdict.js";
import { waitQueues } from "./wait-queues.js";

export type Scope =
  | { readonly scope: "issue"; readonly issueId: string }
  | { readonly scope: "none" }
  | { readonly scope: "dropped"; readonly reason: string };

export function recoveryScope(parked: Run, { issue, openBlockers }: ScreeningFacts): Scope {
  if (parked.issueId === null) return { scope: "none" };
  if (!issue) return { scope: "dropped", reason: "issue_not_found" };

  const lost = whyIneligible(parked, issue);
  if (lost) return { scope: "dropped", reason: lost.reason };

  const onlyMentioned = hasMention(parked.demand) && issue.assignee !== parked.agent;
  if (openBlockers.length > 0 && !onlyMentioned) {
    return { scope: "dropped", reason: "issue_dependencies_blocked" };
  }
  return { scope: "issue", issueId: issue.id };
}

/** Whether what stops a scoped recovery leaves the agent free to look for other work. */
export function wantsOtherWork(
  stop: Dropped | Deferred | undefined,
  project: string | null,
): boolean {
  if (stop?.reason === "paused" && project !== null) {
    return stop.waitingFor === waitQueues.pause(scopeOf.project(project));
  }
  return (
    stop?.reason === "budget.blocked" || stop?.reason === "heartbeat.worktree_execution_cutoff"
  );
}
