/** A known agent's own interface, for a person who takes over its session. */
import { acpAgentOf, acpAgents } from "../../../model/acp-agents.js";
import type { Agent } from "../../../model/config.js";
import { minuteMs } from "../../../model/duration.js";
import type { Usage } from "../../../model/run.js";
import { parseJsonLine } from "../../../system/json-line.js";
import type { AttachContext, CliAccess, Interactive } from "../adapter.js";
import { profileOf } from "./profiles.js";

/** The agent's command without the argument that makes it speak the protocol. */
function plainCommand({ command = [] }: Agent): string[] {
  const name = acpAgentOf(command);
  return command.filter((word) => word !== (name && acpAgents[name].argument));
}

export function attach(context: AttachContext, sessionId: string): Interactive | undefined {
  const { agent } = context.spec;
  const profile = profileOf(agent);
  if (!profile) return undefined;
  const model = agent.model ? ["--model", agent.model] : [];
  const login = Object.entries(profile.loginDefaults(context));
  return {
    argv: [...plainCommand(agent), profile.resumeOption, sessionId, ...model, ...agent.args],
    env: Object.fromEntries(login.filter(([name]) => !(name in context.env))),
  };
}

export async function readTotals(
  sessionId: string,
  agent: Agent,
  access: CliAccess,
): Promise<Partial<Usage> | undefined> {
  const { savedCost } = profileOf(agent) ?? {};
  // An agent's tokens are reported for each turn, so only a cost can be carried over.
  if (!savedCost) return {};
  const launch = access.launch([...plainCommand(agent), ...savedCost.args(sessionId)]);
  const { stdout } = await access.context.exec({
    ...launch,
    output: "capture",
    timeoutMs: minuteMs,
  });
  const costUsd = savedCost.schema.safeParse(parseJsonLine(stdout.trim())).data;
  return costUsd === undefined ? undefined : { costUsd };
}
