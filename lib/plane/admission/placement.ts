/** Loads what decides where a run works. `lib/rules/placement.ts` makes the decision. */

import { adapterKinds } from "../../model/adapter-kinds.js";
import { type Config, silenceTimeoutOf } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import type { Capability } from "../../model/protocol.js";
import { isMerge } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Placement } from "../../model/stored/run.js";
import { accountNeeds } from "../../rules/accounts.js";
import { type Failed, misconfigured } from "../../rules/decisions.js";
import {
  authorOfChange,
  hasStages,
  mergesIntoOf,
  mergesIntoParent,
  targetIdOf,
} from "../../rules/delivery.js";
import { chooseHosts, type HostChoice } from "../../rules/hosts.js";
import { isForReview } from "../../rules/merged-wakes.js";
import { placementOf } from "../../rules/placement.js";
import { waitQueues } from "../../rules/wait-queues.js";
import {
  formatWorkspaceId,
  parseWorkspaceId,
  type WorkspaceRef,
  workspaceOf,
  worktreeIdOf,
} from "../../rules/workspace-binding.js";
import { findIssue, loadAncestors } from "../issues/find.js";
import { loadRunnerRows, loadTakenSlots } from "../store/environments.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import type { RunnerRow } from "../store/rows.js";
import type { Transaction } from "../store/transaction.js";
import type { RunCandidate } from "./check.js";
import { pickFolder, runsConfined } from "./folders.js";
import { loadHomes, requiredVolumeOf } from "./homes.js";

interface Placing {
  readonly hosts: HostChoice;
  readonly placement: Placement | Failed | undefined;
}

/** The environment's runners that are not draining. */
export async function loadRunners(tx: Transaction, environment: string): Promise<RunnerRow[]> {
  return (await loadRunnerRows(tx, environment)).filter(({ draining }) => !draining);
}

function loadPlacing(tx: Transaction, candidate: RunCandidate): Promise<Placing> {
  return tx.once(`placement ${candidate.run.id}`, () => loadNewPlacement(tx, candidate));
}

/** Returns the hosts that the run could go to now, wherever it was placed before. */
export async function loadHosts(tx: Transaction, candidate: RunCandidate): Promise<HostChoice> {
  if (candidate.run.takeover) return { sites: [] };
  return (await loadPlacing(tx, candidate)).hosts;
}

/** Returns undefined while no runner that the run could go to takes work. */
export async function loadPlacementOrFailure(
  tx: Transaction,
  candidate: RunCandidate,
): Promise<Placement | Failed | undefined> {
  return candidate.knownPlacement ?? (await loadPlacing(tx, candidate)).placement;
}

/** Returns undefined if the run has no placement, in which case `runnerIsOnline` objects. */
export async function loadPlacement(
  tx: Transaction,
  candidate: RunCandidate,
): Promise<Placement | undefined> {
  const placement = await loadPlacementOrFailure(tx, candidate);
  return placement && "outcome" in placement ? undefined : placement;
}

async function loadWorkspace(
  tx: Transaction,
  { config, issue, agent }: RunCandidate,
): Promise<{ lineage: Issue[]; workspace: WorkspaceRef }> {
  const lineage = issue ? [issue, ...(await loadAncestors(tx, issue))] : [];
  // A merge is for the worktree that the issue has worked in, whatever its next run would use.
  const used = isMerge({ agent }) ? parseWorkspaceId(issue?.workspaceId ?? null) : undefined;
  return { lineage, workspace: used ?? workspaceOf(config, agent, lineage) };
}

