import type { SpendView } from "../../../model/operations.js";
import { scopeName } from "../../../model/phrases.js";
import { nextMonthAt } from "../../../rules/budgets.js";
import { waitIn } from "../../../rules/decisions.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import { loadSpend } from "../../accounts/spend.js";
import type { Candidate, WaitCheck } from "../check.js";

export const budgetIsLeft: WaitCheck<Candidate, SpendView[]> = {
  reason: "budget.blocked",
  load: (tx, { agent, issue }) => loadSpend(tx, agent, issue?.project ?? null),
  decide({ now }, spend) {
    const spent = spend.find(({ state }) => state === "blocked");
    return spent && { ...waitIn(waitQueues.budget(spent.scope)), until: nextMonthAt(now) };
  },
  waitsFor: (scope) => `the budget of ${scopeName(scope)}`,
  explain: (scope) => ({
    message: `${scopeName(scope)} has used this month's budget. Raise it in the config.`,
    command: "wakelock apply",
  }),
};
