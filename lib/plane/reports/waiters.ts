/** Reads the waiting and parked runs for `status`. If there are too many, it prefers the first. */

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

/** How many non-empty wait queues are listed by name, and how many of those are read. */
const maxQueues = { named: 10_000, read: 100 };

/** How many runs in no wait queue are listed, when the queues alone could fill the list. */
const maxOutsideQueues = 100;

export interface WaitingRuns {
  /** The pending runs, in rank order. */
  readonly waiting: Run[];
  /** The parked runs, newest first. */
  readonly parked: Run[];
  readonly truncated: boolean;
  /** The ids of the runs in each wait queue, in order. If `truncated`, only the first ones. */
  readonly queues: ReadonlyMap<string, readonly string[]>;
}

export async function readWaiters(
  table: Table,
  accounts: readonly string[],
  unreadable: Unreadable,
): Promise<WaitingRuns> {
  const all = lists.runsInStages("queued", "active", "delayed", "awaiting");
  const { items, nextCursor } = await readEntries(table, all, { limit: maxRunsListed });
  const fronts = nextCursor === null ? undefined : await readFronts(table, accounts, unreadable);
  const ids = fronts?.ids ?? items.map(({ id }) => id);
  const runs = await readMany(table, kinds.run, [...new Set(ids)], unreadable);
  const waiting = runs
    .filter((run) => isPending(run.status))
    .sort((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1));
  return {
    waiting,
    parked: runs.filter((run) => run.awaitsRecovery).sort((a, b) => b.createdAt - a.createdAt),
    truncated: nextCursor !== null,
    queues: fronts?.queues ?? queuesOf(waiting),
  };
}

function queuesOf(waiting: readonly Run[]): WaitingRuns["queues"] {
  const queues = new Map<string, string[]>();
  for (const { id, deferral } of waiting) {
    for (const name of deferral?.lines ?? []) queues.set(name, [...(queues.get(name) ?? []), id]);
  }
  return queues;
}

/** Reads the ids of the first runs of each wait queue, of parked runs, and of runs in no queue. */
async function readFronts(
  table: Table,
  accounts: readonly string[],
  unreadable: Unreadable,
): Promise<{ ids: string[] } & Pick<WaitingRuns, "queues">> {
  const idsOf = async (list: List, limit: number): Promise<string[]> =>
    (await readEntries(table, list, { limit })).items.map(({ id }) => id);
  const fronts = async (
    kind: typeof rows.waiter,
    owners: readonly string[],
  ): Promise<string[][]> => {
    const limit = Math.ceil(maxRunsListed / owners.length);
    const reads = owners.map((owner) => readRows(table, kind, owner, { limit }, unreadable));
    return (await Promise.all(reads)).map((front) => front.map(({ runId }) => runId));
  };
  // Shared queues are read first, so that the many queues of single issues cannot hide them.
  const queues = (await idsOf(lists.waitQueues, maxQueues.named))
    .sort((a, b) => narrownessOf(a) - narrownessOf(b))
    .slice(0, maxQueues.read);
  const [waiters, ...others] = await Promise.all([
    fronts(rows.waiter, queues),
    fronts(rows.parked, accounts),
    idsOf(lists.runsInStages("delayed"), maxOutsideQueues),
    idsOf(lists.runsInStages("queued"), maxOutsideQueues),
  ]);
  return {
    ids: [waiters, ...others].flat(2),
    queues: new Map(queues.map((name, index) => [name, waiters[index] ?? []])),
  };
}
