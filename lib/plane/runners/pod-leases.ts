/** The lease of a pod. Its token reaches that lease and one run or teardown, and nothing else. */
import type { Config } from "../../model/config.js";
import { toMs } from "../../model/duration.js";
import type { SyncRequest } from "../../model/protocol.js";
import { isPodLease, type PodLease } from "../../model/stored/resources.js";
import type { Plane } from "../ports/plane.js";
import { forbid } from "../replies/request-error.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { Transaction } from "../store/transaction.js";
import { renewedUntil } from "./leases.js";
import type { Offer } from "./offers.js";

export interface Renewal {
  readonly config: Config;
  readonly revision: string | null;
  /** Is left out if the lease is revoked, or is not the caller's. */
  readonly volume?: string;
  /** The notification queue that the runner may listen to. A pod never has one. */
  readonly queue?: number;
}

/** Refuses a pod's call if its path or its body names anything that is not the pod's own. */
export function requireOwnWork(
  { id, environment, pod: { work } }: PodLease,
  pathId: string,
  input: Partial<Record<"leaseId" | "claimId" | "attemptId" | "environment", string>>,
): void {
  const { leaseId = id, claimId = id, attemptId = id, environment: named = environment } = input;
  const isOwn =
    ["", id, environment, "runId" in work ? work.runId : work.taskId].includes(pathId) &&
    [leaseId, claimId, attemptId].every((each) => each === id) &&
    named === environment;
  if (!isOwn) forbid("A pod's token serves only the work that the pod was made for.");
}

/** A Job can start a second pod with the same token, so the lease stays with the first to sync. */
export async function renewPod(
  tx: Transaction,
  { leaseId, host, capabilities }: SyncRequest,
): Promise<Renewal> {
  const [{ config, revision }, lease] = await Promise.all([
    loadCurrent(tx),
    tx.get(kinds.lease, leaseId),
  ]);
  if (!isPodLease(lease) || lease.revoked) return { config, revision };
  const { hasSynced } = lease.pod;
  if (hasSynced && lease.host !== host) forbid(`This token is in use by the pod ${lease.host}.`);

  const leaseMs = toMs(config.settings.lease);
  if (!hasSynced || (lease.dueAt ?? 0) < tx.now + leaseMs) {
    const pod = { ...lease.pod, hasSynced: true };
    const dueAt = renewedUntil(tx.now, leaseMs);
    tx.put(kinds.lease, { ...lease, host, capabilities, pod, dueAt });
  }
  return { config, revision, volume: lease.site.volume };
}

export async function readPodOffers(
  plane: Plane,
  { leaseId: id, capabilities = [] }: SyncRequest,
): Promise<Offer[]> {
  const tx = new Transaction(plane);
  const work = (await tx.peek(kinds.lease, id))?.pod?.work;
  if (!work) return [];
  if ("taskId" in work) {
    const task = await tx.peek(kinds.runnerTask, work.taskId);
    return task?.attemptId === id ? [{ errandId: task.id, volume: task.volume }] : [];
  }
  const run = await tx.peek(kinds.run, work.runId);
  if (run?.status !== "claimed" || run.claim?.id !== id || run.stop !== null || !run.place)
    return [];
  const lacks = run.place.needs?.filter((need) => !capabilities.includes(need)) ?? [];
  if (lacks.length > 0) {
    forbid(`The image's Wakelock is too old for this run (it lacks: ${lacks.join(", ")}).`);
  }
  return [{ runId: run.id, claimId: id, volume: run.place.volume }];
}
