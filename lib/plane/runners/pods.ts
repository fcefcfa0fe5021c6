/** A launcher's two calls: it registers a pod, and then reports what the cluster shows of it. */
import { isDeepStrictEqual } from "node:util";
import { formatDuration, toMs } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import type {
  PodPlan,
  PodReport,
  PodReportReply,
  RegisterPodRequest,
} from "../../model/pod-protocol.js";
import type { PodSettings } from "../../model/pod-settings.js";
import { isLive, type PodView } from "../../model/run.js";
import { isPodLease, type Lease, type PodLease } from "../../model/stored/resources.js";
import { type ClaimedRun, wasClaimed } from "../../model/stored/run.js";
import { worktreeIdOf } from "../../rules/workspace-binding.js";
import type { Plane } from "../ports/plane.js";
import { withdrawClaim } from "../runs/withdraw.js";
import { loadCurrent, readRevision } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { loadLease, revoke, type Serves } from "./leases.js";
import { loadRunSpec } from "./spec.js";
import { beginTask, endTask } from "./tasks.js";

type PodState = PodReportReply["state"];

/** Makes the pod's lease. Returns null unless the work is this launcher's to start. */
export function registerPod(
  plane: Plane,
  serves: Serves,
  id: string,
  { leaseId, work, tokenHash, ...request }: RegisterPodRequest,
): Promise<PodPlan | null> {
  return step(plane, async (tx) => {
    const [{ config }, launcher, existing] = await Promise.all([
      loadCurrent(tx),
      loadLease(tx, serves, leaseId, "peek"),
      tx.get(kinds.lease, id),
    ]);
    if (!launcher || launcher.revoked) return null;
    if (existing && (existing.revoked || existing.pod?.tokenHash !== tokenHash)) return null;
    const plan = await ("runId" in work
      ? loadRunPlan(tx, launcher, work.runId, id)
      : beginTeardown(tx, launcher, work.taskId, id));
    if (!plan || existing) return plan;

    const { environment, host, site } = launcher;
    const namespace = plan.settings.namespace ?? request.namespace;
    tx.put(kinds.lease, {
      id,
      environment,
      host,
      site,
      draining: false,
      pod: { work, namespace, tokenHash, hasSynced: false },
      revoked: false,
      createdAt: tx.now,
      dueAt: tx.now + toMs(plan.settings.startTimeout) + toMs(config.settings.lease),
      expiresAt: null,
    });
    return plan;
  });
}

/** The `pod` of the config that the run was admitted under. */
async function loadSettings(tx: Transaction, run: ClaimedRun): Promise<PodSettings | undefined> {
  const { config } = await readRevision(tx.plane, run.claim.revision);
  return lookUp(config.environments, run.environment)?.pod;
}

async function loadCurrentSettings(
  tx: Transaction,
  { environment }: Lease,
): Promise<PodSettings | undefined> {
  return lookUp((await loadCurrent(tx)).config.environments, environment)?.pod;
}

async function loadRunPlan(
  tx: Transaction,
  launcher: Lease,
  runId: string,
  claimId: string,
): Promise<PodPlan | null> {
  const run = await tx.peek(kinds.run, runId);
  if (run?.status !== "claimed" || !wasClaimed(run) || run.claim.id !== claimId) return null;
  if (run.environment !== launcher.environment || run.place.volume !== launcher.site.volume)
    return null;
  const settings = await loadSettings(tx, run);
  if (!settings) return null;

  const { agentId, agent, accountEnv, workspace, merge } = await loadRunSpec(tx, run);
  return {
    settings,
    issueIdentifier: run.issueIdentifier,
    workspace,
    run: { runId, agentId, agent, accountEnv },
    merge: merge && { env: merge.env, parentPath: await loadParentPath(tx, run) },
  };
}

async function loadParentPath(tx: Transaction, run: ClaimedRun): Promise<string | null> {
  if (run.place.parentBranch === null) return null;
  const issue = await tx.peek(kinds.issue, run.issueId);
  const parent = await tx.peek(kinds.issue, issue?.parentId);
  return (await tx.peek(kinds.worktree, worktreeIdOf(parent)))?.path ?? null;
}

