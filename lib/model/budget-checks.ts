/** Warns of each budget that an agent could overspend unnoticed, since it does not report that usage. */
import { adapterKinds, type UsageReports } from "./adapter-kinds.js";
import { type Agent, accountListOf, type Budget, type Config } from "./config.js";
import { type Findings, warning } from "./config-fields.js";

const measures = [
  { key: "monthlyUsd", usage: "costUsd", noun: "cost" },
  { key: "monthlyTokens", usage: "tokens", noun: "tokens" },
] as const;

type NamedAgent = [name: string, agent: Agent];

export function* checkBudgets(config: Config): Findings {
  const agents = Object.entries(config.agents);
  for (const [name, agent] of agents) {
    yield* checkBudget(["agents", name], agent.budget, [[name, agent]]);
  }
  yield* checkSharedBudget(["settings"], config.settings.budget, agents);
  for (const [name, { budget }] of Object.entries(config.projects)) {
    yield* checkSharedBudget(["projects", name], budget, agents);
  }
  for (const [name, { budget }] of Object.entries(config.accounts)) {
    const users = agents.filter(([agent]) => accountListOf(config, agent).includes(name));
    yield* checkSharedBudget(["accounts", name], budget, users);
  }
}

/** A limit that counts some of its agents is fine if each of the others has a limit that works. */
function* checkSharedBudget(
  path: string[],
  budget: Budget | undefined,
  agents: NamedAgent[],
): Findings {
  const isLimited = ([, agent]: NamedAgent): boolean =>
    [budget, agent.budget].some((each) =>
      workingLimits(agent).some((key) => each?.[key] !== undefined),
    );
  const countsNone = measures.some(
    ({ key }) => budget?.[key] && !agents.some(([, agent]) => workingLimits(agent).includes(key)),
  );
  yield* checkBudget(path, budget, countsNone ? agents : agents.filter((each) => !isLimited(each)));
}

function* checkBudget(path: string[], budget: Budget | undefined, agents: NamedAgent[]): Findings {
  for (const { key, usage, noun } of measures) {
    // A limit of zero admits no run, whatever is reported.
    if (!budget?.[key]) continue;
    for (const [name, agent] of agents) {
      const reported = reportsOf(agent)[usage];
      if (reported === "yes") continue;
      const problem =
        reported === "no"
          ? `cannot be enforced on agent "${name}", which does not report all its ${noun}.`
          : `is enforced on agent "${name}" only if it reports its ${noun}, which ACP leaves optional.`;
      const fix = `Limit it with ${workingLimits(agent).join(" or ")}.`;
      yield* warning([...path, "budget", key], `${problem} ${fix}`);
    }
  }
}

function reportsOf({ adapter, command }: Agent): UsageReports {
  return adapterKinds[adapter].reports(command);
}

function workingLimits(agent: Agent): (keyof Budget)[] {
  const reported = measures.filter(({ usage }) => reportsOf(agent)[usage] === "yes");
  return [...reported.map(({ key }) => key), "monthlyRuns"];
}
