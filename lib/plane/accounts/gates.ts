/** Reading, saving and reopening the gates of accounts and of their models. */
import { isDeepStrictEqual } from "node:util";
import { accountListOf, accountsOf, type Config } from "../../model/config.js";
import { lookUp, Name } from "../../model/fields.js";
import { cliModel } from "../../model/run.js";
import type { Gate } from "../../model/stored/resources.js";
import type { Run } from "../../model/stored/run.js";
import { initialGate, modelGateId, opened, parseGateId, reopened } from "../../rules/gate.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { addOutboxJob, addWakeOnce } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { requireName } from "../replies/request-error.js";
import { derivedId } from "../store/ids.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";

/** One commit has room to reopen this many gates of an account. The others keep their timers. */
const maxReopened = 40;

export async function loadGate(tx: Transaction, id: string): Promise<Gate> {
  return (await tx.get(kinds.gate, id)) ?? initialGate(id);
}

/**
 * The gates that a run must pass: its account's, and its model's if that has one. The account's
 * gate lists those models, so an account with no such limit costs one read.
 */
export async function loadGatesOf(
  tx: Transaction,
  { account, model = cliModel }: { readonly account: string; readonly model?: string },
  read: "get" | "peek" = "get",
): Promise<[Gate, ...Gate[]]> {
  const own = (await tx[read](kinds.gate, account)) ?? initialGate(account);
  const limit =
    own.models?.includes(model) && (await tx[read](kinds.gate, modelGateId(account, model)));
  return limit ? [own, limit] : [own];
}

/** The account's gate, and then those of all its models. */
export async function loadAllGates(tx: Transaction, account: string): Promise<[Gate, ...Gate[]]> {
  const own = await loadGate(tx, account);
  const reads = (own.models ?? []).map((model) => tx.peek(kinds.gate, modelGateId(account, model)));
  return [own, ...(await Promise.all(reads)).filter((gate) => gate !== undefined)];
}

/** A model's gate is stored, and listed by its account's, only until it is open again. */
export async function saveGate(tx: Transaction, gate: Gate): Promise<void> {
  const { account, model } = parseGateId(gate.id);
  if (model === undefined) return void tx.schedule(kinds.gate, gate);
  const isLimited = gate.state !== "open";
  if (isLimited) tx.schedule(kinds.gate, gate);
  else tx.delete(kinds.gate, gate.id);

  const own = await loadGate(tx, account);
  const { models = [] } = own;
  if (models.includes(model) === isLimited) return;
  const listed = isLimited ? [...models, model] : models.filter((each) => each !== model);
  tx.put(kinds.gate, { ...own, models: listed });
}

/** Returns the account's name as the config spells it. */
export async function requireAccount(tx: Transaction, name: string): Promise<string> {
  const { config } = await loadCurrent(tx);
  // An account that left the config can still be closed, if a crash prevented its reopening.
  const stored = Name.safeParse(name).success ? await loadAllGates(tx, name) : [];
  if (stored.some(({ state }) => state === "closed")) return name;
  const known = Object.fromEntries(accountsOf(config).map((account) => [account, true]));
  return requireName("account", known, name, "not_found");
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

/** Clears an account's unknown errors after a success, which shows that it was not at fault. */
export async function forgetFailures(tx: Transaction, account: string): Promise<void> {
  const gate = await tx.peek(kinds.gate, account);
  if (gate?.failures && gate.state === "open") tx.put(kinds.gate, opened(gate));
}

type Reopener = "time" | "operator" | "hook" | "config";

/**
 * Lets one probe through each of the gates, and wakes the account's parked runs. Those that are
 * behind a gate that stays closed then wait in its queue.
 */
async function reopenGates(
  tx: Transaction,
  account: string,
  gates: readonly Gate[],
  by: Reopener,
): Promise<void> {
  for (const gate of gates) {
    tx.put(kinds.gate, reopened(gate));
    tx.afterCommit.admitNextIn(waitQueues.account(gate.id));
    tx.afterCommit.log("info", "Gate reopened", { ...parseGateId(gate.id), by });
  }
  const own = await loadGate(tx, account);
  tx.put(kinds.gate, { ...own, generation: own.generation + 1 });
  addOutboxJob(tx, { kind: "wake_parked", account, after: null });
}

/** Reopens the account's gate and its models'. Returns whether any was closed. */
export async function reopenAccount(
  tx: Transaction,
  account: string,
  by: Reopener,
): Promise<boolean> {
  const gates = (await loadAllGates(tx, account)).filter(({ state }) => state === "closed");
  if (gates.length > 0) await reopenGates(tx, account, gates.slice(0, maxReopened), by);
  return gates.length > 0;
}

/**
 * Frees the parked runs that a new config gives another way to go on. Either their account has left
 * it, or their agent has other accounts or another model now.
 */
export async function freeParkedRuns(plane: Plane, before: Config, after: Config): Promise<void> {
  const choicesOf = (config: Config, agent: string): unknown[] => [
    accountListOf(config, agent),
    lookUp(config.agents, agent)?.model,
  ];
  const affected = Object.keys(before.agents)
    .filter((agent) => lookUp(after.agents, agent))
    .filter((agent) => !isDeepStrictEqual(choicesOf(before, agent), choicesOf(after, agent)))
    .flatMap((agent) => accountListOf(before, agent));
  const kept = accountsOf(after);
  for (const account of accountsOf(before)) {
    if (!kept.includes(account)) await step(plane, (tx) => reopenAccount(tx, account, "config"));
    else if (affected.includes(account))
      await step(plane, async (tx) =>
        addOutboxJob(tx, { kind: "wake_parked", account, after: null }),
      );
  }
}

/** Reopens a closed gate, or fully opens one whose probe has run for long enough. */
export async function gateDue(tx: Transaction, gate: Gate): Promise<void> {
  if (gate.state === "closed") return reopenGates(tx, parseGateId(gate.id).account, [gate], "time");
  await saveGate(tx, opened(gate));
  tx.afterCommit.admitNextIn(waitQueues.account(gate.id));
}
