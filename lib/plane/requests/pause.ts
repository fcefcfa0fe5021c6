import type { PauseRequest } from "../../model/operations.js";
import { scopeOf } from "../../rules/budgets.js";
import { waitQueues } from "../../rules/wait-queues.js";
import type { Plane } from "../ports/plane.js";
import { RequestError, requireName } from "../replies/request-error.js";
import { loadCurrent, saveCurrent } from "../store/installation.js";
import { step } from "../store/step.js";

/** Pauses or resumes a scope, and returns all paused scopes. Live runs continue. */
export function setPaused(
  plane: Plane,
  { agent, project }: PauseRequest,
  isPaused: boolean,
): Promise<{ paused: string[]; changed: boolean }> {
  if (agent && project) {
    throw new RequestError("invalid", "invalid_request", "Name an agent or a project, not both.");
  }
  return step(plane, async (tx) => {
    const current = await loadCurrent(tx);
    const { agents, projects } = current.config;
    let scope: string = scopeOf.installation;
    if (agent) scope = scopeOf.agent(requireName("agent", agents, agent));
    if (project) scope = scopeOf.project(requireName("project", projects, project));

    const others = current.paused.filter((each) => each !== scope);
    const paused = isPaused ? [...others, scope] : others;
    saveCurrent(tx, { ...current, paused });
    if (!isPaused) tx.afterCommit.admitNextIn(waitQueues.pause(scope));
    return { paused, changed: current.paused.includes(scope) !== isPaused };
  });
}
