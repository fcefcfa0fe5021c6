import { accountsOf, type Config } from "../../model/config.js";
import type { AccountView, StatusView } from "../../model/operations.js";
import { isLive, isPending } from "../../model/run.js";
import { allScopes, monthOf, spendOf } from "../../rules/budgets.js";
import { initialGate } from "../../rules/gate.js";
import { rankOf } from "../../rules/lines.js";
import { readCurrent } from "../installation.js";
import type { Plane } from "../plane.js";
import { maxRunnersRead } from "../runs/facts.js";
import { readTallies } from "../spend.js";
import { kinds, lists } from "../store/kinds.js";
import { readList, readMany } from "../store/read.js";
import { readRows, rows } from "../store/rows.js";
import { accountView, iso, runView } from "../views.js";
import { liveRunIdsOf } from "./holders.js";

const maxRunsListed = 1_000;

export async function readAccounts(plane: Plane, config: Config): Promise<AccountView[]> {
  const accounts = accountsOf(config);
  const gates = await readMany(plane.table, kinds.gate, accounts);
  return accounts.map((id) => accountView(gates.find((gate) => gate.id === id) ?? initialGate(id)));
}

export async function readStatus(plane: Plane): Promise<StatusView> {
  const { table } = plane;
  const now = plane.now();
  const { config, paused } = await readCurrent(plane);
  const [active, liveIds, accounts, tallies, environments] = await Promise.all([
    readList(
      table,
      kinds.run,
      lists.activeRuns,
      { limit: maxRunsListed },
      (run) => isPending(run.status) || run.awaitsRecovery,
    ),
    // From the slots, so that no number of waiters can crowd the live runs off the list.
    Promise.all(Object.keys(config.environments).map((name) => liveRunIdsOf(table, name))),
    readAccounts(plane, config),
    readTallies(plane, now),
    readEnvironments(plane, config),
  ]);
  const live = await readMany(table, kinds.run, liveIds.flat().slice(0, maxRunsListed));
  const waiting = active.items.filter(
    (run) => isPending(run.status) && !live.some(({ id }) => id === run.id),
  );
  return {
    now: iso(now),
    month: monthOf(now),
    paused,
    environments,
    live: live
      .filter((run) => isLive(run.status))
      .sort((a, b) => (a.claim?.at ?? 0) - (b.claim?.at ?? 0))
      .map(runView),
    waiting: waiting.sort((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1)).map(runView),
    parked: active.items.filter((run) => run.awaitsRecovery).map(runView),
    truncated: active.nextCursor !== null || liveIds.flat().length > maxRunsListed,
    accounts,
    spend: allScopes(config).map((scope) => spendOf(config, scope, tallies)),
  };
}

function readEnvironments(plane: Plane, config: Config): Promise<StatusView["environments"]> {
  const views = Object.entries(config.environments).map(
    async ([id, { kind, maxConcurrentRuns }]) => {
      const found = await readRows(plane.table, rows.runner, id, { limit: maxRunnersRead });
      const runners = found.map(({ sk, host, draining, since }) => ({
        leaseId: sk,
        host,
        draining,
        since: iso(since),
      }));
      return { id, kind, maxConcurrentRuns, runners };
    },
  );
  return Promise.all(views);
}
