/** Which account and which model a run takes. */
import { adapterKinds } from "../model/adapter-kinds.js";
import type { Config } from "../model/config.js";
import { lookUp } from "../model/fields.js";
import type { Capability } from "../model/protocol.js";
import type { Issue } from "../model/stored/issue.js";
import type { Gate } from "../model/stored/resources.js";
import { nextMonthAt, scopeOf } from "./budgets.js";
import { gateAdmits } from "./gate.js";
import { waitQueues } from "./wait-queues.js";

/** An issue's model is for its assignee alone, since another agent may use another provider. */
export function modelOf(
  config: Config,
  name: string,
  issue: Issue | undefined,
): string | undefined {
  const agent = lookUp(config.agents, name);
  if (!agent || !adapterKinds[agent.adapter].enforces.model) return undefined;
  return (issue?.assignee === name ? issue.model : undefined) ?? agent.model;
}

/** A runner that ignored the account's `env` would bill the login that it has. */
export function accountNeeds(config: Config, account: string): Capability[] {
  return lookUp(config.accounts, account)?.env ? ["account_env"] : [];
}

/** What keeps a run off an account. */
export interface Obstacle {
  readonly account: string;
  /** Without a gate, it is the account's budget. */
  readonly gate?: Gate;
  /** The wait queue that is notified when the obstacle goes. */
  readonly queue: string;
  /** When it goes by itself, if that is known. */
  readonly until: number | null;
}

export interface AccountFacts {
  readonly account: string;
  /** The account's own gate and, if it has one, that of the run's model. */
  readonly gates: readonly Gate[];
  readonly isSpent: boolean;
}

/** Returns undefined if the account is available to the run. */
export function obstacleOf(
  { account, gates, isSpent }: AccountFacts,
  runId: string,
  now: number,
): Obstacle | undefined {
  if (isSpent)
    return { account, queue: waitQueues.budget(scopeOf.account(account)), until: nextMonthAt(now) };
  const gate = gates.find((each) => !gateAdmits(each, runId));
  if (!gate) return undefined;
  const until = gate.state === "closed" ? gate.dueAt : null;
  return { account, gate, queue: waitQueues.account(gate.id), until };
}
