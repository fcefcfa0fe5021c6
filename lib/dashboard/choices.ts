import type { Client } from "../client/client.js";
import type { Choices } from "./issue-draft.js";
import { type Live, useLive } from "./live.js";

const everyMs = 30_000;

/** The projects and agents that forms and filters offer. */
export function useChoices(): Live<Choices> {
  const load = async (client: Client): Promise<Choices> => {
    const [projects, agents] = await Promise.all([client.listProjects(), client.listAgents()]);
    return { projects: projects.items, agents: agents.items };
  };
  return useLive("choices", load, () => everyMs);
}
