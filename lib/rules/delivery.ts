/** The state of an issue's change on its way to the target branch. */
import type { Config, Project } from "../model/config.js";
import { lookUp, Priority } from "../model/fields.js";
import { isClosed } from "../model/issue.js";
import { mergeAgent } from "../model/run.js";
import type { Delivery } from "../model/stored/change.js";
import type { Issue } from "../model/stored/issue.js";
import { sortable } from "./wait-queues.js";
import { worktreeIdOf } from "./workspace-binding.js";

/** A field that is given as undefined is removed. */
export function withDelivery(issue: Issue, changes: Delivery): Issue {
  const fields = Object.entries({ ...issue.delivery, ...changes }).filter(
    ([, value]) => value !== undefined,
  );
  const { delivery: _, ...rest } = issue;
  return fields.length > 0 ? { ...rest, delivery: Object.fromEntries(fields) } : rest;
}

/** Whether a run's work must pass a stage before its issue is done. */
export function hasStages(project: Project | undefined): boolean {
  return Boolean(project?.verify ?? project?.review ?? project?.merge);
}

export function stageOf({ delivery }: Issue): "review" | "merge" | null {
  if (delivery?.request) return "merge";
  return delivery?.reviewHead === undefined ? null : "review";
}

/** False for an issue that works in another issue's worktree, and so has no branch of its own. */
export function ownsWorktree(issue: Issue): boolean {
  return worktreeIdOf(issue)?.endsWith(`:${issue.identifier}`) ?? false;
}

export function hasUnmergedCommits(issue: Issue): boolean {
  const { change, delivery } = issue;
  return ownsWorktree(issue) && !!change?.ahead && delivery?.merged?.head !== change.head;
}

/** False once the issue is closed, or rests in review with nothing to merge. */
export function hasUnfinishedWork(issue: Issue): boolean {
  const { status, live, pending, parked } = issue;
  if (isClosed(status)) return live !== null;
  const hasRun = live !== null || Object.keys({ ...pending, ...parked }).length > 0;
  return status !== "in_review" || hasRun || hasUnmergedCommits(issue);
}

/** Ends the stages that a change to the issue has made pointless. `saveIssue` applies it. */
export function withoutStaleStages(before: Issue | undefined, issue: Issue): Issue {
  const { status, change, delivery } = issue;
  if (!delivery) return issue;
  const isNewStatus = status !== before?.status;
  const isSetAside =
    isNewStatus && (isClosed(status) || status === "blocked" || status === "backlog");
  const isStale = (head: string | null | undefined): boolean =>
    isSetAside || (typeof head === "string" && head !== change?.head);
  const kept = withDelivery(issue, {
    ...(isStale(delivery.request?.head) && { request: undefined }),
    ...(isStale(delivery.reviewHead) && { reviewHead: undefined }),
    ...(isNewStatus && isClosed(status) && { auto: undefined, queuedAt: undefined }),
    ...(isNewStatus && { cancelledRunId: undefined }),
    ...(status !== "blocked" && { question: undefined }),
    ...(status !== "done" && { closedByMerge: undefined }),
  });
  const isUnderWay = status === "in_progress" || stageOf(kept) !== null;
  return isUnderWay ? kept : withDelivery(kept, { conflict: undefined });
}

/** Names the branch that the issue's merges move, by its repository or its remote. */
export function targetIdOf(issue: Issue, pushes: boolean): string {
  const { change, project } = issue;
  if (!change) return `${project}:`;
  return `${(pushes && change.remoteId) || change.repositoryId}:${change.target ?? ""}`;
}

export function branchOfTarget(targetId: string | undefined): string | undefined {
  return targetId?.slice(targetId.lastIndexOf(":") + 1) || undefined;
}

/** What must end on the issue before its merge may start, if anything must. */
export function whatMergeAwaits(issue: Issue): "assignee" | "children" | undefined {
  const { assignee, pending, parked, unsettledChildren, unmergedChildren } = issue;
  if (!issue.delivery?.request || !(mergeAgent in pending)) return undefined;
  if ([pending, parked].some((runs) => Object.hasOwn(runs, assignee ?? ""))) return "assignee";
  return unsettledChildren > 0 || unmergedChildren ? "children" : undefined;
}

/**
 * The issue's place among those that conflict with one target, of which only the first is mended.
 * An issue that has no run, or is on hold, gives up its place so that the others can go on.
 */
export function conflictRankOf(issue: Issue): string | undefined {
  const { conflict, queuedAt = issue.createdAt } = issue.delivery ?? {};
  const runs = Object.keys(issue.pending).length + Object.keys(issue.parked).length;
  if (!conflict || issue.hold || (!issue.live && runs === 0)) return undefined;
  const priority = Priority.options.indexOf(issue.priority);
  return `${conflict.begun ? 0 : 1}#${priority}#${sortable(queuedAt)}#${issue.id}`;
}

/** The agent in whose surroundings a merge verifies: the change's author, or else the assignee. */
export function authorOfChange(config: Config, issue: Issue | undefined): string {
  const names = [issue?.change?.agent, issue?.assignee];
  return names.find((name) => name && lookUp(config.agents, name)) ?? "";
}

/** Which copy of a project's base branch its merges move. Undefined until it has `merge`, or has merged. */
export function mergesIntoOf(
  config: Config,
  mergedProjects: readonly string[] | undefined,
  name: string | null,
): "local" | "remote" | undefined {
  const merge = lookUp(config.projects, name)?.merge;
  if (merge?.push) return "remote";
  return merge || mergedProjects?.includes(name ?? "") ? "local" : undefined;
}

/** False once the parent's branch has been merged, after which its children go to the base branch. */
export function mergesIntoParent(parent: Issue | undefined): boolean {
  return !parent?.delivery?.closedByMerge;
}

/** An issue that is done and has a pull request is taken to have been merged there. */
export function isClosedUnmerged(issue: Issue): boolean {
  const isMergedElsewhere = issue.status === "done" && issue.pullRequestUrl !== null;
  return isClosed(issue.status) && hasUnmergedCommits(issue) && !isMergedElsewhere;
}
