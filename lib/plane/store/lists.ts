/** The lists, and the index partitions that make up each. `docs/storage.md` describes them. */
import { IssueStatus } from "../../model/issue.js";
import type { RunStatus } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import type { ListPosition } from "../ports/table.js";
import type { List } from "./kind.js";

const listShards = 4;

function single(position: ListPosition, name: string): List {
  return { position, names: [name] };
}

function sharded(position: ListPosition, name: string): List {
  return { position, names: Array.from({ length: listShards }, (_, shard) => `${name}#${shard}`) };
}

/** Combines lists for reading. They must share a position. */
function union(first: List, ...others: List[]): List {
  const names = [first, ...others].flatMap((list) => list.names);
  return { position: first.position, names: [...new Set(names)] };
}

/** `todo` and `in_progress` are one stage, so that a claim does not rewrite the issue's listing. */
export function issueStageOf(status: IssueStatus): string {
  return status === "todo" || status === "in_progress" ? "active" : status;
}

/**
 * The group of statuses that a run is listed under. `active` is a deferred run in a wait queue.
 * Before the backfill it is also any run that an older version left unfinished.
 */
type RunStage =
  | Exclude<RunStatus, "deferred" | "claimed" | "running">
  | "active"
  | "delayed"
  | "live"
  | "awaiting";

export function runStageOf({ status, deferral, awaitsRecovery }: Run): RunStage {
  if (awaitsRecovery) return "awaiting";
  if (status === "deferred") return deferral?.lines.length ? "active" : "delayed";
  return status === "claimed" || status === "running" ? "live" : status;
}

function runsInStages(first: RunStage, ...others: RunStage[]): List {
  const listOf = (stage: RunStage): List => sharded(1, `runs:${stage}`);
  return union(listOf(first), ...others.map(listOf));
}

function runsByStatus(status: RunStatus): List {
  if (status === "deferred") return runsInStages("active", "delayed");
  if (status === "parked") return runsInStages("awaiting", "parked");
  return runsInStages(status === "claimed" || status === "running" ? "live" : status);
}

/** The lists of an issue's listing, an item that gives the issue four more index positions. */
export const listingLists = {
  byAssignee: (assignee: string) => sharded(0, `listings:${assignee}`),
  byStageAndAssignee: (stage: string, assignee: string) =>
    sharded(1, `listings:${stage}:${assignee}`),
  byStageAndProject: (stage: string, project: string | null) =>
    sharded(2, `listings:${stage}:${project ?? ""}`),
  byAll: (stage: string, project: string | null, assignee: string) =>
    single(3, `listings:${stage}:${project ?? ""}:${assignee}`),
} as const;

/** One list for every stage of an issue. */
export function inAnyStage(listOf: (stage: string) => List): List {
  return IssueStatus.options
    .map(issueStageOf)
    .map(listOf)
    .reduce((all, list) => union(all, list));
}

export const lists = {
  issues: sharded(0, "issues"),
  issuesByStatus: (status: string) => sharded(1, `issues:${status}`),
  issuesByProject: (project: string) => single(2, `issues:${project}`),
  children: (parentId: string) => single(3, `children:${parentId}`),
  runs: sharded(0, "runs"),
  runsInStages,
  runsByStatus,
  /** The runs that are pending, live, or parked and awaiting recovery. */
  activeRuns: runsInStages("queued", "active", "delayed", "live", "awaiting"),
  runsByAgent: (agent: string) => sharded(2, `runs:${agent}`),
  runsByIssue: (issueId: string) => single(3, `runs:${issueId}`),
  waitQueues: single(0, "lines"),
  leases: single(0, "leases"),
  worktrees: single(0, "worktrees"),
  tokens: single(0, "tokens"),
} as const;
