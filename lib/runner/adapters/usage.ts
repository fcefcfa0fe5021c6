import type { Ending, RunSpec } from "../../model/protocol.js";
import type { Usage } from "../../model/run.js";

type Operation = (a: number, b: number) => number;

export const noUsage: Usage = { costUsd: 0, tokens: 0 };

/** The running totals that were stored with the session. They have been charged already. */
export function storedTotals({ session }: Pick<RunSpec, "session">): Usage {
  return { costUsd: session?.totals.costUsd ?? 0, tokens: session?.totals.tokens ?? 0 };
}

export function combineUsage(a: Usage, b: Usage, operation: Operation): Usage {
  // Rounded, since a difference of two sums of dollars is rarely exact.
  const costUsd = Number(operation(a.costUsd, b.costUsd).toFixed(9));
  return { costUsd, tokens: operation(a.tokens, b.tokens) };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return combineUsage(a, b, (x, y) => x + y);
}

export function budgetExceeded(what: string): Ending {
  return {
    outcome: "failed",
    code: "budget_exceeded",
    message:
      `The run was stopped because it used the ${what} left in this month's budget. ` +
      "Raise `budget` in the config, or wait for the next month.",
  };
}
