/** Loads what admission decides on. */

import { type Agent, accountOf, environmentOf, isConfined } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { Issue } from "../../model/stored/issue.js";
import type { RunnerVolume } from "../../model/stored/resources.js";
import type { Run } from "../../model/stored/run.js";
import type { ResourceFacts, SlotFacts } from "../../rules/admission.js";
import { initialGate } from "../../rules/gate.js";
import { folderIdOf, placementOf, policyOf } from "../../rules/placement.js";
import type { ScreeningFacts } from "../../rules/screening.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { formatWorkspaceId, workspaceOf, worktreeIdOf } from "../../rules/workspace-binding.js";
import { loadSpend } from "../accounts/spend.js";
import { findIssue, loadAncestors, loadOpenBlockers, peekIssue } from "../issues/find.js";
import { loadFamilyRuns } from "../issues/loop-guard.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { readPartition } from "../store/read.js";
import { readHead, readRows, rows } from "../store/rows.js";
import type { Transaction } from "../store/transaction.js";

export const maxRunnersRead = 1_000;

/** All of it unchecked: a concurrent claim may pass a pause, a hold, a blocker or a budget. */
export async function loadScreening(
  tx: Transaction,
  agent: string,
  issueId: string | null,
): Promise<ScreeningFacts> {
  const [{ config, paused }, issue] = await Promise.all([loadCurrent(tx), peekIssue(tx, issueId)]);
  const [ancestors, openBlockers, familyRuns, spend] = await Promise.all([
    loadAncestors(tx, issue),
    loadOpenBlockers(tx, issue),
    loadFamilyRuns(tx, issue),
    loadSpend(tx, agent, issue?.project ?? null),
  ]);
  return { now: tx.now, config, paused, issue, ancestors, openBlockers, familyRuns, spend };
}

/** Unchecked too. Taking the locks is what makes the commit depend on them. */
export async function loadResources(
  tx: Transaction,
  run: Run,
  facts: ScreeningFacts,
): Promise<ResourceFacts> {
  const { config, issue } = facts;
  const agent = lookUp(config.agents, run.agent);
  const environment = agent && environmentOf(config, agent);
  const settings = lookUp(config.environments, environment ?? null);
  if (!agent || !environment || !settings)
    throw new Error(`Agent ${run.agent} has no environment.`);

  const account = accountOf(config, agent);
  const [gate, folder, issueHead, agentSlots, environmentSlots] = await Promise.all([
    tx.peek(kinds.gate, account),
    loadFolder(tx, run, facts, { agent, environment, confined: isConfined(settings.kind) }),
    issue && readHead(tx.plane.table, waitQueues.issue(issue.id)),
    loadSlots(tx, waitQueues.agent(run.agent), agent.maxConcurrentRuns),
    loadSlots(tx, waitQueues.environment(environment), settings.maxConcurrentRuns),
  ]);
  return {
    gate: gate ?? initialGate(account),
    environment,
    folder,
    issueHead,
    agentSlots,
    environmentSlots,
  };
}

async function loadSlots(tx: Transaction, line: string, limit: number): Promise<SlotFacts> {
  const [taken, head] = await Promise.all([
    readPartition(tx.plane.table, kinds.slot, line, { limit: limits.concurrentRuns }),
    readHead(tx.plane.table, line),
  ]);
  return { limit, taken, head };
}

async function loadFolder(
  tx: Transaction,
  run: Run,
  { config, issue, ancestors }: ScreeningFacts,
  { agent, environment, confined }: { agent: Agent; environment: string; confined: boolean },
): Promise<ResourceFacts["folder"]> {
  const lineage: Issue[] = issue ? [issue, ...ancestors] : [];
  const workspace = workspaceOf(config, run.agent, lineage);
  const isolated = workspace.type === "worktree";
  const owner = isolated ? await ownerOf(tx, workspace.identifier, lineage) : undefined;
  const parentWorktreeId = worktreeIdOf(await peekIssue(tx, owner?.parentId ?? null));
  const [sites, worktree, parentWorktree] = await Promise.all([
    loadSites(tx, environment),
    isolated ? tx.peek(kinds.worktree, formatWorkspaceId(workspace)) : undefined,
    parentWorktreeId === undefined ? undefined : tx.peek(kinds.worktree, parentWorktreeId),
  ]);
  const site = sites.find(({ volume }) => volume === worktree?.volume) ?? sites[0];
  if (!site) return undefined;

  const place = placementOf(run, {
    config,
    agent,
    confined,
    site,
    workspace,
    lineage,
    owner,
    worktree,
    parentWorktree,
  });
  if ("verdict" in place) return place;

  const folderId = folderIdOf(place);
  const [folder, head] = await Promise.all([
    tx.peek(kinds.folder, folderId),
    readHead(tx.plane.table, waitQueues.folder(folderId)),
  ]);
  return {
    place,
    policy: place.exclusive ? "exclusive" : policyOf(config, issue),
    confined,
    holders: folder?.holders ?? [],
    head,
    beingRemoved: worktree?.state === "removing",
  };
}

/** The issue that a worktree is named after, which need not be an ancestor of those that use it. */
async function ownerOf(
  tx: Transaction,
  identifier: string,
  lineage: readonly Issue[],
): Promise<Issue | undefined> {
  return lineage.find((issue) => issue.identifier === identifier) ?? findIssue(tx, identifier);
}

/** In a fixed order, so that runners coming and going do not move the managed directories. */
async function loadSites(tx: Transaction, environment: string): Promise<RunnerVolume[]> {
  const runners = await readRows(tx.plane.table, rows.runner, environment, {
    limit: maxRunnersRead,
  });
  const sites = runners
    .filter((runner) => !runner.draining && !runner.shortage)
    .map((runner) => runner.site);
  const name = ({ volume, root }: RunnerVolume): string => `${volume}:${root}`;
  return sites.sort((a, b) => (name(a) < name(b) ? -1 : 1));
}
