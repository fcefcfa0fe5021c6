import type { Budget, Config } from "../model/config.js";
import { lookUp } from "../model/fields.js";
import type { SpendView } from "../model/operations.js";
import type { RunSpec } from "../model/protocol.js";
import type { Amounts, Tally } from "../model/stored/spend.js";

export const warningShare = 0.8;

/** A scope is what a pause or a budget applies to. */
export const scopeOf = {
  installation: "installation",
  agent: (agent: string) => `agent:${agent}`,
  project: (project: string) => `project:${project}`,
  account: (account: string) => `account:${account}`,
} as const;

/** The scopes that a run falls in, widest first. Admission has yet to choose its account. */
export function scopesOf(agent: string, project: string | null): string[] {
  const scopes = [scopeOf.installation, scopeOf.agent(agent)];
  return project === null ? scopes : [...scopes, scopeOf.project(project)];
}

type Spender = Pick<Tally, "agent" | "project" | "account">;

/** The scopes that a claimed run is charged to. */
export function chargedScopesOf({ agent, project, account }: Spender): string[] {
  return [...scopesOf(agent, project), ...(account ? [scopeOf.account(account)] : [])];
}

export function allScopes(config: Config): string[] {
  return [
    scopeOf.installation,
    ...Object.keys(config.agents).map(scopeOf.agent),
    ...Object.keys(config.projects).map(scopeOf.project),
    ...Object.keys(config.accounts).map(scopeOf.account),
  ];
}

export function budgetOf(config: Config, scope: string): Budget | undefined {
  const [kind, name = null] = scope.split(":");
  if (kind === "agent") return lookUp(config.agents, name)?.budget;
  if (kind === "project") return lookUp(config.projects, name)?.budget;
  if (kind === "account") return lookUp(config.accounts, name)?.budget;
  return config.settings.budget;
}

/** The UTC month, as `2026-01`. */
export function monthOf(time: number): string {
  return new Date(time).toISOString().slice(0, 7);
}

export function nextMonthAt(time: number): number {
  const date = new Date(time);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1);
}

export function talliesIn(scope: string, tallies: readonly Tally[]): Tally[] {
  return tallies.filter((tally) => chargedScopesOf(tally).includes(scope));
}

export function sumOf(parts: readonly (Amounts | undefined)[]): Amounts {
  const sum = (field: keyof Amounts): number =>
    parts.reduce((total, part) => total + (part?.[field] ?? 0), 0);
  return { costUsd: sum("costUsd"), tokens: sum("tokens"), runs: sum("runs") };
}

/** `parts` are the amounts that were spent in the scope. */
export function spendOf(config: Config, scope: string, parts: readonly Amounts[]): SpendView {
  const { tokens, runs, ...sum } = sumOf(parts);
  // The cost is rounded, or ten runs at 10 cents would come to just under a dollar.
  const costUsd = Math.round(sum.costUsd * 1e6) / 1e6;
  const budget = budgetOf(config, scope) ?? null;
  const share = Math.max(
    shareOf(costUsd, budget?.monthlyUsd),
    shareOf(tokens, budget?.monthlyTokens),
    shareOf(runs, budget?.monthlyRuns),
  );
  const state = share >= 1 ? "blocked" : share >= warningShare ? "warning" : "ok";
  return { scope, costUsd, tokens, runs, budget, state };
}

function shareOf(used: number, limit: number | undefined): number {
  if (limit === undefined) return 0;
  return limit === 0 ? 1 : used / limit;
}

export function remainingBudget(spend: readonly SpendView[]): RunSpec["remainingBudget"] {
  const least = (used: "costUsd" | "tokens", limit: keyof Budget): number | null => {
    const left = Math.min(...spend.map((each) => (each.budget?.[limit] ?? Infinity) - each[used]));
    return left === Infinity ? null : Math.max(0, left);
  };
  return { costUsd: least("costUsd", "monthlyUsd"), tokens: least("tokens", "monthlyTokens") };
}
