/** Counts the runs since a person's last input. A limit on that count ends loops between agents. */

import type { Issue } from "../../model/stored/issue.js";
import { withDelivery } from "../../rules/delivery.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";

/** Counts the unattended runs on a person's issue and on all that agents made from it. */
export async function loadFamilyRuns(tx: Transaction, issue: Issue | undefined): Promise<number> {
  // An issue that a person is creating in this step has no family yet.
  if (!issue || (issue.familyId === null && issue.createdAt === tx.now)) return 0;
  const [origin, family] = await Promise.all([
    issue.familyId === null ? issue : tx.peek(kinds.issue, issue.familyId),
    tx.peek(kinds.family, issue.familyId ?? issue.id),
  ]);
  return (origin?.unattendedRuns ?? 0) + (family?.unattendedRuns ?? 0);
}

/** Counts a run, or with -1 takes it back. The caller saves the issue. */
export async function countRun(tx: Transaction, issue: Issue, change: 1 | -1): Promise<Issue> {
  if (issue.familyId !== null) {
    const runs = (await tx.peek(kinds.family, issue.familyId))?.unattendedRuns ?? 0;
    tx.put(kinds.family, { id: issue.familyId, unattendedRuns: Math.max(0, runs + change) });
  }
  return { ...issue, unattendedRuns: Math.max(0, issue.unattendedRuns + change) };
}

/** Resets the counts after a person's input. The caller saves the issue. */
export async function resetLoopGuard(tx: Transaction, issue: Issue): Promise<Issue> {
  const familyId = issue.familyId ?? issue.id;
  if (await tx.peek(kinds.family, familyId)) tx.delete(kinds.family, familyId);
  const counts = { verifyFailures: undefined, reviewRounds: undefined, mergeFailures: undefined };
  return withDelivery({ ...issue, unattendedRuns: 0 }, counts);
}
