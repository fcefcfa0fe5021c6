import type { Config } from "../model/config.js";
import { suggestName } from "../model/nearest.js";
import type { WakeReport } from "../model/wake.js";

/** What a reply says of an `@name` that is no agent. */
export function unknownMention(config: Config, name: string): WakeReport {
  const suggestion = suggestName(name, Object.keys(config.agents));
  const message = `@${name} woke nobody: the config has no such agent. ${suggestion}`;
  return { agent: name, woken: false, reason: "agent_not_found", message };
}
