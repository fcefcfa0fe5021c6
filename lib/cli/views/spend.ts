import type { SpendView } from "../../model/operations.js";
import { compact, dollars } from "../../model/phrases.js";
import type { Column } from "../layout.js";
import { dim, red, type Text, yellow } from "../text.js";

function of(used: number, limit: number | undefined, format: (amount: number) => string): Text {
  return [format(used), limit !== undefined && dim(` of ${format(limit)}`)];
}

/** Each amount, with its limit if the budget has one. */
export const amounts = {
  cost: ({ costUsd, budget }: SpendView) => of(costUsd, budget?.monthlyUsd, dollars),
  tokens: ({ tokens, budget }: SpendView) => of(tokens, budget?.monthlyTokens, compact),
  runs: ({ runs, budget }: SpendView) => of(runs, budget?.monthlyRuns, String),
};

export function budgetWarning({ state }: SpendView): Text {
  return state === "blocked" ? red("used up") : state === "warning" && yellow("nearly used up");
}

export const spendColumns: readonly Column<SpendView>[] = [
  { header: "COST", cell: amounts.cost, alignRight: true },
  { header: "TOKENS", cell: amounts.tokens, alignRight: true },
  { header: "RUNS", cell: amounts.runs, alignRight: true },
  { cell: budgetWarning },
];
