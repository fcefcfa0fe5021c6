/** What follows when a provider refuses a run: a closed gate, an alert, a hook and a failover. */
import { accountListOf, accountsOf, type Config } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import { gateName } from "../../model/phrases.js";
import type { Gate } from "../../model/stored/resources.js";
import type { StartedRun } from "../../model/stored/run.js";
import { accountNeeds, modelOf } from "../../rules/accounts.js";
import type { Conclusion } from "../../rules/endings.js";
import { closed, hookDueAt, isOldRefusal, modelGateId, parseGateId } from "../../rules/gate.js";
import { addAlert, addEvent, addRunnerTask } from "../outbox/outbox.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { loadAvailability } from "./availability.js";
import { loadGate, saveGate, wakeParked } from "./gates.js";

export type Refusal = Extract<Conclusion, { next: "park" }>;

/** Returns whether the run was woken at once, and so does not wait for its account to reopen. */
export async function recordRefusal(
  tx: Transaction,
  run: StartedRun,
  refusal: Refusal,
): Promise<boolean> {
  const [own, current, issue] = await Promise.all([
    loadGate(tx, run.account),
    loadCurrent(tx),
    tx.peek(kinds.issue, run.issueId),
  ]);
  const { config } = current;
  // A config that is applied meanwhile would look for this run before it is parked.
  await tx.get(kinds.installation, current.id);
  // The gate stays as it is if it has reopened since, or if its account has left the config.
  const isCurrent = !isOldRefusal(own, run.start) && accountsOf(config).includes(run.account);
  if (isCurrent) await closeGate(tx, config, run, refusal);

  const hasOtherAccount = accountListOf(config, run.agent).some((each) => each !== run.account);
  const hasOtherModel = refusal.modelOnly && modelOf(config, run.agent, issue) !== run.model;
  const goesOn = run.awaitsRecovery && Boolean(!isCurrent || hasOtherAccount || hasOtherModel);
  if (goesOn) await wakeParked(tx, run);
  return goesOn;
}

async function closeGate(
  tx: Transaction,
  config: Config,
  run: StartedRun,
  { error, resetAt, modelOnly }: Refusal,
): Promise<void> {
  const { account, environment } = run;
  const before = await loadGate(tx, modelOnly ? modelGateId(account, run.model) : account);
  const gate = closed(before, { error, resetAt, start: run.start }, tx.now);
  if (gate !== before) await saveGate(tx, gate);
  if (before.state === "closed") return;

  const reopensAt = new Date(gate.dueAt ?? tx.now).toISOString();
  const fields = { ...parseGateId(gate.id), reason: error.code, reopensAt };
  tx.afterCommit.log("info", "Gate closed", fields);
  // A probe that is refused closes the gate again, which is no news.
  if (before.reason !== error.code) await announce(tx, config, run, gate, reopensAt);
  if (!lookUp(config.accounts, account)?.quotaHook) return;
  const at = hookDueAt(gate, (await loadGate(tx, account)).lastHookAt, tx.now);
  const hook = { kind: "quota_hook", target: account, environment, volume: null } as const;
  const needs = accountNeeds(config, account);
  await addRunnerTask(tx, { ...hook, needs, dueAt: at > tx.now ? at : null });
}

async function announce(
  tx: Transaction,
  config: Config,
  run: StartedRun,
  { id, reason, message }: Gate,
  reopensAt: string,
): Promise<void> {
  const { account, model } = parseGateId(id);
  const { nextAccount, outlook } = await loadOutlook(tx, config, run);
  const about = {
    account,
    runId: run.id,
    ...(model && { model }),
    ...(nextAccount && { nextAccount }),
  };
  const reopen = `then run \`wakelock account reopen ${account}\`.${outlook}`;
  if (reason === "provider_auth_failed") {
    const text = `Account ${account} could not log in (${message}). Log in again, ${reopen}`;
    await addAlert(tx, { event: "login_failed", text, ...about });
  } else if (reason === "provider_refused") {
    const text = `Runs on account ${account} keep failing with one error (${message}). Mend that, ${reopen}`;
    await addAlert(tx, { event: "notice", text, ...about });
  } else {
    const subject = gateName(account, model).replace(/^./, (first) => first.toUpperCase());
    const text = `${subject} is out of quota until ${reopensAt}.${outlook}`;
    await addEvent(tx, { event: "quota_closed", text, ...about });
  }
}

/** Says where the runs of an agent with several accounts go next. */
async function loadOutlook(
  tx: Transaction,
  config: Config,
  run: StartedRun,
): Promise<{ nextAccount?: string; outlook: string }> {
  const accounts = accountListOf(config, run.agent);
  if (accounts.length < 2) return { outlook: "" };
  const issue = await tx.peek(kinds.issue, run.issueId);
  const { account } = await loadAvailability(tx, { config, run, issue });
  const outlook = account
    ? ` Agent ${run.agent} goes on with account ${account}.`
    : ` Agent ${run.agent} waits, since none of ${accounts.join(", ")} is available.`;
  return { nextAccount: account, outlook };
}