/** The capabilities without which a runner would silently skip a part of the run. */
export async function loadNeeds(tx: Transaction, candidate: RunCandidate): Promise<Capability[]> {
  const { config, issue, agent, demand } = candidate;
  const needs: Capability[] = lookUp(config.environments, candidate.environment)?.pod
    ? ["pod"]
    : [];
  if (isMerge(candidate)) return [...needs, "merge"];
  const [{ mergedProjects }, { workspace }] = await Promise.all([
    loadCurrent(tx),
    loadWorkspace(tx, candidate),
  ]);
  const project = lookUp(config.projects, issue?.project ?? null);
  const restsOnChange =
    hasStages(project) || mergesIntoOf(config, mergedProjects, issue?.project ?? null);
  if (workspace.type === "worktree" && restsOnChange) needs.push("inspect");
  if (project?.verify && agent === issue?.assignee) needs.push("verify");
  needs.push(...accountNeeds(config, candidate.account), ...agentNeeds(config, agent));
  return isForReview(demand) ? [...needs, "review"] : needs;
}

function agentNeeds(config: Config, name: string): Capability[] {
  const agent = lookUp(config.agents, name);
  if (!agent) return [];
  const { capability } = adapterKinds[agent.adapter];
  const needs: Capability[] = capability ? [capability] : [];
  return silenceTimeoutOf(agent) ? [...needs, "silence_timeout"] : needs;
}

async function loadNewPlacement(tx: Transaction, candidate: RunCandidate): Promise<Placing> {
  const { config, issue, run, environment, now } = candidate;
  const agent = lookUp(config.agents, isMerge(run) ? authorOfChange(config, issue) : run.agent);
  if (!agent) {
    const fix = "Assign the issue to an agent, in whose environment the merge is to run.";
    const message = `The agent that made the change is not in the config. ${fix}`;
    return { hosts: { sites: [] }, placement: misconfigured("agent_not_found", message) };
  }
  const { lineage, workspace } = await loadWorkspace(tx, candidate);
  const isolated = workspace.type === "worktree";
  // A worktree is named after its owner, which need not be an ancestor of the issues that use it.
  const owner = isolated
    ? (lineage.find((each) => each.identifier === workspace.identifier) ??
      (await findIssue(tx, workspace.identifier)))
    : undefined;
  const parent = await tx.peek(kinds.issue, owner?.parentId);
  const [runners, slots, worktree, parentWorktree, needs] = await Promise.all([
    loadRunnerRows(tx, environment),
    loadTakenSlots(tx, waitQueues.environment(environment)),
    isolated ? tx.peek(kinds.worktree, formatWorkspaceId(workspace)) : undefined,
    tx.peek(kinds.worktree, worktreeIdOf(parent)),
    loadNeeds(tx, candidate),
  ]);
  const known = { workspace, lineage, owner, worktree, parentWorktree };
  const hasOneVolume = lookUp(config.environments, environment)?.volume !== undefined;
  // An agent's task-less runs keep their notes and session in one folder, so they are not spread.
  const isSpread = issue !== undefined || agent.isolation === "run";
  const hosts = chooseHosts({
    now,
    able: runners.filter(
      ({ draining, shortage, capabilities = [] }) =>
        !draining && !shortage && needs.every((need) => capabilities.includes(need)),
    ),
    present: runners.map(({ site }) => site.volume),
    busy: isSpread ? slots.map(({ volume }) => volume) : [],
    required: requiredVolumeOf(candidate),
    homes: await loadHomes(tx, candidate, known),
    mayReturn: (home) => home.environment === environment && !hasOneVolume,
    awaySince: run.hostAwaySince,
  });

  const confined = runsConfined(candidate);
  const places: Placement[] = [];
  for (const runnerVolume of isSpread ? hosts.sites : hosts.sites.slice(0, 1)) {
    const place = placementOf(run, { ...known, config, agent, confined, runnerVolume });
    if ("outcome" in place) return { hosts, placement: place };
    places.push(place);
  }
  const place = await pickFolder(tx, candidate, places);
  if (!place) return { hosts, placement: undefined };
  const parentBranch = mergesIntoParent(parent) ? place.parentBranch : null;
  const pushes =
    parentBranch === null && Boolean(lookUp(config.projects, run.project)?.merge?.push);
  const placement = {
    ...place,
    parentBranch,
    ...(needs.length > 0 && { needs }),
    ...(issue && isMerge(run) && { targetId: targetIdOf(issue, pushes) }),
  };
  return { hosts, placement };
}
