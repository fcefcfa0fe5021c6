/** The one path that takes a run's locks, and the one that releases them. */

import type { Config } from "../../model/config.js";
import { toMs } from "../../model/duration.js";
import { lookUp, pick } from "../../model/fields.js";
import { isClosed } from "../../model/issue.js";
import { isAgentRun, isFinal, isMerge } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import { type Folder, Holder } from "../../model/stored/resources.js";
import { agentOf, type ClaimedRun, type Placement, type Run } from "../../model/stored/run.js";
import { modelOf } from "../../rules/accounts.js";
import { authorOfChange, withDelivery } from "../../rules/delivery.js";
import { probeEnded } from "../../rules/gate.js";
import { isForReview } from "../../rules/merged-wakes.js";
import { folderIdOf } from "../../rules/placement.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { loadGatesOf, saveGate } from "../accounts/gates.js";
import { charge } from "../accounts/spend.js";
import type { RunCandidate } from "../admission/check.js";
import { loadSlots } from "../admission/checks/slots.js";
import { system } from "../issues/authors.js";
import { countRun } from "../issues/loop-guard.js";
import { saveIssue } from "../issues/save.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { notifyRunners } from "../store/notifications.js";
import type { Transaction } from "../store/transaction.js";
import { merged, settleParked, without } from "./pending.js";
import { withStatus } from "./status.js";

function slotsOf(run: ClaimedRun): [queue: string, number: number][] {
  const { agent, environment, claim } = run;
  // A person may stay for hours, and should neither wait for a slot nor keep agents from one.
  if (run.takeover) return [];
  const inEnvironment: [string, number] = [
    waitQueues.environment(environment),
    claim.environmentSlot,
  ];
  return claim.merge
    ? [inEnvironment]
    : [[waitQueues.agent(agent), claim.agentSlot], inEnvironment];
}

/** Claims the run: its issue, its folder, two slots and, on a probing gate, the probe. */
export async function takeLocks(
  tx: Transaction,
  candidate: RunCandidate,
  place: Placement,
): Promise<void> {
  const { run: pending, config, issue, environment, account } = candidate;
  const model = modelOf(config, agentOf(pending), issue);
  const [{ revision }, gates, agentSlots, environmentSlots] = await Promise.all([
    loadCurrent(tx),
    loadGatesOf(tx, { account, model }),
    isAgentRun(pending) ? loadSlots(tx, candidate, "agent") : { free: [] },
    loadSlots(tx, candidate, "environment"),
  ]);
  // A slot is picked at random, so that concurrent claims seldom want the same one.
  const anyOf = ({ free }: { free: readonly number[] }): number =>
    free[Math.floor(tx.plane.random() * free.length)] ?? 0;

  const claim = {
    id: tx.plane.uuid(),
    revision: revision ?? "",
    mentioned: issue !== undefined && issue.assignee !== pending.agent,
    ...roleOf(candidate),
    agentSlot: anyOf(agentSlots),
    environmentSlot: anyOf(environmentSlots),
    at: tx.now,
  };
  const claimed = withStatus(tx, await absorbParked(tx, { ...pending, place }, issue), "claimed");
  const dueAt = tx.now + toMs(config.settings.lease);
  const run = { ...claimed, environment, account, model, place, claim, deferral: null, dueAt };
  tx.put(kinds.run, run);

  if (issue) await lockIssue(tx, issue, run);
  await holdFolder(tx, run);
  if (issue?.project && isAgentRun(run)) await planWorktree(tx, run, issue.project);
  for (const [queue, number] of slotsOf(run)) {
    tx.put(kinds.slot, { id: `${queue}/${number}`, number, runId: run.id, volume: place.volume });
  }
  for (const queue of queuesTakenWhole(run, config)) tx.afterCommit.skipNextIn(queue);
  // The first run that is admitted after a reopening is the probe.
  for (const gate of gates) {
    if (gate.state === "probing") tx.put(kinds.gate, { ...gate, probeRunId: run.id });
  }
  await charge(tx, run, { runs: 1 });
  notifyRunners(tx, environment);
}

/** The last of several slots does not count, since another may come free as the run is claimed. */
function queuesTakenWhole({ agent, claim, place }: ClaimedRun, config: Config): string[] {
  const hasOnlySlot = !claim.merge && lookUp(config.agents, agent)?.maxConcurrentRuns === 1;
  return [
    ...(hasOnlySlot ? [waitQueues.agent(agent)] : []),
    ...(place.exclusive ? [waitQueues.folder(folderIdOf(place))] : []),
  ];
}

/** Pins the commit that a merge or a review is for. */
function roleOf({
  config,
  issue,
  run,
}: RunCandidate): Pick<ClaimedRun["claim"], "merge" | "reviews"> {
  const { request, reviewHead } = issue?.delivery ?? {};
  if (isMerge(run)) {
    const agent = authorOfChange(config, issue);
    return { merge: { head: request?.head ?? null, checkOnly: !request, agent } };
  }
  const isReviewer = isForReview(run.demand) && run.agent !== issue?.assignee;
  return isReviewer ? { reviews: reviewHead } : {};
}

/** A run that reaches an issue before a parked run's recovery does takes over that run's wakes. */
async function absorbParked(tx: Transaction, run: Run, issue: Issue | undefined): Promise<Run> {
  const parked = await tx.get(kinds.run, issue && lookUp(issue.parked, run.agent));
  if (!parked?.awaitsRecovery) return run;
  settleParked(tx, parked, run.id);
  return merged(run, { ...parked, retryOfRunId: null, holdOff: null });
}

