import { mergeTries } from "../../model/change.js";
import { type Config, strategyOf } from "../../model/config.js";
import { dayMs, minuteMs, toMs } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import type { RunSpec, StartRequest } from "../../model/protocol.js";
import type { Lease } from "../../model/stored/resources.js";
import {
  type ClaimedRun,
  type StartedRun,
  wasClaimed,
  wasStarted,
} from "../../model/stored/run.js";
import { gateAdmits, probeStarted } from "../../rules/gate.js";
import { loadGatesOf } from "../accounts/gates.js";
import type { Plane } from "../ports/plane.js";
import { lendSession } from "../runs/progress.js";
import { withStatus } from "../runs/status.js";
import { withdrawClaim } from "../runs/withdraw.js";
import { readRevision } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { loadLease, type Serves } from "./leases.js";
import { loadRunSpec, prefetchRunSpec } from "./spec.js";

/** The runner enforces the timeout. The control plane steps in if it has not by then. */
const timeoutBackstopMs = minuteMs;
/** For a merge's git commands, and for runs to leave the folder that has its target checked out. */
const mergeWaitMs = dayMs;

/** Assigns a claimed run to a lease. Returns null if this runner may not start it. */
export function startRun(
  plane: Plane,
  serves: Serves,
  runId: string,
  request: StartRequest,
): Promise<RunSpec | null> {
  return step(plane, async (tx) => {
    const run = await tx.get(kinds.run, runId);
    if (!run || !wasClaimed(run) || run.claim.id !== request.claimId) return null;
    tx.prefetch(kinds.gate, run.account);
    prefetchRunSpec(tx, run);
    const lease = await loadLease(tx, serves, request.leaseId);
    if (!lease || lease.revoked || lease.environment !== run.environment) return null;

    if (run.status === "running" && wasStarted(run)) {
      const isRepeat = run.start.leaseId === lease.id && run.start.tokenHash === request.tokenHash;
      return isRepeat ? loadSpecFor(tx, run, lease) : null;
    }
    if (run.status !== "claimed" || run.stop !== null || run.place.volume !== lease.site.volume)
      return null;
    if (run.takeover && run.takeover.leaseId !== lease.id) return null;
    if (run.place.needs?.some((need) => !lease.capabilities?.includes(need))) return null;
    if (run.place.needs?.includes("pod") && lease.id !== run.claim.id) return null;
    const pod = lease.pod && { name: lease.host, namespace: lease.pod.namespace, reason: null };
    const started = await assign(tx, pod ? { ...run, claim: { ...run.claim, pod } } : run, request);
    return started ? loadSpecFor(tx, started, lease) : null;
  });
}

/** A runner that cannot recount a session would charge a person's turns, so it starts a new one. */
async function loadSpecFor(tx: Transaction, run: StartedRun, lease: Lease): Promise<RunSpec> {
  const spec = await loadRunSpec(tx, run);
  const canRecount = lease.takeover || lease.capabilities?.includes("recount");
  return spec.session?.needsRecount && !canRecount ? { ...spec, session: null } : spec;
}

async function assign(
  tx: Transaction,
  run: ClaimedRun,
  { leaseId, tokenHash }: StartRequest,
): Promise<StartedRun | undefined> {
  const [gates, issue, { config }] = await Promise.all([
    loadGatesOf(tx, run),
    tx.peek(kinds.issue, run.issueId),
    readRevision(tx.plane, run.claim.revision),
  ]);
  if (gates.some((gate) => !gateAdmits(gate, run.id))) {
    await withdrawClaim(tx, run, "provider_capacity");
    return undefined;
  }
  for (const gate of gates) {
    if (gate.state === "probing") tx.schedule(kinds.gate, probeStarted(gate, run.id, tx.now));
  }

  const timeoutMs = longestRunMs(config, run);
  const commentsGiven = issue?.commentCount ?? 0;
  const started: StartedRun = {
    ...withStatus(tx, run, "running"),
    start: { leaseId, tokenHash, generation: gates[0].generation, commentsGiven, at: tx.now },
    dueAt: run.takeover ? null : tx.now + timeoutMs + timeoutBackstopMs,
    ...(run.takeover && { sessionId: await lendSession(tx, run) }),
  };
  tx.put(kinds.run, started);
  return started;
}

/** The agent's timeout, and the time for the commands that follow it. */
function longestRunMs(config: Config, run: ClaimedRun): number {
  const project = lookUp(config.projects, run.project);
  const commandMs = toMs(strategyOf(project).commandTimeout);
  const verifyMs = project?.verify ? toMs(project.verify.timeout) + commandMs : 0;
  if (run.claim.merge) return mergeTries * verifyMs + mergeWaitMs;
  return toMs(lookUp(config.agents, run.agent)?.timeout ?? "0s") + verifyMs;
}
