/** Filtered lists of issues and runs, each read from the narrowest lists that hold its matches. */

import { limits } from "../../model/limits.js";
import { isFinal, type RunStatus } from "../../model/run.js";
import type { Installation } from "../../model/stored/installation.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import { matchesSearch } from "../../rules/search.js";
import { findIssue } from "../issues/find.js";
import { startBackfillIfDue } from "../outbox/backfill.js";
import type { Plane } from "../ports/plane.js";
import type { List } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import { inAnyStage, issueStageOf, listingLists, lists } from "../store/lists.js";
import { type Page, type PageRequest, readList } from "../store/read.js";
import { Transaction } from "../store/transaction.js";

/** It sorts after every order, which starts with a digit. */
const cursorBeforeAll = "~";

/** A field that is undefined matches anything. A null project matches issues that have none. */
export type IssueFilter = Partial<Pick<Issue, "status" | "project">> & {
  readonly assignee?: string;
  readonly parentId?: string;
};

export interface RunFilter {
  readonly status?: RunStatus;
  readonly agent?: string;
  readonly issueId?: string;
}

export async function readIssues(
  plane: Plane,
  installation: Installation,
  filter: IssueFilter,
  { search, ...page }: PageRequest & { readonly search?: string },
): Promise<Page<Issue>> {
  const { status, project, parentId } = filter;
  await startBackfillIfDue(plane, installation);
  const listing = installation.backfill && listingListFor(filter);
  // A listing's list is exact, unless its stage stands for two statuses.
  const isExact = listing && (!status || issueStageOf(status) === status);
  const candidates = [
    listing,
    status && !isExact && lists.issuesByStatus(status),
    project && !listing && lists.issuesByProject(project),
    parentId && lists.children(parentId),
  ];
  const narrowest = orElse(candidates, lists.issues);
  return search === undefined
    ? readList(plane.table, kinds.issue, narrowest, page, matches(filter))
    : searchIssues(plane, narrowest, search, page, matches(filter));
}

/** Titles have no index, so this reads the list. The issue that `search` names comes first. */
async function searchIssues(
  plane: Plane,
  candidates: List[],
  search: string,
  { cursor, limit }: PageRequest,
  isInFilter: (issue: Issue) => boolean,
): Promise<Page<Issue>> {
  const named = await findIssue(new Transaction(plane), search);
  const first = named && isInFilter(named) && cursor === undefined ? [named] : [];
  if (first.length === limit) return { items: first, nextCursor: cursorBeforeAll };
  const isFound = matchesSearch(search);
  const keep = (issue: Issue): boolean =>
    issue.id !== named?.id && isInFilter(issue) && isFound(issue);
  const page = { cursor, limit: limit - first.length, perRound: limits.pageSize };
  const rest = await readList(plane.table, kinds.issue, candidates, page, keep);
  return { ...rest, items: [...first, ...rest.items] };
}

/** Returns undefined for a filter that the issue's own lists serve. */
function listingListFor({ status, project, assignee }: IssueFilter): List | undefined {
  const staged = (listOf: (stage: string) => List): List =>
    status ? listOf(issueStageOf(status)) : inAnyStage(listOf);
  if (assignee === undefined) {
    if (project === undefined || (project !== null && !status)) return undefined;
    return staged((stage) => listingLists.byStageAndProject(stage, project));
  }
  if (project !== undefined) return staged((stage) => listingLists.byAll(stage, project, assignee));
  return status
    ? listingLists.byStageAndAssignee(issueStageOf(status), assignee)
    : listingLists.byAssignee(assignee);
}

/** `installation` is needed only for a filter by status. */
export async function readRuns(
  plane: Plane,
  installation: Installation | undefined,
  filter: RunFilter,
  page: PageRequest,
): Promise<Page<Run>> {
  const { status, agent, issueId } = filter;
  if (installation) await startBackfillIfDue(plane, installation);
  const byStatus = (wanted: RunStatus): List | false =>
    installation?.backfill ? lists.runsByStatus(wanted) : !isFinal(wanted) && lists.activeRuns;
  const candidates = [
    status && byStatus(status),
    agent && lists.runsByAgent(agent),
    issueId && lists.runsByIssue(issueId),
  ];
  return readList(plane.table, kinds.run, orElse(candidates, lists.runs), page, matches(filter));
}

function orElse(candidates: (List | false | "" | null | undefined)[], whole: List): List[] {
  const narrower = candidates.flatMap((list) => list || []);
  return narrower.length > 0 ? narrower : [whole];
}

function matches(filter: object): (record: object) => boolean {
  const wanted = Object.entries(filter).filter(([, value]) => value !== undefined);
  return (record) => wanted.every(([field, value]) => Reflect.get(record, field) === value);
}
