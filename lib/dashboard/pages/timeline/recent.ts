/** The runs that the timeline draws. */
import { type Client, collect } from "../../../client/client.js";
import type { StatusView } from "../../../model/operations.js";
import { isFinal, RunStatus, type RunView } from "../../../model/run.js";

/** These are also read unfiltered, since on AWS a run that has just ended is late to its new list. */
const newestRuns = 50;

export interface Recent {
  readonly status: StatusView;
  /** The waiting runs come first, in the order in which they will start. */
  readonly runs: RunView[];
  /** Ended runs that were created before this time are left out. Undefined if none is. */
  readonly horizon: number | undefined;
}

/** Reads up to `depth` runs of each ending, so that no number of waiters can crowd them out. */
export async function loadRecent(client: Client, depth: number): Promise<Recent> {
  const endings = RunStatus.options.filter(isFinal);
  const [status, newest, ...lists] = await Promise.all([
    client.getStatus(),
    client.listRuns({ limit: newestRuns }),
    ...endings.map((status) => collect((page) => client.listRuns({ status, ...page }), depth)),
  ]);
  const createdAt = (run: RunView): number => Date.parse(run.createdAt);
  const ends = lists.flatMap(({ items, nextCursor }) =>
    nextCursor === null ? [] : items.slice(-1).map(createdAt),
  );
  const horizon = ends.length > 0 ? Math.max(...ends) : undefined;
  // Every ending stops at the same time, or the older part would show only some kinds of them.
  const listed = [newest, ...lists]
    .flatMap(({ items }) => items)
    .filter((run) => createdAt(run) >= (horizon ?? 0));
  const all = [...status.waiting, ...status.parked, ...status.live, ...listed];
  return { status, runs: [...new Map(all.map((run) => [run.id, run])).values()], horizon };
}
