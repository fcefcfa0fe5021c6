/** The waiting and parked runs that `status` shows. If there are too many, heads come first. */

import { isPending } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { narrownessOf, rankOf } from "../../rules/wait-queues.js";
import type { Table } from "../ports/table.js";
import type { List } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { readEntries, readMany, type Unreadable } from "../store/read.js";
import { readRows, rows } from "../store/rows.js";

export const maxRunsListed = 1_000;

/** Of the lines that have runs, how many are named, and how many of those are read. */
const maxLines = { named: 10_000, read: 100 };

/** Of the runs that stand in no line, when the lines alone could fill the list. */
const maxOutOfLine = 100;

export interface WaitingRuns {
  /** In the order of their lines. */
  readonly waiting: Run[];
  /** Newest first. */
  readonly parked: Run[];
  readonly truncated: boolean;
}

export async function readWaiters(
  table: Table,
  accounts: readonly string[],
  unreadable: Unreadable,
): Promise<WaitingRuns> {
  const all = lists.runsInStages("queued", "active", "delayed", "awaiting");
  const { items, nextCursor } = await readEntries(table, all, { limit: maxRunsListed });
  const ids =
    nextCursor === null
      ? items.map(({ id }) => id)
      : await readForemost(table, accounts, unreadable);
  const runs = await readMany(table, kinds.run, [...new Set(ids)], unreadable);
  return {
    waiting: runs
      .filter((run) => isPending(run.status))
      .sort((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1)),
    parked: runs.filter((run) => run.awaitsRecovery).sort((a, b) => b.createdAt - a.createdAt),
    truncated: nextCursor !== null,
  };
}

/** The ids of the front of each line, of each account's parked runs, and of runs in no line. */
async function readForemost(
  table: Table,
  accounts: readonly string[],
  unreadable: Unreadable,
): Promise<string[]> {
  const idsOf = async (list: List, limit: number): Promise<string[]> =>
    (await readEntries(table, list, { limit })).items.map(({ id }) => id);
  const fronts = async (kind: typeof rows.line, owners: readonly string[]): Promise<string[]> => {
    const limit = Math.ceil(maxRunsListed / owners.length);
    const reads = owners.map((owner) => readRows(table, kind, owner, { limit }, unreadable));
    return (await Promise.all(reads)).flat().map(({ runId }) => runId);
  };
  // Any number of issues can each have a line, and they must not hide the lines that all share.
  const lines = (await idsOf(lists.waitQueues, maxLines.named))
    .sort((a, b) => narrownessOf(a) - narrownessOf(b))
    .slice(0, maxLines.read);
  const found = await Promise.all([
    fronts(rows.line, lines),
    fronts(rows.parked, accounts),
    idsOf(lists.runsInStages("delayed"), maxOutOfLine),
    idsOf(lists.runsInStages("queued"), maxOutOfLine),
  ]);
  return found.flat();
}
