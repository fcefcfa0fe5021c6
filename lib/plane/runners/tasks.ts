/** Runner tasks are quota hooks and teardowns. One runner takes each, under a lock that expires. */
import { strategyOf } from "../../model/config.js";
import { dayMs, minuteMs, secondMs, toMs } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import type { RunnerTaskResult, RunnerTaskSpec } from "../../model/protocol.js";
import type { RunnerTask } from "../../model/stored/resources.js";
import { accountNeeds } from "../../rules/accounts.js";
import { parseGateId } from "../../rules/gate.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { loadAllGates, reopenAccount } from "../accounts/gates.js";
import type { Plane } from "../ports/plane.js";
import { graceMs } from "../store/grace-periods.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { notifyRunners } from "../store/notifications.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { loadLease, requireServes, type Serves } from "./leases.js";
import { workspaceSpec } from "./spec.js";
import { loadIsHeld, loadOpenUser, removalRetryMs } from "./worktrees.js";

const hookTimeoutMs = 30 * secondMs;

/** The time to save the work and remove the files, beside the teardown command's own timeout. */
const removalMs = 5 * minuteMs;

/** The time from a task's timeout to the end of its lock, in which its runner reports. */
const reportingMs = 30 * secondMs;

export function takeRunnerTask(
  plane: Plane,
  serves: Serves,
  id: string,
  { leaseId, attemptId }: { readonly leaseId: string; readonly attemptId: string },
): Promise<RunnerTaskSpec | null> {
  return step(plane, async (tx) => {
    const [task, lease] = await Promise.all([
      tx.get(kinds.runnerTask, id),
      loadLease(tx, serves, leaseId),
    ]);
    if (!task || !lease || lease.revoked || lease.environment !== task.environment) return null;
    // A pod's task was taken for it. Once that attempt is over, the task is not the pod's again.
    if (lease.pod && task.attemptId !== attemptId) return null;
    const isHook = task.kind === "quota_hook";
    const needs = isHook ? accountNeeds((await loadCurrent(tx)).config, task.target) : [];
    if (needs.every((need) => lease.capabilities?.includes(need)))
      return beginTask(tx, task, attemptId);
    // The config has changed since the task was offered, so it is now offered to fewer runners.
    tx.put(kinds.runnerTask, { ...task, needs });
    return null;
  });
}

/** Locks the task for an attempt, or renews that lock. Null if it is taken, or needed no more. */
export async function beginTask(
  tx: Transaction,
  task: RunnerTask,
  attemptId: string,
): Promise<RunnerTaskSpec | null> {
  if (task.dueAt !== null && task.attemptId !== attemptId) return null;
  const begin = task.kind === "quota_hook" ? beginHook : beginTeardown;
  const spec = await begin(tx, task.target);
  const dueAt = spec && tx.now + spec.timeoutMs + reportingMs;
  if (spec) tx.put(kinds.runnerTask, { ...task, attemptId, dueAt });
  else tx.delete(kinds.runnerTask, task.id);
  return spec;
}

export function finishRunnerTask(
  plane: Plane,
  serves: Serves,
  id: string,
  result: RunnerTaskResult,
): Promise<boolean> {
  return step(plane, async (tx) => {
    const task = await tx.get(kinds.runnerTask, id);
    if (task?.attemptId !== result.attemptId) return false;
    requireServes(serves, task.environment);
    await endTask(tx, task, result);
    return true;
  });
}

export async function endTask(
  tx: Transaction,
  { id, kind, target }: RunnerTask,
  result: Omit<RunnerTaskResult, "attemptId">,
): Promise<void> {
  tx.delete(kinds.runnerTask, id);
  if (kind === "teardown") await endTeardown(tx, target, result);
  else if (result.ok) await reopenAccount(tx, target, "hook");
  if (!result.ok)
    tx.afterCommit.log("warn", "A runner task failed", { kind, target, error: result.message });
}

/** Offers a task whose time has come, or whose runner went silent. */
export async function runnerTaskDue(tx: Transaction, task: RunnerTask): Promise<void> {
  tx.put(kinds.runnerTask, { ...task, attemptId: null, dueAt: null });
  notifyRunners(tx, task.environment);
  if (task.kind === "teardown") {
    await endTeardown(tx, task.target, { ok: false, message: "Its runner went silent." });
  }
}

/** Withdraws a teardown whose volume has no runner. It is offered again each day. */
export async function expireTeardown(tx: Transaction, taskId: string): Promise<void> {
  const task = await tx.get(kinds.runnerTask, taskId);
  if (task?.kind !== "teardown" || task.dueAt !== null) return;
  tx.delete(kinds.runnerTask, taskId);
  const worktree = await tx.get(kinds.worktree, task.target);
  const problem = `No runner has the volume ${task.volume}. Start one there to remove it.`;
  if (worktree) tx.put(kinds.worktree, { ...worktree, problem, dueAt: tx.now + dayMs });
}

async function beginHook(tx: Transaction, account: string): Promise<RunnerTaskSpec | null> {
  const [{ config }, gates] = await Promise.all([loadCurrent(tx), loadAllGates(tx, account)]);
  const { quotaHook: command, env } = lookUp(config.accounts, account) ?? {};
  const gate = gates.find(({ state }) => state === "closed");
  if (!gate || command === undefined) return null;
  tx.put(kinds.gate, { ...gates[0], lastHookAt: tx.now });
  const cause = { ...parseGateId(gate.id), reason: gate.reason ?? "" };
  const cwd = config.directory ?? null;
  return { kind: "quota_hook", timeoutMs: hookTimeoutMs, ...cause, env, command, cwd };
}

/**
 * The state `removing` locks the folder: a claim checks that state, and this checks for holders.
 */
async function beginTeardown(tx: Transaction, worktreeId: string): Promise<RunnerTaskSpec | null> {
  const [{ config }, worktree] = await Promise.all([
    loadCurrent(tx),
    tx.get(kinds.worktree, worktreeId),
  ]);
  if (!worktree || worktree.state === "removed") return null;
  if (worktree.state !== "removing") {
    if (await loadOpenUser(tx, worktree)) return null;
    if (await loadIsHeld(tx, worktree)) {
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
