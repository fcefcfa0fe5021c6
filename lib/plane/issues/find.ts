import { isUuid } from "../../model/fields.js";
import { isClosed } from "../../model/issue.js";
import { limits } from "../../model/limits.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import { RequestError, type RequestErrorKind } from "../replies/request-error.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { readEach, readList, readMany } from "../store/read.js";
import type { Transaction } from "../store/transaction.js";

/** Peeks at an issue by its UUID or identifier, in any letter case. */
export async function findIssue(tx: Transaction, reference: string): Promise<Issue | undefined> {
  if (isUuid(reference)) return tx.peek(kinds.issue, reference.toLowerCase());
  if (!/^[\w-]{1,100}$/.test(reference)) return undefined;
  const alias = await tx.peek(kinds.alias, reference.toUpperCase());
  return alias && tx.peek(kinds.issue, alias.target);
}

export async function requireIssue(
  tx: Transaction,
  reference: string,
  kind: RequestErrorKind = "not_found",
): Promise<Issue> {
  const issue = await findIssue(tx, reference);
  if (issue) return issue;
  const message = `There is no issue "${reference}". Give an identifier such as APP-12, or a UUID.`;
  throw new RequestError(kind, "issue_not_found", message);
}

/** Adds what admission reads of an issue to the request that is about to be sent. */
export function prefetchIssue(tx: Transaction, id: string | null | undefined): void {
  tx.prefetch(kinds.issue, id);
  tx.prefetch(kinds.family, id);
}

/** Loads the issue's ancestors, nearest first. */
export async function loadAncestors(tx: Transaction, issue: Issue | undefined): Promise<Issue[]> {
  const ancestors: Issue[] = [];
  let parent = await tx.peek(kinds.issue, issue?.parentId);
  while (parent && ancestors.length <= limits.ancestors) {
    ancestors.push(parent);
    parent = await tx.peek(kinds.issue, parent.parentId);
  }
  return ancestors;
}

export function loadBlockers(tx: Transaction, issue: Issue | undefined): Promise<Issue[]> {
  const ids = issue?.blockedBy ?? [];
  return tx.once(`issues ${ids}`, () => readMany(tx.plane.table, kinds.issue, ids));
}

export async function loadOpenBlockers(
  tx: Transaction,
  issue: Issue | undefined,
): Promise<Issue[]> {
  return (await loadBlockers(tx, issue)).filter((blocker) => !isClosed(blocker.status));
}

/** Loads the issue's latest run from an index, which may lag. */
export async function loadLatestRun(tx: Transaction, issue: Issue): Promise<Run | undefined> {
  const list = lists.runsByIssue(issue.id);
  return (await readList(tx.plane.table, kinds.run, list, { limit: 1 })).items[0];
}

/** Loads an issue's children, newest first, from an index, which may lag. */
export async function* loadEachChild(tx: Transaction, parentId: string): AsyncGenerator<Issue> {
  for await (const child of readEach(tx.plane.table, kinds.issue, lists.children(parentId))) {
    if (child.parentId === parentId) yield child;
  }
}

export async function loadDescription(tx: Transaction, issue: Issue): Promise<string> {
  return issue.hasDescription ? ((await tx.peek(kinds.description, issue.id))?.text ?? "") : "";
}
