import { accountsOf, type Config } from "../../model/config.js";
import { pick } from "../../model/fields.js";
import { RunnerView, type StatusQuery, type StatusView } from "../../model/operations.js";
import { isLive, type RunView } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { allScopes, monthOf, spendOf, talliesIn } from "../../rules/budgets.js";
import { folderIdOf } from "../../rules/placement.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { readTallies } from "../accounts/totals.js";
import type { Plane } from "../ports/plane.js";
import { iso } from "../replies/views.js";
import { readTakenSlots } from "../store/environments.js";
import { readCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { readMany, type Unreadable, withUnreadable } from "../store/read.js";
import { readRows, readRunners, rows } from "../store/rows.js";
import { readAccounts } from "./accounts.js";
import { readAttention } from "./attention.js";
import { runView } from "./run-view.js";
import { readSchedules } from "./schedules.js";
import { maxRunsListed, readWaiters } from "./waiters.js";

export async function readStatus(plane: Plane, { include }: StatusQuery = {}): Promise<StatusView> {
  const { table } = plane;
  const now = plane.now();
  const month = monthOf(now);
  const unreadable: Unreadable = new Set();
  const { config, paused } = await readCurrent(plane);
  // Live runs are read from the slots, so that no number of waiters can crowd them off the list.
  const slotReads = Object.keys(config.environments).map((name) =>
    readTakenSlots(table, waitQueues.environment(name), unreadable),
  );
  const tallyRead = readTallies(plane, month, unreadable);
  const [
    { waiting, parked, truncated, queues },
    slots,
    accounts,
    tallies,
    environments,
    attention,
  ] = await Promise.all([
    readWaiters(table, accountsOf(config), unreadable),
    Promise.all([
      readRows(table, rows.takeover, "all", { limit: maxRunsListed }, unreadable),
      ...slotReads,
    ]),
    readAccounts(plane, config, unreadable, tallyRead),
    tallyRead,
    readEnvironments(plane, config, unreadable),
    readAttention(table, unreadable),
  ]);
  const liveIds = slots.flat().map(({ runId }) => runId);
  const live = await readMany(table, kinds.run, liveIds.slice(0, maxRunsListed), unreadable);
  const issueIds = [live, waiting, parked].flat().flatMap(({ issueId }) => issueId ?? []);
  const issues = include
    ? await readMany(table, kinds.issue, [...new Set(issueIds)], unreadable)
    : [];
  const titles = new Map(issues.map(({ id, title }) => [id, title]));
  const holders = holdersByQueue(live.filter((run) => isLive(run.status)));
  const viewOf = (run: Run): RunView => {
    const view = { ...runView(run), issueTitle: titles.get(run.issueId ?? "") };
    if (!view.deferral) return view;
    const { waitingFor, holderRunId: firstHolderId } = view.deferral;
    const ahead = queues.get(waitingFor)?.indexOf(run.id) ?? -1;
    const placeInLine = ahead === -1 ? undefined : ahead + 1;
    const holderRunId = holders.get(waitingFor) ?? firstHolderId;
    return { ...view, deferral: { ...view.deferral, placeInLine, holderRunId } };
  };
  const status = {
    now: iso(now),
    month,
    paused,
    environments,
    ...attention,
    live: live
      .filter((run) => isLive(run.status))
      .sort((a, b) => (a.claim?.at ?? 0) - (b.claim?.at ?? 0))
      .map(viewOf),
    waiting: waiting.filter((run) => !live.some(({ id }) => id === run.id)).map(viewOf),
    parked: parked.map(viewOf),
    truncated: truncated || liveIds.length > maxRunsListed,
    accounts,
    schedules: await readSchedules(plane, config, unreadable),
    spend: allScopes(config).map((scope) => spendOf(config, scope, talliesIn(scope, tallies))),
  };
  return withUnreadable(status, unreadable);
}

/** A waiting run stores the holder that it last met, which may since have handed over. */
function holdersByQueue(live: readonly Run[]): Map<string, string> {
  const holders = new Map<string, string>();
  for (const { id, place, issueId } of live) {
    if (place) holders.set(waitQueues.folder(folderIdOf(place)), id);
    if (issueId) holders.set(waitQueues.issue(issueId), id);
  }
  return holders;
}

function readEnvironments(
  plane: Plane,
  config: Config,
  unreadable: Unreadable,
): Promise<StatusView["environments"]> {
  const views = Object.entries(config.environments).map(async ([id, settings]) => {
    const runners = (await readRunners(plane.table, id, unreadable)).map((runner) =>
      pick(RunnerView, { ...runner, leaseId: runner.sk, since: iso(runner.since) }),
    );
    return { id, kind: settings.kind, maxConcurrentRuns: settings.maxConcurrentRuns, runners };
  });
  return Promise.all(views);
}
