/** Checks on an issue's parent and blockers. */
import { limits } from "../../model/limits.js";
import type { Issue } from "../../model/stored/issue.js";
import { loadAncestors, loadEachChild } from "../issues/find.js";
import { tableLimits } from "../ports/table.js";
import { RequestError } from "../replies/request-error.js";
import { kinds } from "../store/kinds.js";
import { readMany } from "../store/read.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";

/** Bounds the search for a cycle. */
const maxIssuesSearched = 10_000;

/** Two edits could each add half of a cycle. Both write this marker, so one of them conflicts. */
async function serialiseEdits(tx: Transaction): Promise<void> {
  tx.put(kinds.marker, (await tx.get(kinds.marker, "relations")) ?? { id: "relations" });
}

export async function checkRelations(
  tx: Transaction,
  before: Issue | undefined,
  after: Issue,
): Promise<void> {
  const isMoved = after.parentId !== null && after.parentId !== before?.parentId;
  const added = after.blockedBy.filter((id) => !before?.blockedBy.includes(id));
  // No issue links to a new issue yet, so it cannot close a cycle.
  if (before && (isMoved || added.length > 0)) await serialiseEdits(tx);
  if (isMoved) await checkParent(tx, after, before !== undefined);
  if (before) await checkBlockers(tx, after, added);
  await recordDependants(tx, after, added);
}

async function checkParent(tx: Transaction, issue: Issue, mayHaveChildren: boolean): Promise<void> {
  const ancestors = await loadAncestors(tx, issue);
  if (ancestors.some(({ id }) => id === issue.id)) {
    const cause = `That parent is ${issue.identifier} itself or one of its descendants.`;
    throw new RequestError("invalid", "parent_cycle", `${cause} Choose another.`);
  }
  let depth = ancestors.length;
  let level = mayHaveChildren ? [issue.id] : [];
  while (level.length > 0 && depth <= limits.ancestors) {
    level = await loadChildIds(tx, level);
    if (level.length > 0) depth++;
  }
  if (depth > limits.ancestors) {
    const message =
      `An issue may have at most ${limits.ancestors} ancestors. ` +
      "Choose a parent nearer the top.";
    throw new RequestError("invalid", "too_many_ancestors", message);
  }
}

async function loadChildIds(tx: Transaction, parentIds: readonly string[]): Promise<string[]> {
  const ids: string[] = [];
  for (const parentId of parentIds) {
    for await (const child of loadEachChild(tx, parentId)) ids.push(child.id);
  }
  return ids;
}

async function checkBlockers(
  tx: Transaction,
  issue: Issue,
  added: readonly string[],
): Promise<void> {
  const seen = new Set(added);
  let level = added;
  while (level.length > 0) {
    if (seen.has(issue.id)) {
      const message =
        `${issue.identifier} would then wait for itself. ` +
        "Remove a blocker from the cycle first.";
      throw new RequestError("invalid", "blocker_cycle", message);
    }
    if (seen.size > maxIssuesSearched) {
      const cause = `Over ${maxIssuesSearched} issues stand behind these blockers.`;
      throw new RequestError("invalid", "too_many_blockers", `${cause} Remove some links.`);
    }
    const blockers = await readMany(tx.plane.table, kinds.issue, level);
    level = [...new Set(blockers.flatMap((each) => each.blockedBy))].filter((id) => !seen.has(id));
    for (const id of level) seen.add(id);
  }
}

/** Writes the reverse links first, since 50 exceed one commit. Orphans are ignored on read. */
export async function recordDependants(
  tx: Transaction,
  issue: Issue,
  blockerIds: readonly string[],
): Promise<void> {
  for (let start = 0; start < blockerIds.length; start += tableLimits.actionsPerCommit) {
    await step(tx.plane, async (page) => {
      for (const blockerId of blockerIds.slice(start, start + tableLimits.actionsPerCommit)) {
        page.overwrite(kinds.dependant, { id: `${blockerId}/${issue.id}`, issueId: issue.id });
      }
    });
  }
}
