/** A lease belongs to one runner process. Once revoked it never comes back. */

import { dayMs, hourMs } from "../../model/duration.js";
import { limits } from "../../model/limits.js";
import { isPending } from "../../model/run.js";
import { type Lease, servesOneRun } from "../../model/stored/resources.js";
import { wasClaimed, wasStarted } from "../../model/stored/run.js";
import { cancellation } from "../../rules/endings.js";
import { addAlert } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { forbid } from "../replies/request-error.js";
import { endRun } from "../results/end-run.js";
import { endPending } from "../runs/pending.js";
import { graceMs } from "../store/grace-periods.js";
import { kinds } from "../store/kinds.js";
import { readRows, rows } from "../store/rows.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { rebalance } from "./rebalance.js";

/** The one environment that the caller may serve. It is null for an admin, who may serve any. */
export type Serves = string | null;

/** A revoked lease is kept this long, so that a runner that slept learns what became of it. */
const keepRevokedMs = 30 * dayMs;
/** A lease's own token lasts as long as the lease is kept, and serves only for a late report. */
const keepWithTokenMs = hourMs;

/** A renewal grants this much more than a lease, so that most syncs need not write. */
const renewalSlack = 0.125;

export function renewedUntil(now: number, leaseMs: number): number {
  return Math.ceil(now + leaseMs * (1 + renewalSlack));
}

export function requireServes(serves: Serves, environment: string): void {
  if (serves !== null && serves !== environment) {
    forbid(`This token serves environment ${serves}, not ${environment}. Create one for that.`);
  }
}

export async function loadLease(
  tx: Transaction,
  serves: Serves,
  id: string,
  how: "get" | "peek" = "get",
): Promise<Lease | undefined> {
  const lease = await tx[how](kinds.lease, id);
  if (lease) requireServes(serves, lease.environment);
  return lease;
}

/** Revokes a lease if it has lapsed, and ends the runs of a revoked one. */
export async function leaseDue(plane: Plane, id: string): Promise<void> {
  const revoked = await step(plane, async (tx) => {
    const lease = await tx.get(kinds.lease, id);
    if (!lease || lease.revoked) return lease !== undefined && lease.dueAt !== null;
    if (lease.dueAt !== null && lease.dueAt > tx.now) return false;

    revoke(tx, lease);
    // The loss of a pod or a takeover is that of one run, and the environment's runners are still there.
    if (servesOneRun(lease)) return true;
    const { environment, host } = lease;
    const text = `The runner of ${environment} on ${host} went silent, and its lease has lapsed.`;
    await addAlert(tx, { event: "runner_offline", text, environment });
    return true;
  });
  if (revoked) await endLostRuns(plane, id);
}

/** Revokes a lease at its runner's request, once no process of its runs is left. */
export async function releaseLease(plane: Plane, serves: Serves, id: string): Promise<boolean> {
  const found = await step(plane, async (tx) => {
    const lease = await loadLease(tx, serves, id);
    if (lease && !lease.revoked) revoke(tx, lease);
    return lease !== undefined;
  });
  if (found) await endLostRuns(plane, id);
  return found;
}

/** The lease stays due until its runs have ended, in case this process dies first. */
export function revoke(tx: Transaction, lease: Lease): void {
  const dueAt = tx.now + graceMs(tx.plane);
  const revoked = tx.put(kinds.lease, { ...lease, revoked: true, dueAt });
  if (!servesOneRun(lease)) tx.afterCommit.run(() => rebalance(tx.plane, revoked));
}

/** Ends a revoked lease's runs. A start checks its lease, so no run can be added meanwhile. */
async function endLostRuns(plane: Plane, leaseId: string): Promise<void> {
  const assigned = await readRows(plane.table, rows.assigned, leaseId, {
    limit: limits.concurrentRuns,
  });
  for (const { runId } of assigned) {
    await step(plane, async (tx) => {
      const run = await tx.get(kinds.run, runId);
      if (run?.status !== "running" || !wasStarted(run) || run.start.leaseId !== leaseId) return;
      await endRun(tx, run, { ending: { outcome: "lost", cause: "revoked" } });
    });
  }
  if (assigned.length === limits.concurrentRuns) return;
  await step(plane, async (tx) => {
    const lease = await tx.get(kinds.lease, leaseId);
    if (lease?.takeover) await cancelUnstarted(tx, lease.takeover.runId);
    const expiresAt = tx.now + (lease && servesOneRun(lease) ? keepWithTokenMs : keepRevokedMs);
    if (lease?.dueAt) tx.put(kinds.lease, { ...lease, dueAt: null, expiresAt });
  });
}

/** A takeover that has not started can start under no other lease. */
async function cancelUnstarted(tx: Transaction, runId: string): Promise<void> {
  const run = await tx.get(kinds.run, runId);
  if (run && isPending(run.status))
    await endPending(tx, run, "cancelled", cancellation("cancelled_by_operator"));
  else if (run?.status === "claimed" && wasClaimed(run))
    await endRun(tx, { ...run, stop: "cancelled_by_operator" }, { ending: { outcome: "stopped" } });
}
