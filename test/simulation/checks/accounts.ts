/** Whether an account is available to a run, worked out from the stored records alone. */
import type { Config } from "../../../lib/model/config.js";
import type { Gate } from "../../../lib/model/stored/resources.js";
import type { Run } from "../../../lib/model/stored/run.js";
import type { Ledger } from "./ledger.js";

export function gateIdsOf(account: string | null, model: string | undefined): string[] {
  return [`${account}`, `${account}:${model ?? "default"}`];
}

export function isShut(gate: Gate | undefined): boolean {
  return gate?.state === "closed" || Boolean(gate?.probeRunId);
}

export function wantedModel(ledger: Ledger, config: Config, run: Run): string | undefined {
  const issue = ledger.get("issue", run.issueId);
  return (issue?.assignee === run.agent && issue.model) || config.agents[run.agent]?.model;
}

export function isSpent(ledger: Ledger, scope: string, now: number): boolean {
  const { settings, agents, projects, accounts } = ledger.config;
  const [kind = "", name = ""] = scope.split(":");
  const owners = { agent: agents[name], project: projects[name], account: accounts[name] };
  const field = kind === "installation" ? undefined : (kind as keyof typeof owners);
  const month = new Date(now).toISOString().slice(0, 7);
  const tallies = ledger
    .all("tally")
    .filter((tally) => tally.id.startsWith(month) && (!field || tally[field] === name));
  const reaches = (amount: "costUsd" | "tokens" | "runs", limit = Infinity) =>
    tallies.reduce((sum, tally) => sum + tally[amount], 0) >= limit;
  const { monthlyUsd, monthlyTokens, monthlyRuns } =
    (field ? owners[field] : settings)?.budget ?? {};
  return (
    reaches("costUsd", monthlyUsd) ||
    reaches("tokens", monthlyTokens) ||
    reaches("runs", monthlyRuns)
  );
}
