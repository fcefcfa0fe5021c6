/** Checks that an agent has the settings that its adapter needs, and none that it would ignore. */
import { acpAgentOf, acpAgents } from "./acp-agents.js";
import { adapterKinds } from "./adapter-kinds.js";
import type { Agent } from "./config.js";
import { error, type Findings, warning } from "./config-fields.js";

export function* checkAdapterSettings(path: string[], agent: Agent): Findings {
  const { exampleCommand: example, enforces } = adapterKinds[agent.adapter];
  const adapter = `the ${agent.adapter} adapter`;
  if (example !== null && agent.command === undefined) {
    yield* error(path, `${adapter} needs a command, such as command: ${example}.`);
  }
  const ignored = `has no effect on ${adapter}. Remove it, or pass it in args.`;
  for (const key of ["model", "maxTurns", "allow"] as const) {
    if (agent[key] !== undefined && !enforces[key]) yield* error([...path, key], ignored);
  }
  if (agent.permissions === "full" && !enforces.permissions) {
    yield* warning([...path, "permissions"], ignored);
  }
  if (agent.adapter === "acp") yield* checkAcpCommand([...path, "command"], agent);
}

function* checkAcpCommand(path: string[], { command = [], args }: Agent): Findings {
  const name = acpAgentOf(command);
  if (!name || [...command, ...args].some((word) => /(?:^|[ -])acp\b/.test(word))) return;
  const { title, argument } = acpAgents[name];
  yield* warning(path, `${title} speaks ACP only when it is asked to. Add ${argument}.`);
}
