/** A small installation, drawn so that runs contend for everything. */
import { Concurrency, type ConfigInput } from "../../../lib/model/config.js";
import type { Random } from "../world/random.js";

export const agents = ["ada", "bo", "cy"] as const;
export const accounts = ["hooked", "plain", "metered"] as const;
const accountLists = [
  ["hooked", "plain"],
  ["plain", "metered"],
  ["hooked", "metered", "plain"],
];
export const models = ["big", "small"] as const;
export const projects = ["app", "twin", "tree", "bare"] as const;

/** The shortest lease that is drawn. A fifth of it is left after the fence, and bounds the skew. */
export const leaseSeconds = 20;

export function drawEnvironments(random: Random): string[] {
  return random.pick([["local"], ["local"], ["box"], ["local", "box"]]);
}

/** Draws a config. Names and folders are the same each time, and all else may differ. */
export function drawConfig(
  random: Random,
  environments: string[],
  now: number,
  hasStages: boolean,
): ConfigInput {
  const budget = () =>
    random.maybe(
      0.06,
      random.pick([{ monthlyRuns: 3 }, { monthlyUsd: 1 }, { monthlyTokens: 2_000 }]),
    );
  const shared = (cwd?: string) => ({
    workspace: cwd === undefined ? undefined : { cwd },
    budget: budget(),
    executionWorkspacePolicy: {
      defaultMode: "shared_workspace" as const,
      sharedWorkspaceConcurrency: random.pick(["exclusive", "exclusive", ...Concurrency.options]),
    },
  });
  const agent = () => ({
    adapter: "claude" as const,
    environment: random.pick(environments),
    account: random.pick<string | string[]>([...accounts, ...accountLists]),
    model: random.maybe(0.5, random.pick(models)),
    isolation: random.pick(["shared", "shared", "shared", "shared", "workspace", "run"]),
    canDelegateTo: [...agents],
    maxConcurrentRuns: random.between(1, 3),
    timeout: random.pick(["15s", "4h", "4h"]),
    heartbeat: random.maybe(0.15, random.pick(["15s", "40s"])),
    budget: budget(),
  });
  const environment = (name: string) => ({
    kind: name === "box" ? ("sandbox" as const) : ("local" as const),
    maxConcurrentRuns: random.between(1, 5),
  });

  return {
    settings: {
      lease: `${random.pick([1, 1, 1, 2]) * leaseSeconds}s`,
      staleAfter: "4s",
      worktreeRetention: "2s",
      unattendedRunsPerIssue: random.pick([2, 10]),
      unattendedRunsPerFamily: random.pick([3, 100]),
      worktreeExecutionCutoff: random.maybe(0.05, new Date(now + 3_000).toISOString()),
      webhookUrl: random.maybe(0.3, "http://webhook"),
      budget: budget(),
    },
    environments: Object.fromEntries(environments.map((name) => [name, environment(name)])),
    accounts: {
      hooked: { quotaHook: "rotate" },
      plain: {},
      metered: { env: { KEY: "key" }, budget: random.maybe(0.5, { monthlyRuns: 2 }) },
    },
    agents: Object.fromEntries(agents.map((name) => [name, agent()])),
    projects: {
      app: shared("/src/app"),
      twin: shared("/link/app"),
      tree: { workspace: { cwd: "/src/tree" }, ...(hasStages && drawStages(random)) },
      bare: shared(),
    },
  };
}

function drawStages(random: Random) {
  const when = random.pick(["verified", "verified", "approved", "requested"]);
  const verify = { command: "test", attempts: random.between(1, 3) };
  return {
    verify: when === "requested" ? random.maybe(0.5, verify) : verify,
    review: random.maybe(when === "approved" ? 0.9 : 0.2, {
      agent: random.maybe(0.8, random.pick(agents)),
      rounds: 1,
    }),
    merge: { when, push: random.chance(0.6) },
  };
}

export function withoutBudgets(config: ConfigInput): ConfigInput {
  return JSON.parse(JSON.stringify(config, (key, value) => (key === "budget" ? undefined : value)));
}
