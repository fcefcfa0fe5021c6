import { accountsOf, type Config } from "../../model/config.js";
import { limits } from "../../model/limits.js";
import type { AccountView, StatusView } from "../../model/operations.js";
import { isLive } from "../../model/run.js";
import { allScopes, monthOf, spendOf, talliesIn } from "../../rules/budgets.js";
import { initialGate } from "../../rules/gate.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { readTallies } from "../accounts/totals.js";
import type { Plane } from "../ports/plane.js";
import type { Table } from "../ports/table.js";
import { accountView, iso } from "../replies/views.js";
import { readCurrent } from "../store/installation.js";
import { decode, keyOf } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import {
  decodeEach,
  readMany,
  readPartition,
  type Unreadable,
  unreadableField,
} from "../store/read.js";
import { readRunners } from "../store/rows.js";
import { runView } from "./run-view.js";
import { maxRunsListed, readWaiters } from "./waiters.js";

/** An account whose gate cannot be read is left out, since it is not known to be open. */
export async function readAccounts(
  plane: Plane,
  config: Config,
  unreadable: Unreadable,
): Promise<AccountView[]> {
  const accounts = accountsOf(config);
  const items = await plane.table.getMany(accounts.map((id) => keyOf(kinds.gate, id)));
  const gates = accounts.flatMap((id, index) =>
    items[index]
      ? decodeEach([items[index]], (item) => decode(kinds.gate.schema, item), unreadable)
      : initialGate(id),
  );
  return gates.map(accountView);
}

export async function readStatus(plane: Plane): Promise<StatusView> {
  const { table } = plane;
  const now = plane.now();
  const month = monthOf(now);
  const unreadable: Unreadable = new Set();
  const { config, paused } = await readCurrent(plane);
  const [{ waiting, parked, truncated }, liveIds, accounts, tallies, environments] =
    await Promise.all([
      readWaiters(table, accountsOf(config), unreadable),
      // From the slots, so that no number of waiters can crowd the live runs off the list.
      Promise.all(
        Object.keys(config.environments).map((name) => readLiveRunIds(table, name, unreadable)),
      ),
      readAccounts(plane, config, unreadable),
      readTallies(plane, month, unreadable),
      readEnvironments(plane, config, unreadable),
    ]);
  const live = await readMany(table, kinds.run, liveIds.flat().slice(0, maxRunsListed), unreadable);
  return {
    now: iso(now),
    month,
    paused,
    environments,
    live: live
      .filter((run) => isLive(run.status))
      .sort((a, b) => (a.claim?.at ?? 0) - (b.claim?.at ?? 0))
      .map(runView),
    waiting: waiting.filter((run) => !live.some(({ id }) => id === run.id)).map(runView),
    parked: parked.map(runView),
    truncated: truncated || liveIds.flat().length > maxRunsListed,
    accounts,
    spend: allScopes(config).map((scope) => spendOf(config, scope, talliesIn(scope, tallies))),
    ...unreadableField(unreadable),
  };
}

function readEnvironments(
  plane: Plane,
  config: Config,
  unreadable: Unreadable,
): Promise<StatusView["environments"]> {
  const views = Object.entries(config.environments).map(
    async ([id, { kind, maxConcurrentRuns }]) => {
      const found = await readRunners(plane.table, id, unreadable);
      const runners = found.map(({ sk, host, draining, shortage, since }) => ({
        leaseId: sk,
        host,
        draining,
        shortage,
        since: iso(since),
      }));
      return { id, kind, maxConcurrentRuns, runners };
    },
  );
  return Promise.all(views);
}

async function readLiveRunIds(
  table: Table,
  environment: string,
  unreadable: Unreadable,
): Promise<string[]> {
  const [queue, page] = [waitQueues.environment(environment), { limit: limits.concurrentRuns }];
  return (await readPartition(table, kinds.slot, queue, page, unreadable)).map(
    ({ runId }) => runId,
  );
}
