/** Quota hooks and teardowns. One runner has an errand at a time, under a lock that expires. */
import { strategyOf } from "../../model/config.js";
import { dayMs, minuteMs, secondMs, toMs } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import type { RunnerTaskResult, RunnerTaskSpec } from "../../model/protocol.js";
import type { RunnerTask } from "../../model/stored/resources.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { getGate, reopenGate } from "../accounts/gates.js";
import type { Plane } from "../ports/plane.js";
import { graceMs } from "../store/grace-periods.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { getLease, requireServes, type Serves } from "./leases.js";
import { workspaceSpec } from "./spec.js";
import { isHeld, loadOpenUser, removalRetryMs } from "./worktrees.js";

const hookTimeoutMs = 30 * secondMs;

/** For saving the work and removing the files, beside the teardown command's own timeout. */
const removalMs = 5 * minuteMs;

/** From an errand's timeout to the end of its lock. */
const reportingMs = 30 * secondMs;

export function takeRunnerTask(
  plane: Plane,
  serves: Serves,
  id: string,
  { leaseId, attemptId }: { readonly leaseId: string; readonly attemptId: string },
): Promise<RunnerTaskSpec | null> {
  return step(plane, async (tx) => {
    const [errand, lease] = await Promise.all([
      tx.get(kinds.runnerTask, id),
      getLease(tx, serves, leaseId),
    ]);
    if (!errand || !lease || lease.revoked || lease.environment !== errand.environment) return null;
    if (errand.dueAt !== null && errand.attemptId !== attemptId) return null;

    const begin = errand.kind === "quota_hook" ? beginHook : beginTeardown;
    const spec = await begin(tx, errand.target);
    const dueAt = spec && tx.now + spec.timeoutMs + reportingMs;
    if (spec) tx.put(kinds.runnerTask, { ...errand, attemptId, dueAt });
    else tx.delete(kinds.runnerTask, id);
    return spec;
  });
}

export function finishRunnerTask(
  plane: Plane,
  serves: Serves,
  id: string,
  result: RunnerTaskResult,
): Promise<boolean> {
  return step(plane, async (tx) => {
    const errand = await tx.get(kinds.runnerTask, id);
    if (errand?.attemptId !== result.attemptId) return false;
    requireServes(serves, errand.environment);
    tx.delete(kinds.runnerTask, id);

    const { kind, target } = errand;
    if (kind === "teardown") await endTeardown(tx, target, result);
    else if (result.ok) reopenGate(tx, await getGate(tx, target), "hook");
    if (!result.ok)
      tx.afterCommit.log("warn", "An errand failed", { kind, target, error: result.message });
    return true;
  });
}

/** Its time has come, or the runner that took it went silent. Either way it goes on offer. */
export async function runnerTaskDue(tx: Transaction, errand: RunnerTask): Promise<void> {
  tx.put(kinds.runnerTask, { ...errand, attemptId: null, dueAt: null });
  tx.afterCommit.notifyRunners(errand.environment);
  if (errand.kind === "teardown") {
    await endTeardown(tx, errand.target, { ok: false, message: "Its runner went silent." });
  }
}

/** No runner has the teardown's volume. It is offered again each day, in case one comes back. */
export async function expireTeardown(tx: Transaction, errandId: string): Promise<void> {
  const errand = await tx.get(kinds.runnerTask, errandId);
  if (errand?.kind !== "teardown" || errand.dueAt !== null) return;
  tx.delete(kinds.runnerTask, errandId);
  const worktree = await tx.get(kinds.worktree, errand.target);
  const problem = `No runner has the volume ${errand.volume}. Start one there to remove it.`;
  if (worktree) tx.put(kinds.worktree, { ...worktree, problem, dueAt: tx.now + dayMs });
}

async function beginHook(tx: Transaction, account: string): Promise<RunnerTaskSpec | null> {
  const [{ config }, gate] = await Promise.all([loadCurrent(tx), getGate(tx, account)]);
  const command = lookUp(config.accounts, account)?.quotaHook;
  if (gate.state !== "closed" || command === undefined) return null;
  tx.put(kinds.gate, { ...gate, lastHookAt: tx.now });
  const [reason, cwd] = [gate.reason ?? "", config.directory ?? null];
  return { kind: "quota_hook", timeoutMs: hookTimeoutMs, account, reason, command, cwd };
}

/** `removing` is the folder's lock: a claim checks it, as this checks for holders. */
async function beginTeardown(tx: Transaction, worktreeId: string): Promise<RunnerTaskSpec | null> {
  const [{ config }, worktree] = await Promise.all([
    loadCurrent(tx),
    tx.get(kinds.worktree, worktreeId),
  ]);
  if (!worktree || worktree.state === "removed") return null;
  if (worktree.state !== "removing") {
    if (await loadOpenUser(tx, worktree)) return null;
    if (await isHeld(tx, worktree)) {
      tx.put(kinds.worktree, { ...worktree, dueAt: tx.now + graceMs(tx.plane) });
      return null;
    }
  }
  tx.put(kinds.worktree, { ...worktree, state: "removing", dueAt: null });

  const { project, issueIdentifier } = worktree;
  const fixed = { kind: "worktree", exclusive: true, movedFrom: null } as const;
  const workspace = workspaceSpec(config, project, {
    ...worktree,
    ...fixed,
    workspaceId: worktreeId,
  });
  const timeoutMs = toMs(strategyOf(lookUp(config.projects, project)).commandTimeout) + removalMs;
  return { kind: "teardown", timeoutMs, issueIdentifier, workspace };
}

async function endTeardown(
  tx: Transaction,
  worktreeId: string,
  { ok, message, savedRef }: Omit<RunnerTaskResult, "attemptId">,
): Promise<void> {
  tx.afterCommit.admitNextIn(waitQueues.teardown(worktreeId));
  const worktree = await tx.get(kinds.worktree, worktreeId);
  if (worktree?.state !== "removing") return;
  tx.put(kinds.worktree, {
    ...worktree,
    state: ok ? "removed" : "ready",
    savedRef: savedRef ?? worktree.savedRef,
    problem: ok ? null : (message ?? "It failed."),
    dueAt: ok ? null : tx.now + removalRetryMs,
  });
}
