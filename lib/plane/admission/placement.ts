/** Loads what decides where a run works. `lib/rules/placement.ts` makes the decision. */
import { isConfined } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import type { RunnerVolume } from "../../model/stored/resources.js";
import type { Placement } from "../../model/stored/run.js";
import type { Failed } from "../../rules/decisions.js";
import { placementOf } from "../../rules/placement.js";
import { formatWorkspaceId, workspaceOf, worktreeIdOf } from "../../rules/workspace-binding.js";
import { findIssue, loadAncestors } from "../issues/find.js";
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

async function loadNewPlacement(
  tx: Transaction,
  candidate: RunCandidate,
): Promise<Placement | Failed | undefined> {
  const { config, issue, run, environment } = candidate;
  const agent = lookUp(config.agents, run.agent);
  const lineage = issue ? [issue, ...(await loadAncestors(tx, issue))] : [];
  const workspace = workspaceOf(config, run.agent, lineage);
  const isolated = workspace.type === "worktree";
  // A worktree is named after its owner, which need not be an ancestor of the issues that use it.
  const owner = isolated
    ? (lineage.find((each) => each.identifier === workspace.identifier) ??
      (await findIssue(tx, workspace.identifier)))
    : undefined;
  const parentWorktreeId = worktreeIdOf(await tx.peek(kinds.issue, owner?.parentId));
  const [runners, worktree, parentWorktree] = await Promise.all([
    loadRunners(tx, environment),
    isolated ? tx.peek(kinds.worktree, formatWorkspaceId(workspace)) : undefined,
    tx.peek(kinds.worktree, parentWorktreeId),
  ]);
  const volumes = volumesOf(runners);
  const runnerVolume = volumes.find(({ volume }) => volume === worktree?.volume) ?? volumes[0];
  if (!runnerVolume || !agent) return undefined;
  const confined = runsConfined(candidate);
  const known = { config, agent, confined, runnerVolume, workspace, lineage };
  return placementOf(run, { ...known, owner, worktree, parentWorktree });
}

/** The order is fixed, so that managed directories do not move as runners come and go. */
function volumesOf(runners: readonly RunnerRow[]): RunnerVolume[] {
  const name = ({ volume, root }: RunnerVolume): string => `${volume}:${root}`;
  return runners
    .filter(({ shortage }) => !shortage)
    .map(({ site }) => site)
    .sort((a, b) => (name(a) < name(b) ? -1 : 1));
}
