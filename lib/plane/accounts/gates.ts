/** Closing and reopening accounts' gates. */
import { accountsOf, type Config } from "../../model/config.js";
import { lookUp, Name } from "../../model/fields.js";
import type { RunError } from "../../model/run.js";
import type { Gate } from "../../model/stored/resources.js";
import type { Run, StartedRun } from "../../model/stored/run.js";
import {
  closed,
  hookDueAt,
  initialGate,
  isOldRefusal,
  opened,
  reopened,
} from "../../rules/gate.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { addAlert, addEvent, addOutboxJob, addRunnerTask, addWakeOnce } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { requireName } from "../replies/request-error.js";
import { derivedId } from "../store/ids.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";

export async function loadGate(tx: Transaction, account: string): Promise<Gate> {
  return (await tx.get(kinds.gate, account)) ?? initialGate(account);
}

export async function requireGate(tx: Transaction, name: string): Promise<Gate> {
  const { config } = await loadCurrent(tx);
  // An account that left the config can still be closed, if a crash prevented its reopening.
  const stored = Name.safeParse(name).success ? await tx.get(kinds.gate, name) : undefined;
  if (stored?.state === "closed") return stored;
  const known = Object.fromEntries(accountsOf(config).map((account) => [account, true]));
  return loadGate(tx, requireName("account", known, name, "not_found"));
}

/** Adds the one recovery wake of a parked run. The wake handler resolves its scope. */
export function wakeParked(
  tx: Transaction,
  run: Pick<Run, "id" | "agent" | "issueId">,
): Promise<void> {
  const { id: parkedRunId, agent, issueId } = run;
  const id = derivedId("recovery", parkedRunId);
  const wakeReason = "provider_quota_exhausted_recovered";
  return addWakeOnce(tx, { id, agent, issueId, wakeReason, parkedRunId });
}

/** Closes the gate of a run that the provider refused. */
export async function closeGate(
  tx: Transaction,
  run: StartedRun,
  error: RunError,
  resetAt: number | null,
): Promise<void> {
  const [before, { config }] = await Promise.all([loadGate(tx, run.account), loadCurrent(tx)]);
  // The gate stays as it is if it has reopened since, or if its account has left the config.
  if (isOldRefusal(before, run.start) || !accountsOf(config).includes(run.account)) {
    return run.awaitsRecovery ? wakeParked(tx, run) : undefined;
  }

  const gate = closed(before, { error, resetAt, start: run.start }, tx.now);
  if (gate !== before) tx.schedule(kinds.gate, gate);
  if (before.state === "closed") return;

  const { id: account, dueAt } = gate;
  const reopensAt = new Date(dueAt ?? tx.now).toISOString();
  tx.afterCommit.log("info", "Gate closed", { account, reason: error.code, reopensAt });
  // A probe that is refused closes the gate again, which is no news.
  if (error.code === "provider_quota_exhausted" && before.reason !== error.code) {
    const text = `Account ${account} is out of quota until ${reopensAt}.`;
    await addEvent(tx, { event: "quota_closed", text, account, runId: run.id });
  }
  if (error.code === "provider_auth_failed" && before.reason !== error.code) {
    const fix = `Log in again, then run \`wakelock account reopen ${account}\`.`;
    const text = `Account ${account} could not log in (${error.message}). ${fix}`;
    await addAlert(tx, { event: "login_failed", text, account, runId: run.id });
  }
  if (error.code === "provider_refused" && before.reason !== error.code) {
    const fix = `Mend that, then run \`wakelock account reopen ${account}\`.`;
    const text = `Runs on account ${account} keep failing with one error (${error.message}). ${fix}`;
    await addAlert(tx, { event: "notice", text, account, runId: run.id });
  }
  if (!lookUp(config.accounts, account)?.quotaHook) return;
  const at = hookDueAt(gate, tx.now);
  const hook = { kind: "quota_hook", target: account, volume: null } as const;
  await addRunnerTask(tx, {
    ...hook,
    environment: run.environment,
    dueAt: at > tx.now ? at : null,
  });
}

/** Clears an account's unknown errors after a success, which shows that it was not at fault. */
export async function forgetFailures(tx: Transaction, account: string): Promise<void> {
  const gate = await tx.peek(kinds.gate, account);
  if (gate?.failures && gate.state === "open") tx.put(kinds.gate, opened(gate));
}

/** Lets one probe through a closed gate, and wakes the runs that are parked behind it. */
export function reopenGate(
  tx: Transaction,
  gate: Gate,
  by: "time" | "operator" | "hook" | "config",
): Gate {
  if (gate.state !== "closed") return gate;
  addOutboxJob(tx, { kind: "wake_parked", account: gate.id, after: null });
  tx.afterCommit.admitNextIn(waitQueues.account(gate.id));
  tx.afterCommit.log("info", "Gate reopened", { account: gate.id, by });
  return tx.put(kinds.gate, reopened(gate));
}

export function reopenAccount(plane: Plane, name: string): Promise<Gate> {
  return step(plane, async (tx) => reopenGate(tx, await requireGate(tx, name), "operator"));
}

/**
 * Reopens the accounts that left the config, so that their parked runs need not wait for a reset.
 */
export async function reopenRemovedAccounts(
  plane: Plane,
  before: Config,
  after: Config,
): Promise<void> {
  const kept = accountsOf(after);
  for (const account of accountsOf(before).filter((name) => !kept.includes(name))) {
    await step(plane, async (tx) => reopenGate(tx, await loadGate(tx, account), "config"));
  }
}

/** Reopens a closed gate, or fully opens one whose probe has run for long enough. */
export function gateDue(tx: Transaction, gate: Gate): void {
  if (gate.state === "closed") {
    reopenGate(tx, gate, "time");
  } else {
    tx.put(kinds.gate, opened(gate));
    tx.afterCommit.admitNextIn(waitQueues.account(gate.id));
  }
}