async function lockIssue(tx: Transaction, issue: Issue, run: ClaimedRun): Promise<void> {
  const { id: runId, agent, place, environment } = run;
  const leavesFiles = !run.claim.mentioned && (place.kind === "shared" || place.kind === "managed");
  const counted = isAgentRun(run) ? await countRun(tx, issue, 1) : issue;
  const locked: Issue = {
    ...(run.claim.mentioned ? counted : inProgress(counted)),
    live: {
      runId,
      agent,
      soleFolder: place.exclusive ? folderIdOf(place) : null,
      statusSet: false,
      ...(leavesFiles && { home: { environment, volume: place.volume } }),
    },
    pending: without(issue.pending, agent),
    parked: without(issue.parked, agent),
    ...(!run.takeover && { workspaceId: place.workspaceId, followsParent: false }),
  };
  await saveIssue(tx, issue, locked, system);
}

/** A run for a comment that came during the merge leaves the issue done, unless it commits more. */
function inProgress(issue: Issue): Issue {
  const conflict = issue.delivery?.conflict && { ...issue.delivery.conflict, begun: true };
  const status = isClosed(issue.status) ? issue.status : "in_progress";
  return withDelivery({ ...issue, status, notice: null }, { conflict, cancelledRunId: undefined });
}

async function holdFolder(tx: Transaction, run: ClaimedRun): Promise<void> {
  const id = folderIdOf(run.place);
  const holders = (await tx.get(kinds.folder, id))?.holders ?? [];
  const own = pick(Holder, { ...run, runId: run.id, exclusive: run.place.exclusive, stale: false });
  tx.put(kinds.folder, { id, holders: [...holders, own] });
}

/**
 * The first claim fixes a worktree's path and branch. Later ones follow a moved folder, or take a
 * worktree that was never made to another volume.
 */
async function planWorktree(tx: Transaction, run: ClaimedRun, project: string): Promise<void> {
  const { workspaceId, volume, path, checkout, branch, parentBranch } = run.place;
  if (checkout === null || branch === null) return;
  const worktree = await tx.get(kinds.worktree, workspaceId);
  if (worktree) {
    const hasMoved = worktree.path !== path || worktree.checkout !== checkout;
    const { environment } = run;
    if (worktree.volume === volume && hasMoved)
      tx.put(kinds.worktree, { ...worktree, path, checkout });
    else if (worktree.volume !== volume && worktree.state === "planned")
      tx.put(kinds.worktree, { ...worktree, environment, volume, path, checkout });
    return;
  }
  tx.put(kinds.worktree, {
    id: workspaceId,
    project,
    issueIdentifier: workspaceId.slice(workspaceId.lastIndexOf(":") + 1),
    environment: run.environment,
    volume,
    path,
    checkout,
    branch,
    parentBranch,
    state: "planned",
    savedRef: null,
    problem: null,
    createdAt: tx.now,
    dueAt: null,
  });
}

/** Releases the run's locks, and requests admission of the next runs. The caller saves the run. */
export async function releaseLocks(
  tx: Transaction,
  run: ClaimedRun,
  succeeded: boolean,
): Promise<void> {
  const folderId = folderIdOf(run.place);
  const [issue, folder, gates] = await Promise.all([
    tx.peek(kinds.issue, run.issueId),
    tx.get(kinds.folder, folderId),
    loadGatesOf(tx, run, "peek"),
  ]);

  if (issue) {
    // A run that is handed back or lost does not tie its issue to a host that may be gone.
    const hasWorked = run.start !== null && isFinal(run.status) && run.status !== "lost";
    const home = hasWorked ? issue.live?.home : undefined;
    tx.put(kinds.issue, { ...issue, live: null, ...(home && { home }) });
    if (Object.keys(issue.pending).length > 0)
      tx.afterCommit.admitNextIn(waitQueues.issue(issue.id));
  }

  leaveFolder(tx, run, folderId, folder);
  const { reservedFolder } = run.claim;
  if (reservedFolder)
    leaveFolder(tx, run, reservedFolder, await tx.get(kinds.folder, reservedFolder));

  for (const [queue, number] of slotsOf(run)) {
    tx.delete(kinds.slot, `${queue}/${number}`);
    tx.afterCommit.admitNextIn(queue);
  }

  for (const gate of gates.filter(({ probeRunId }) => probeRunId === run.id)) {
    await saveGate(tx, probeEnded(gate, succeeded));
    tx.afterCommit.admitNextIn(waitQueues.account(gate.id));
  }
}

export function leaveFolder(
  tx: Transaction,
  run: Run,
  id: string,
  folder: Folder | undefined,
): void {
  const holders = folder?.holders.filter((holder) => holder.runId !== run.id) ?? [];
  const reservedBy = folder?.reservedBy === run.id ? undefined : folder?.reservedBy;
  if (holders.length > 0 || reservedBy) tx.put(kinds.folder, { id, holders, reservedBy });
  else tx.delete(kinds.folder, id);
  tx.afterCommit.admitNextIn(waitQueues.folder(id));
  admitAllIfOnlyStale(tx, id, holders);
}

/** Rechecks all waiters if only stale runs hold the folder, since any of them may have to fail. */
export function admitAllIfOnlyStale(tx: Transaction, folderId: string, holders: Holder[]): void {
  if (holders.length > 0 && holders.every((holder) => holder.stale)) {
    tx.afterCommit.admitAllIn(waitQueues.folder(folderId));
  }
}
