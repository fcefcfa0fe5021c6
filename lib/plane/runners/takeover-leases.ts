/** The lease of `wakelock attach`. Its token reaches that lease and its one run, and nothing else. */
import { toMs } from "../../model/duration.js";
import { isFinal } from "../../model/run.js";
import type { TakeoverLease } from "../../model/stored/resources.js";
import { wasClaimed } from "../../model/stored/run.js";
import type { Plane } from "../ports/plane.js";
import { forbid } from "../replies/request-error.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { Transaction } from "../store/transaction.js";
import { renewedUntil } from "./leases.js";
import type { Offer } from "./offers.js";
import type { Renewal } from "./pod-leases.js";

/** Refuses a call if its path or its body names anything that is not the takeover's own. */
export function requireOwnTakeover(
  { id, environment, takeover }: TakeoverLease,
  pathId: string,
  input: Partial<Record<"leaseId" | "environment", string>>,
): void {
  const { leaseId = id, environment: named = environment } = input;
  const isOwn =
    ["", id, environment, takeover.runId].includes(pathId) &&
    leaseId === id &&
    named === environment;
  if (!isOwn) forbid("A takeover's token serves only that takeover.");
}

/** Once its run has ended, the lease is answered as a revoked one, which ends the command. */
export async function renewTakeover(tx: Transaction, own: TakeoverLease): Promise<Renewal> {
  const [{ config, revision }, lease, run] = await Promise.all([
    loadCurrent(tx),
    tx.get(kinds.lease, own.id),
    tx.peek(kinds.run, own.takeover.runId),
  ]);
  if (!lease || lease.revoked || !run || isFinal(run.status)) return { config, revision };
  const leaseMs = toMs(config.settings.lease);
  if ((lease.dueAt ?? 0) < tx.now + leaseMs)
    tx.put(kinds.lease, { ...lease, dueAt: renewedUntil(tx.now, leaseMs) });
  return { config, revision, volume: lease.site.volume };
}

/** A takeover has no row among its environment's offers, so no runner ever sees it. */
export async function readTakeoverOffers(plane: Plane, lease: TakeoverLease): Promise<Offer[]> {
  const run = await new Transaction(plane).peek(kinds.run, lease.takeover.runId);
  if (run?.status !== "claimed" || !wasClaimed(run) || run.stop !== null) return [];
  return [{ runId: run.id, claimId: run.claim.id, volume: run.place.volume }];
}
