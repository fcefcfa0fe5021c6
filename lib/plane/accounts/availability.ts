/** Which of an agent's accounts a run can take. */
import { accountListOf, type Config } from "../../model/config.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import { modelOf, type Obstacle, obstacleOf } from "../../rules/accounts.js";
import { scopeOf } from "../../rules/budgets.js";
import type { Transaction } from "../store/transaction.js";
import { loadGatesOf } from "./gates.js";
import { loadSpend } from "./spend.js";

export interface Availability {
  /** The first account of the agent's list that is available. */
  readonly account: string | undefined;
  /** What is in the way on the others, in the list's order. */
  readonly obstacles: readonly Obstacle[];
}

interface Seeker {
  readonly config: Config;
  readonly run: Pick<Run, "id" | "agent">;
  readonly issue: Issue | undefined;
}

/** It only peeks. `takeLocks` makes the commit depend on the gates of the account that is taken. */
export async function loadAvailability(
  tx: Transaction,
  { config, run, issue }: Seeker,
): Promise<Availability> {
  const accounts = accountListOf(config, run.agent);
  const model = modelOf(config, run.agent, issue);
  const loads = accounts.map(async (account) => {
    const [gates, [spend]] = await Promise.all([
      loadGatesOf(tx, { account, model }, "peek"),
      loadSpend(tx, [scopeOf.account(account)]),
    ]);
    return obstacleOf({ account, gates, isSpent: spend?.state === "blocked" }, run.id, tx.now);
  });
  const found = await Promise.all(loads);
  return {
    account: accounts.find((_, index) => !found[index]),
    obstacles: found.filter((obstacle) => obstacle !== undefined),
  };
}
