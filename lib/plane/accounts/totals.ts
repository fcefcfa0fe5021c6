/**
 * Running sums of a month's tallies, for the scopes that have a budget. An admission reads these
 * few items in place of all the tallies. The tallies stay the truth, and totals are recounted from
 * them after each `apply` and about once an hour while they are in use.
 */
import { isDeepStrictEqual } from "node:util";
import { hourMs } from "../../model/duration.js";
import type { Amounts, Tally, Total } from "../../model/stored/spend.js";
import { allScopes, budgetOf, sumOf, talliesIn } from "../../rules/budgets.js";
import type { Plane } from "../ports/plane.js";
import { graceMs } from "../store/grace-periods.js";
import { readCurrent } from "../store/installation.js";
import { keyOf, shardOf } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import { readPartition, type Unreadable } from "../store/read.js";
import { handlerStep } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";

/** With this many totals, two concurrent claims seldom write the same one. */
const totalShards = 16;

const recountEveryMs = hourMs;

/** This is far more than the product of agents, projects and slots. */
const maxTallies = 100_000;

/** The id of the total that a tally counts towards. */
export function totalIdOf(month: string, tallyId: string): string {
  return `${month}/${shardOf(tallyId, totalShards)}`;
}

export function readTallies(plane: Plane, month: string, unreadable: Unreadable): Promise<Tally[]> {
  return readPartition(plane.table, kinds.tally, month, { limit: maxTallies }, unreadable);
}

/** Skips damaged tallies, because one of them must not keep every run from starting. */
async function readTalliesToCount(plane: Plane, month: string): Promise<Tally[]> {
  const unreadable: Unreadable = new Set();
  const tallies = await readTallies(plane, month, unreadable);
  for (const problem of unreadable)
    plane.log.warn("A tally is left out of the budgets", { problem });
  return tallies;
}

function readTotals(plane: Plane, month: string): Promise<Total[]> {
  return readPartition(plane.table, kinds.total, month, { limit: totalShards }, new Set());
}

/**
 * Returns a function that gives the amounts spent in a budgeted scope. It uses the tallies until
 * all totals have been counted under `revision`. It also requests a recount if one is due.
 */
export async function loadAmounts(
  tx: Transaction,
  month: string,
  revision: string | null,
): Promise<(scope: string) => Amounts[]> {
  const totals = (await readTotals(tx.plane, month)).filter((each) => each.revision === revision);
  const isWhole = totals.length === totalShards;
  if (!isWhole || totals.some(({ recountAt }) => recountAt <= tx.now)) {
    requestRecount(tx, month, tx.now);
  }
  if (isWhole) return (scope) => totals.flatMap(({ byScope }) => byScope[scope] ?? []);
  const tallies = await readTalliesToCount(tx.plane, month);
  return (scope) => talliesIn(scope, tallies);
}

function requestRecount(tx: Transaction, month: string, at: number): void {
  tx.afterCommit.remind(keyOf(kinds.total, `${month}/0`), at);
}

/**
 * Adds a charge to a total, in the commit that adds it to its tally. A total from another revision
 * is marked as uncounted. Both cases change the total, so a concurrent recount notices.
 */
export async function addToTotal(
  tx: Transaction,
  id: string,
  { revision, scopes }: { readonly revision: string | null; readonly scopes: readonly string[] },
  amounts: Amounts,
): Promise<void> {
  const total = await tx.peekUnlessDamaged(kinds.total, id);
  const charges = (total?.charges ?? 0) + 1;
  if (total?.revision !== revision) {
    tx.put(kinds.total, { id, revision: null, byScope: {}, charges, recountAt: 0 });
    return;
  }
  const byScope = { ...total.byScope };
  for (const scope of scopes) byScope[scope] = sumOf([byScope[scope], amounts]);
  tx.put(kinds.total, { ...total, byScope, charges });
}

/** Counts a month's totals from its tallies: those that are due, or all. */
export async function recountTotals(
  plane: Plane,
  month: string,
  which: "due" | "all" = "due",
): Promise<void> {
  const { config, revision } = await readCurrent(plane);
  const scopes = allScopes(config).filter((scope) => budgetOf(config, scope));
  if (scopes.length === 0) return;

  // The totals are read before the tallies, so a charge that the tallies miss changes its total.
  const seen = new Map((await readTotals(plane, month)).map((total) => [total.id, total]));
  const isDue = (total: Total | undefined): boolean =>
    which === "all" || total?.revision !== revision || total.recountAt <= plane.now();
  const allIds = Array.from({ length: totalShards }, (_, shard) => `${month}/${shard}`);
  const ids = allIds.filter((id) => isDue(seen.get(id)));
  if (ids.length === 0) return;
  const tallies = await readTalliesToCount(plane, month);

  async function recount(tx: Transaction, id: string): Promise<void> {
    const total = await tx.peekUnlessDamaged(kinds.total, id);
    if (!isDeepStrictEqual(total, seen.get(id))) return;
    const own = tallies.filter((tally) => totalIdOf(month, tally.id) === id);
    const spent = scopes.map((scope) => [scope, talliesIn(scope, own)] as const);
    const byScope = Object.fromEntries(
      spent.flatMap(([scope, parts]) => (parts.length > 0 ? [[scope, sumOf(parts)]] : [])),
    );
    // A charge under the previous config may land after this, so the first count is redone soon.
    const isFirst = total?.revision !== revision;
    const planned = isFirst ? tx.now + graceMs(plane) : total.recountAt;
    const recountAt = planned > tx.now ? planned : tx.now + recountEveryMs;
    if (isFirst && id === ids.at(-1)) requestRecount(tx, month, recountAt);
    tx.put(kinds.total, { id, revision, byScope, charges: total?.charges ?? 0, recountAt });
  }
  for (const id of ids) await handlerStep(plane, (tx) => recount(tx, id));
}
