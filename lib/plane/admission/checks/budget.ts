import { accountListOf } from "../../../model/config.js";
import { anyOf, scopeName } from "../../../model/phrases.js";
import { nextMonthAt, scopeOf, scopesOf } from "../../../rules/budgets.js";
import { waitIn } from "../../../rules/decisions.js";
import { nameInQueue, waitQueues } from "../../../rules/wait-queues.js";
import { loadSpend } from "../../accounts/spend.js";
import type { Transaction } from "../../store/transaction.js";
import type { Candidate, WaitCheck } from "../check.js";

/** The scopes whose budgets stop the run. Accounts stop it only if all of its agent's are spent. */
async function loadSpentScopes(
  tx: Transaction,
  { config, agent, issue }: Candidate,
): Promise<string[]> {
  const accounts = accountListOf(config, agent).map(scopeOf.account);
  const spend = await loadSpend(tx, [...scopesOf(agent, issue?.project ?? null), ...accounts]);
  const spent = spend.filter(({ state }) => state === "blocked").map(({ scope }) => scope);
  const own = spent.find((scope) => !accounts.includes(scope));
  if (own !== undefined) return [own];
  return spent.length === accounts.length ? spent : [];
}

export const budgetIsLeft: WaitCheck<Candidate, string[]> = {
  reason: "budget.blocked",
  load: loadSpentScopes,
  decide({ now }, scopes) {
    const [first, ...others] = scopes.map(waitQueues.budget);
    return first === undefined
      ? undefined
      : { ...waitIn(first, ...others), until: nextMonthAt(now) };
  },
  waitsFor(scope, { deferral }) {
    const scopes = deferral?.lines.map(nameInQueue) ?? [scope];
    return `the budget of ${anyOf(scopes.map(scopeName))}`;
  },
  explain: (scope, _, scopes) => ({
    message:
      scopes.length > 1
        ? `all its accounts (${scopes.map(nameInQueue).join(", ")}) have used this month's budget. Raise one in the config.`
        : `${scopeName(scope)} has used this month's budget. Raise it in the config.`,
    command: "wakelock apply",
  }),
};
