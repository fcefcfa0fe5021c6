import { isDeepStrictEqual } from "node:util";
import type { Config } from "../../model/config.js";
import { toMs } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import {
  protocolVersion,
  type RunnerSetup,
  type SyncReply,
  type SyncRequest,
} from "../../model/protocol.js";
import type { TakeoverLease } from "../../model/stored/resources.js";
import { wasStarted } from "../../model/stored/run.js";
import { folderIdOf } from "../../rules/placement.js";
import { waitQueues } from "../../rules/wait-queues.js";
import type { Plane } from "../ports/plane.js";
import { RequestError, requireName } from "../replies/request-error.js";
import { admitAllIfOnlyStale } from "../runs/locks.js";
import { loadCurrent, readCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { notificationQueueOf, readIsCrowded, signReceive } from "../store/notifications.js";
import { readRows, rows } from "../store/rows.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { loadLease, renewedUntil, requireServes, type Serves } from "./leases.js";
import { type Offer, readOffers } from "./offers.js";
import { type Renewal, readPodOffers, renewPod } from "./pod-leases.js";
import { rebalance } from "./rebalance.js";
import { readTakeoverOffers, renewTakeover } from "./takeover-leases.js";

export async function readRunnerSetup(
  plane: Plane,
  serves: Serves,
  name: string,
): Promise<RunnerSetup> {
  requireServes(serves, name);
  const { config, revision } = await readCurrent(plane);
  const paths = Object.values(config.projects).flatMap((project) => [
    project.workspace?.cwd ?? [],
    project.executionWorkspacePolicy?.workspaceStrategy?.worktreeParentDir ?? [],
  ]);
  return {
    revision,
    environment: requireEnvironment(config, name),
    paths: [...new Set(paths.flat())],
  };
}

function requireEnvironment(config: Config, name: string): RunnerSetup["environment"] {
  const spelled = requireName("environment", config.environments, name, "not_found");
  const environment = lookUp(config.environments, name);
  if (environment) return environment;
  const message = `The environment is spelled ${spelled}.`;
  throw new RequestError("not_found", "environment_not_found", message);
}

type Synced = Promise<Omit<SyncReply, "rings">>;

export async function sync(plane: Plane, serves: Serves, request: SyncRequest): Synced {
  requireServes(serves, request.environment);
  return syncLease(
    plane,
    request,
    (tx) => renew(tx, serves, request),
    (volume) => readOffers(plane, request, volume),
  );
}

/** A pod is offered only the work that it was made for. */
export function syncPod(plane: Plane, request: SyncRequest): Synced {
  return syncLease(
    plane,
    request,
    (tx) => renewPod(tx, request),
    () => readPodOffers(plane, request),
  );
}

export function syncTakeover(plane: Plane, lease: TakeoverLease, request: SyncRequest): Synced {
  return syncLease(
    plane,
    // A person who is thinking has not gone silent.
    { ...request, running: [] },
    (tx) => renewTakeover(tx, lease),
    () => readTakeoverOffers(plane, lease),
  );
}

async function syncLease(
  plane: Plane,
  request: SyncRequest,
  renewLease: (tx: Transaction) => Promise<Renewal>,
  readOwnOffers: (volume: string) => Promise<Offer[]>,
): Synced {
  if (request.protocol !== protocolVersion) {
    const older = request.protocol < protocolVersion ? "runner" : "control plane";
    const message =
      `The runner speaks protocol ${request.protocol}, ` +
      `the control plane ${protocolVersion}. Upgrade the ${older}.`;
    throw new RequestError("invalid", "protocol_mismatch", message);
  }
  const { config, revision, volume, queue } = await step(plane, renewLease);
  const reply = {
    leaseMs: toMs(config.settings.lease),
    revision,
    takesLogWithResult: true,
    assigned: [],
    offered: [],
    errands: [],
  };
  if (volume === undefined) return { ...reply, revoked: true };

  const [assigned, offers] = await Promise.all([
    readRows(plane.table, rows.assigned, request.leaseId, { limit: limits.concurrentRuns }),
    request.draining || request.shortage ? [] : readOwnOffers(volume),
  ]);
  const silences = new Map(request.running.map((run) => [run.claimId, run.silentForMs]));
  for (const { runId, claimId, stale } of assigned) {
    const silentForMs = silences.get(claimId);
    const isStale =
      silentForMs === undefined ? stale : silentForMs >= toMs(config.settings.staleAfter);
    if (isStale !== stale) await step(plane, (tx) => markStale(tx, runId, claimId, isStale));
  }

  return {
    ...reply,
    revoked: false,
    assigned: assigned.map(({ runId, claimId, stop }) => ({ runId, claimId, stop })),
    offered: offers.flatMap((each) =>
      "runId" in each ? { runId: each.runId, claimId: each.claimId } : [],
    ),
    errands: offers.flatMap((each) => ("errandId" in each ? each.errandId : [])),
    ...(queue !== undefined && { notifications: await signReceive(plane, queue) }),
  };
}

/** Creates or renews a lease, even a lapsed one. */
async function renew(
  tx: Transaction,
  serves: Serves,
  { leaseId: id, environment, host, root, realPaths, shortage, ...request }: SyncRequest,
): Promise<Renewal> {
  const [{ config, revision }, lease] = await Promise.all([
    loadCurrent(tx),
    loadLease(tx, serves, id),
  ]);
  if (lease?.revoked || lease?.pod || lease?.takeover) return { config, revision };

  // A runner whose environment has left the config keeps its lease, to finish its runs.
  const settings = lease
    ? lookUp(config.environments, environment)
    : requireEnvironment(config, environment);
  // Only a launcher has the volume of the pods, so no other runner is offered their teardowns.
  const hasVolume =
    !lookUp(config.environments, environment)?.pod || request.capabilities?.includes("pod");
  const site = { volume: (hasVolume && settings?.volume) || request.volume, root, realPaths };
  // A drain is never undone, so a sync that arrives late cannot undo it either.
  const draining = request.draining || (lease?.draining ?? false);
  const leaseMs = toMs(config.settings.lease);
  const isMoved = !isDeepStrictEqual(site, lease?.site);

  const isChanged = isMoved || shortage !== lease?.shortage;
  const affectsWork = isChanged || draining !== lease?.draining;
  const queue = notificationQueueOf(tx.plane, config, environment);
  let isCrowded = lease?.isCrowded;
  if (affectsWork || (lease.dueAt ?? 0) < tx.now + leaseMs) {
    isCrowded = queue !== undefined && (await readIsCrowded(tx.plane, environment));
    const renewed = tx.put(kinds.lease, {
      id,
      environment: lease?.environment ?? environment,
      host,
      site,
      draining,
      shortage,
      capabilities: request.capabilities,
      ...(isCrowded && { isCrowded }),
      revoked: false,
      createdAt: lease?.createdAt ?? tx.now,
      dueAt: Math.max(lease?.dueAt ?? 0, renewedUntil(tx.now, leaseMs)),
      expiresAt: null,
    });
    if (affectsWork) tx.afterCommit.run(() => rebalance(tx.plane, renewed));
  }
  if (isChanged) {
    tx.afterCommit.admitNextIn(waitQueues.runner(environment));
    tx.afterCommit.admitAllIn(waitQueues.otherRunner(environment));
  }
  // Each message reaches one runner, so only those that take work may listen.
  const listens = !draining && !shortage && !isCrowded;
  return { config, revision, volume: site.volume, queue: listens ? queue : undefined };
}

/** Marks a run as stale or not. That affects only the runs that wait for its folder. */
async function markStale(
  tx: Transaction,
  runId: string,
  claimId: string,
  stale: boolean,
): Promise<void> {
  const run = await tx.get(kinds.run, runId);
  if (run?.status !== "running" || !wasStarted(run) || run.claim.id !== claimId) return;
  tx.put(kinds.run, { ...run, stale });

  const folder = await tx.get(kinds.folder, folderIdOf(run.place));
  if (!folder) return;
  const holders = folder.holders.map((each) => (each.runId === runId ? { ...each, stale } : each));
  tx.put(kinds.folder, { ...folder, holders });
  admitAllIfOnlyStale(tx, folder.id, holders);
}
