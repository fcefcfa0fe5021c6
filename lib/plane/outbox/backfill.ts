/**
 * Puts issues and runs in the lists that an older version did not write. The work is an outbox job,
 * so it resumes from its last page after a crash. Until it is done, filters use the wider lists.
 */
import { isDeepStrictEqual } from "node:util";
import { minuteMs } from "../../model/duration.js";
import type { BackfillWork, Installation } from "../../model/stored/installation.js";
import type { Plane } from "../ports/plane.js";
import { tableLimits } from "../ports/table.js";
import { loadInstallation, saveCurrent } from "../store/installation.js";
import { encode, keyOf } from "../store/kind.js";
import { kinds, listingOf } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { readEntries, readMany, tryDecode } from "../store/read.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { addOutboxJob } from "./outbox.js";

const jobId = "backfill";

/** A commit also holds the job and, on the last page, the installation. */
const pageSize = tableLimits.actionsPerCommit - 2;

/** A deploy replaces the functions one by one, so a second pass mends what the old ones wrote. */
const secondPassAfterMs = 15 * minuteMs;

/** Starts a pass over all issues and runs, if one is due and none is under way. */
export async function startBackfillIfDue(plane: Plane, { backfill }: Installation): Promise<void> {
  const isDue =
    backfill === undefined ||
    (backfill.passes < 2 && plane.now() >= backfill.at + secondPassAfterMs);
  if (!isDue) return;
  await step(plane, async (tx) => {
    if (!(await tx.peek(kinds.outboxJob, jobId))) addFirstPage(tx);
  });
}

/** Restarts the backfill, for a store that an older version has written to since. */
export function restartBackfill(plane: Plane): Promise<void> {
  return step(plane, async (tx) => {
    const [installation] = await Promise.all([
      loadInstallation(tx),
      tx.peekUnlessDamaged(kinds.outboxJob, jobId),
    ]);
    saveCurrent(tx, { ...installation, backfill: undefined });
    addFirstPage(tx);
  });
}

function addFirstPage(tx: Transaction): void {
  addOutboxJob(tx, { kind: "backfill_lists", list: "runs", after: null }, jobId);
}

/** Backfills one page, and returns the work that is left. Damaged records are skipped. */
export async function backfillPage(
  tx: Transaction,
  work: BackfillWork,
): Promise<BackfillWork | undefined> {
  const page = { cursor: work.after ?? undefined, limit: pageSize };
  const { items, nextCursor } = await readEntries(tx.plane.table, lists[work.list], page);
  const ids = items.map(({ id }) => id);
  if (ids.length > 0) await (work.list === "runs" ? relistRuns : relistIssues)(tx, ids);
  if (nextCursor !== null) return { ...work, after: nextCursor };
  if (work.list === "runs") return { ...work, list: "issues", after: null };

  const installation = await loadInstallation(tx);
  const passes = (installation.backfill?.passes ?? 0) + 1;
  saveCurrent(tx, { ...installation, backfill: { passes, at: tx.now } });
  return undefined;
}

/** Rewrites the runs whose lists differ from those that this version gives them. */
async function relistRuns(tx: Transaction, ids: readonly string[]): Promise<void> {
  const items = await tx.plane.table.getMany(ids.map((id) => keyOf(kinds.run, id)));
  const misplaced = items.flatMap((item) => {
    const run = tryDecode(kinds.run.schema, item, new Set());
    return run && !isDeepStrictEqual(item?.listed, encode(kinds.run, run, "").listed) ? run.id : [];
  });
  const runs = await Promise.all(misplaced.map((id) => tx.get(kinds.run, id)));
  for (const run of runs) if (run) tx.put(kinds.run, run);
}

/** Reads the listings before the issues, so that a later change to an issue fails the commit. */
async function relistIssues(tx: Transaction, ids: readonly string[]): Promise<void> {
  await Promise.all(ids.map((id) => tx.reader.read(keyOf(kinds.listing, id))));
  for (const issue of await readMany(tx.plane.table, kinds.issue, ids, new Set())) {
    const listing = listingOf(issue);
    const stored = await tx.peekUnlessDamaged(kinds.listing, issue.id);
    if (!isDeepStrictEqual(stored, listing)) tx.put(kinds.listing, listing);
  }
}