async function beginTeardown(
  tx: Transaction,
  launcher: Lease,
  taskId: string,
  attemptId: string,
): Promise<PodPlan | null> {
  const task = await tx.get(kinds.runnerTask, taskId);
  const settings = await loadCurrentSettings(tx, launcher);
  if (!settings || task?.kind !== "teardown") return null;
  if (task.environment !== launcher.environment || task.volume !== launcher.site.volume)
    return null;
  const spec = await beginTask(tx, task, attemptId);
  if (spec?.kind !== "teardown") return null;
  return { settings, issueIdentifier: spec.issueIdentifier, workspace: spec.workspace };
}

/**
 * A report never ends work that has started. The cluster can show a pod as gone while its
 * processes still write, so only the pod's own result or its lapsed lease frees the folder.
 */
export function reportPod(
  plane: Plane,
  serves: Serves,
  id: string,
  report: PodReport,
): Promise<PodState> {
  return step(plane, async (tx) => {
    const lease = await loadLease(tx, serves, id);
    if (!isPodLease(lease) || lease.revoked) return "unwanted";
    const { work } = lease.pod;
    const state = await ("runId" in work
      ? reportOnRun(tx, lease, work.runId, report)
      : reportOnTeardown(tx, lease, work.taskId, report));
    if (state === "unwanted") revoke(tx, lease);
    return state;
  });
}

async function reportOnRun(
  tx: Transaction,
  lease: PodLease,
  runId: string,
  report: PodReport,
): Promise<PodState> {
  const stored = await tx.get(kinds.run, runId);
  if (!stored || !wasClaimed(stored) || stored.claim.id !== lease.id || !isLive(stored.status))
    return "unwanted";
  const withPod = (pod: PodView): ClaimedRun => ({ ...stored, claim: { ...stored.claim, pod } });
  const pod = { name: report.name, namespace: lease.pod.namespace, reason: report.reason };

  if (stored.status === "running") {
    // A report can be older than the start, so only the first reason for an ending is kept.
    if (report.isOver && !stored.claim.pod?.reason)
      tx.put(kinds.run, withPod({ ...pod, name: lease.host }));
    return "started";
  }
  if (stored.stop !== null) return "unwanted";

  const settings = await loadSettings(tx, stored);
  const isOutdated = !isDeepStrictEqual(settings, await loadCurrentSettings(tx, lease));
  const reason =
    whyGivenUp(tx, lease, settings, report) ??
    (isOutdated ? "The environment's `pod` has changed." : undefined);
  if (reason !== undefined) {
    await withdrawClaim(tx, withPod({ ...pod, reason }), "pod_unavailable");
    return "unwanted";
  }
  const dueAt = tx.now + toMs((await loadCurrent(tx)).config.settings.lease);
  tx.put(kinds.run, { ...withPod(pod), dueAt });
  return "starting";
}

async function reportOnTeardown(
  tx: Transaction,
  lease: PodLease,
  taskId: string,
  report: PodReport,
): Promise<PodState> {
  const task = await tx.get(kinds.runnerTask, taskId);
  if (task?.attemptId !== lease.id) return "unwanted";
  if (lease.pod.hasSynced) return "started";
  const reason = whyGivenUp(tx, lease, await loadCurrentSettings(tx, lease), report);
  if (reason === undefined) return "starting";
  await endTask(tx, task, { ok: false, message: `Its pod did not start. ${reason}` });
  return "unwanted";
}

/** Undefined while a pod that has not started may still do so. */
function whyGivenUp(
  { now }: Transaction,
  { createdAt }: Lease,
  settings: PodSettings | undefined,
  { isOver, reason }: PodReport,
): string | undefined {
  if (isOver) return reason ?? "It ended before it took its work.";
  const timeoutMs = toMs(settings?.startTimeout ?? "0s");
  if (now < createdAt + timeoutMs) return undefined;
  return reason ?? `It did not take its work within ${formatDuration(timeoutMs)}.`;
}
