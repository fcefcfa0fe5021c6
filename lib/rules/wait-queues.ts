/** The names of the things that runs wait for, and the order in which they wait. */
import { Priority } from "../model/fields.js";
import type { Run } from "../model/stored/run.js";

export const waitQueues = {
  pause: (scope: string) => `pause:${scope}`,
  hold: (issueId: string) => `hold:${issueId}`,
  budget: (scope: string) => `budget:${scope}`,
  blockers: (issueId: string) => `blockers:${issueId}`,
  account: (gateId: string) => `account:${gateId}`,
  runner: (environment: string) => `runner:${environment}`,
  issue: (issueId: string) => `issue:${issueId}`,
  folder: (folderId: string) => `folder:${folderId}`,
  teardown: (worktreeId: string) => `teardown:${worktreeId}`,
  /** For runs that the present runners cannot serve. Each has its own needs, so all are rechecked. */
  otherRunner: (environment: string) => `other-runner:${environment}`,
  beforeMerge: (issueId: string) => `before-merge:${issueId}`,
  conflicts: (targetId: string) => `conflicts:${targetId}`,
  agent: (agent: string) => `agent:${agent}`,
  environment: (environment: string) => `environment:${environment}`,
} as const;

/** Sorts queues by how many of their kind there can be: shared ones, folders, then issues. */
export function narrownessOf(queue: string): number {
  const isOf = (nameOf: (id: string) => string): boolean => queue.startsWith(nameOf(""));
  if (
    [
      waitQueues.hold,
      waitQueues.blockers,
      waitQueues.issue,
      waitQueues.teardown,
      waitQueues.beforeMerge,
    ].some(isOf)
  )
    return 2;
  return isOf(waitQueues.folder) ? 1 : 0;
}

/** A wait queue's name without its kind: `coder`, for `agent:coder`. */
export function nameInQueue(queue: string): string {
  return queue.slice(queue.indexOf(":") + 1);
}

/** A number as text that sorts as the number does. */
export function sortable(value: number): string {
  return String(Math.floor(value)).padStart(14, "0");
}

/**
 * Sorts by priority, then age. All queues share this one order, so the first of any set of waiters
 * is behind none of them, and queues cannot deadlock.
 */
export function rankOf(run: Pick<Run, "id" | "priority" | "requestedAt">): string {
  return `${Priority.options.indexOf(run.priority)}#${sortable(run.requestedAt)}#${run.id}`;
}

export interface Waiter {
  readonly runId: string;
  readonly rank: string;
}

/** Whether the head of a queue goes before this run. */
export function isAhead(head: Waiter | undefined, run: Run): boolean {
  return head !== undefined && head.runId !== run.id && head.rank < rankOf(run);
}
