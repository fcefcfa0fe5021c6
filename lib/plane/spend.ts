/** Usage, which is stored in small tallies and summed on reading. */
import type { Config } from "../model/config.js";
import type { SpendView } from "../model/operations.js";
import type { Tally } from "../model/stored/resources.js";
import type { ClaimedRun } from "../model/stored/run.js";
import { budgetOf, monthOf, scopesOf, spendOf, warningShare } from "../rules/budgets.js";
import { lineOf } from "../rules/lines.js";
import { loadCurrent } from "./installation.js";
import { addAlert } from "./outbox.js";
import type { Plane } from "./plane.js";
import { kinds } from "./store/kinds.js";
import { readPartition } from "./store/read.js";
import { handlerTries, step } from "./store/step.js";
import type { Transaction } from "./store/transaction.js";

/** Far more than agents × projects × slots comes to. */
const maxTallies = 100_000;

export function readTallies(plane: Plane, now: number): Promise<Tally[]> {
  return readPartition(plane.table, kinds.tally, monthOf(now), { limit: maxTallies });
}

function budgetedScopes(config: Config, agent: string, project: string | null): string[] {
  return scopesOf(agent, project).filter((scope) => budgetOf(config, scope));
}

const talliesRead = new WeakMap<Transaction, Promise<Tally[]>>();

/** This month's spend in each of a run's scopes that has a budget. With none, nothing is read. */
export async function loadSpend(
  tx: Transaction,
  agent: string,
  project: string | null,
): Promise<SpendView[]> {
  const { config } = await loadCurrent(tx);
  const scopes = budgetedScopes(config, agent, project);
  if (scopes.length === 0) return [];
  const reading = talliesRead.get(tx) ?? readTallies(tx.plane, tx.now);
  talliesRead.set(tx, reading);
  const tallies = await reading;
  return scopes.map((scope) => spendOf(config, scope, tallies));
}

/** Adds to the tally of the run's slot, which no other run can be writing. A refund nudges. */
export async function charge(
  tx: Transaction,
  { agent, project, claim }: ClaimedRun,
  { costUsd = 0, tokens = 0, runs = 0 }: Partial<Pick<Tally, "costUsd" | "tokens" | "runs">>,
): Promise<void> {
  if (costUsd === 0 && tokens === 0 && runs === 0) return;
  const month = monthOf(runs === 0 ? tx.now : claim.at);
  const id = `${month}/${agent}:${project ?? ""}:${claim.agentSlot}`;
  const [tally, { config }] = await Promise.all([tx.get(kinds.tally, id), loadCurrent(tx)]);
  tx.put(kinds.tally, {
    id,
    agent,
    project,
    costUsd: (tally?.costUsd ?? 0) + costUsd,
    tokens: (tally?.tokens ?? 0) + tokens,
    runs: (tally?.runs ?? 0) + runs,
  });
  const scopes = budgetedScopes(config, agent, project);
  if (runs < 0) for (const scope of scopes) tx.hints.nudgeLine(lineOf.budget(scope));
  else if (scopes.length > 0) tx.hints.afterwards(() => warnOfBudgets(tx.plane, agent, project));
}

/** Warns once for each month, scope and budget. */
function warnOfBudgets(plane: Plane, agent: string, project: string | null): Promise<void> {
  const decide = async (tx: Transaction): Promise<void> => {
    for (const { scope, state, budget, costUsd, tokens, runs } of await loadSpend(
      tx,
      agent,
      project,
    )) {
      const limits = [budget?.monthlyUsd, budget?.monthlyTokens, budget?.monthlyRuns].join();
      const id = `warned:${monthOf(tx.now)}:${scope}:${limits}`;
      if (state === "ok" || (await tx.peek(kinds.marker, id))) continue;
      tx.put(kinds.marker, { id });
      const used = `$${costUsd.toFixed(2)}, ${tokens} tokens and ${runs} runs`;
      const warning = `The budget of ${scope} is at least ${warningShare * 100}% used, by ${used}.`;
      await addAlert(tx, { event: "budget_warning", text: `${warning} At 100% its runs wait.` });
    }
  };
  return step(plane, decide, handlerTries);
}
