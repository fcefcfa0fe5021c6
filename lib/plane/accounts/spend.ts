/** Usage, which is stored in small tallies. `totals.ts` keeps their sums for the budgets. */

import type { Config } from "../../model/config.js";
import type { SpendView } from "../../model/operations.js";
import { isAgentRun, type Usage } from "../../model/run.js";
import type { ClaimedRun } from "../../model/stored/run.js";
import type { Amounts } from "../../model/stored/spend.js";
import {
  budgetOf,
  chargedScopesOf,
  monthOf,
  scopeOf,
  spendOf,
  sumOf,
  warningShare,
} from "../../rules/budgets.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { addAlert } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { handlerStep } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { addToTotal, loadAmounts, totalIdOf } from "./totals.js";

function budgeted(config: Config, scopes: readonly string[]): string[] {
  return scopes.filter((scope) => budgetOf(config, scope));
}

/** Loads this month's spend in each of the scopes that has a budget. `more` is yet to be charged. */
export async function loadSpend(
  tx: Transaction,
  wanted: readonly string[],
  more: readonly Amounts[] = [],
): Promise<SpendView[]> {
  const { config, revision } = await loadCurrent(tx);
  const scopes = budgeted(config, wanted);
  if (scopes.length === 0) return [];
  const amountsIn = await tx.once("spend", () => loadAmounts(tx, monthOf(tx.now), revision));
  return scopes.map((scope) => spendOf(config, scope, [...amountsIn(scope), ...more]));
}

/** Whether the run's account is over its budget, once the run's final `usage` is charged. */
export async function loadIsAccountSpent(
  tx: Transaction,
  run: ClaimedRun,
  usage: Usage = run.usage,
): Promise<boolean> {
  const costUsd = Math.max(0, usage.costUsd - run.usage.costUsd);
  const tokens = Math.max(0, usage.tokens - run.usage.tokens);
  const more = [{ costUsd, tokens, runs: 0 }];
  const [spend] = await loadSpend(tx, [scopeOf.account(run.account)], more);
  return spend?.state === "blocked";
}

export function tallyIdOf({ agent, project, claim, account }: ClaimedRun, month: string): string {
  return `${month}/${agent}:${project ?? ""}:${claim.agentSlot}:${account}`;
}

/**
 * Adds to the tally of the run's slot, which no other run can be writing. If a budget applies, it
 * also adds to that tally's total. A refund may let a waiting run start.
 */
export async function charge(
  tx: Transaction,
  run: ClaimedRun,
  { costUsd = 0, tokens = 0, runs = 0 }: Partial<Amounts>,
): Promise<void> {
  if (!isAgentRun(run) || (costUsd === 0 && tokens === 0 && runs === 0)) return;
  const { agent, project, account } = run;
  const amounts = { costUsd, tokens, runs };
  const month = monthOf(runs === 0 ? tx.now : run.claim.at);
  const id = tallyIdOf(run, month);
  tx.prefetch(kinds.tally, id);
  const { config, revision } = await loadCurrent(tx);
  const scopes = budgeted(config, chargedScopesOf(run));
  if (scopes.length > 0) await addToTotal(tx, totalIdOf(month, id), { revision, scopes }, amounts);
  const tally = await tx.peekUnlessDamaged(kinds.tally, id);
  tx.put(kinds.tally, { id, agent, project, account, ...sumOf([tally, amounts]) });
  if (runs < 0) for (const scope of scopes) tx.afterCommit.admitNextIn(waitQueues.budget(scope));
  else if (scopes.length > 0) tx.afterCommit.run(() => warnOfBudgets(tx.plane, scopes));
}

/** Warns once for each month, scope and budget. */
function warnOfBudgets(plane: Plane, scopes: readonly string[]): Promise<void> {
  return handlerStep(plane, async (tx) => {
    const spend = await loadSpend(tx, scopes);
    for (const { scope, state, budget, costUsd, tokens, runs } of spend) {
      const limits = [budget?.monthlyUsd, budget?.monthlyTokens, budget?.monthlyRuns].join();
      const id = `warned:${monthOf(tx.now)}:${scope}:${limits}`;
      if (state === "ok" || (await tx.peek(kinds.marker, id))) continue;
      tx.put(kinds.marker, { id });
      const used = `$${costUsd.toFixed(2)}, ${tokens} tokens and ${runs} runs`;
      const warning = `The budget of ${scope} is at least ${warningShare * 100}% used, by ${used}.`;
      const isAccount = scope.startsWith(scopeOf.account(""));
      const next = `At 100% its runs ${isAccount ? "take their next account, or wait" : "wait"}.`;
      await addAlert(tx, { event: "budget_warning", text: `${warning} ${next}` });
    }
  });
}
