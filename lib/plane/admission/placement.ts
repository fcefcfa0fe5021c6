/** Loads what decides where a run works. `lib/rules/placement.ts` makes the decision. */

import { isConfined } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import type { Capability } from "../../model/protocol.js";
import { isMerge } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import type { RunnerVolume } from "../../model/stored/resources.js";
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
import { isForReview } from "../../rules/merged-wakes.js";
import { placementOf } from "../../rules/placement.js";
import {
  formatWorkspaceId,
  parseWorkspaceId,
  type WorkspaceRef,
  workspaceOf,
  worktreeIdOf,
} from "../../rules/workspace-binding.js";
import { findIssue, loadAncestors } from "../issues/find.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { type RunnerRow, readRunners } from "../store/rows.js";
import type { Transaction } from "../store/transaction.js";
import type { RunCandidate } from "./check.js";

export function runsConfined({ config, environment }: RunCandidate): boolean {
  const settings = lookUp(config.environments, environment);
  return settings !== undefined && isConfined(settings.kind);
}

/** The environment's runners that are not draining. */
export function loadRunners(tx: Transaction, environment: string): Promise<RunnerRow[]> {
  return tx.once(`runners ${environment}`, async () => {
    const runners = await readRunners(tx.plane.table, environment);
    return runners.filter(({ draining }) => !draining);
  });
}

/** Returns undefined while the environment has no runner that takes work. */
export function loadPlacementOrFailure(
  tx: Transaction,
  candidate: RunCandidate,
): Promise<Placement | Failed | undefined> {
  const { knownPlacement, run } = candidate;
  if (knownPlacement) return Promise.resolve(knownPlacement);
  return tx.once(`placement ${run.id}`, () => loadNewPlacement(tx, candidate));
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
  if (isMerge(candidate)) return ["merge"];
  const [{ mergedProjects }, { workspace }] = await Promise.all([
    loadCurrent(tx),
    loadWorkspace(tx, candidate),
  ]);
  const project = lookUp(config.projects, issue?.project ?? null);
  const restsOnChange =
    hasStages(project) || mergesIntoOf(config, mergedProjects, issue?.project ?? null);
  const needs: Capability[] = workspace.type === "worktree" && restsOnChange ? ["inspect"] : [];
  if (project?.verify && agent === issue?.assignee) needs.push("verify");
  needs.push(...accountNeeds(config, candidate.account));
  return isForReview(demand) ? [...needs, "review"] : needs;
}

async function loadNewPlacement(
  tx: Transaction,
  candidate: RunCandidate,
): Promise<Placement | Failed | undefined> {
  const { config, issue, run, environment } = candidate;
  const agent = lookUp(config.agents, isMerge(run) ? authorOfChange(config, issue) : run.agent);
  if (!agent) {
    const fix = "Assign the issue to an agent, in whose environment the merge is to run.";
    return misconfigured(
      "agent_not_found",
      `The agent that made the change is not in the config. ${fix}`,
    );
  }
  const { lineage, workspace } = await loadWorkspace(tx, candidate);
  const isolated = workspace.type === "worktree";
  // A worktree is named after its owner, which need not be an ancestor of the issues that use it.
  const owner = isolated
    ? (lineage.find((each) => each.identifier === workspace.identifier) ??
      (await findIssue(tx, workspace.identifier)))
    : undefined;
  const parent = await tx.peek(kinds.issue, owner?.parentId);
  const [runners, worktree, parentWorktree, needs] = await Promise.all([
    loadRunners(tx, environment),
    isolated ? tx.peek(kinds.worktree, formatWorkspaceId(workspace)) : undefined,
    tx.peek(kinds.worktree, worktreeIdOf(parent)),
    loadNeeds(tx, candidate),
  ]);
  const volumes = volumesOf(
    runners.filter(({ capabilities = [] }) => needs.every((need) => capabilities.includes(need))),
  );
  // A merge must run on the volume that has its commits.
  const required = isMerge(run) ? issue?.change?.volume : undefined;
  const runnerVolume =
    volumes.find(({ volume }) => volume === (required ?? worktree?.volume)) ??
    (required === undefined ? volumes[0] : undefined);
  if (!runnerVolume) return undefined;
  const known = {
    config,
    agent,
    confined: runsConfined(candidate),
    runnerVolume,
    workspace,
    lineage,
  };
  const place = placementOf(run, { ...known, owner, worktree, parentWorktree });
  if ("outcome" in place) return place;
  const parentBranch = mergesIntoParent(parent) ? place.parentBranch : null;
  const pushes =
    parentBranch === null && Boolean(lookUp(config.projects, run.project)?.merge?.push);
  return {
    ...place,
    parentBranch,
    ...(needs.length > 0 && { needs }),
    ...(issue && isMerge(run) && { targetId: targetIdOf(issue, pushes) }),
  };
}

/** The order is fixed, so that managed directories do not move as runners come and go. */
function volumesOf(runners: readonly RunnerRow[]): RunnerVolume[] {
  const name = ({ volume, root }: RunnerVolume): string => `${volume}:${root}`;
  return runners
    .filter(({ shortage }) => !shortage)
    .map(({ site }) => site)
    .sort((a, b) => (name(a) < name(b) ? -1 : 1));
}
