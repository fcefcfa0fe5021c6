/** Applies the table of checks. */

import { accountListOf, type Config, environmentOf } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import { isMerge } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import type { Objection } from "../../rules/decisions.js";
import { authorOfChange } from "../../rules/delivery.js";
import { loadAvailability } from "../accounts/availability.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import type { Candidate, Check, RunCandidate, Subject, WaitCheck } from "./check.js";
import { agentChecks, mergeChecks, takeoverChecks } from "./checks.js";

/** Returns the first objection, if any check has one. `facts` has an entry for each check. */
function admit<C extends Candidate>(
  checks: readonly Check<C>[],
  candidate: C,
  facts: readonly unknown[],
): Objection | undefined {
  for (const [index, check] of checks.entries()) {
    if ("drops" in check) {
      const { reason, message } = check;
      if (check.drops(candidate, facts[index])) return { outcome: "drop", reason, message };
      continue;
    }
    const decision = check.decide(candidate, facts[index]);
    if (decision?.outcome === "fail") return decision;
    if (decision) {
      const holderRunId = check.holder?.(candidate, facts[index]).runId ?? null;
      return { reason: check.reason, holderRunId, ...decision };
    }
  }
  return undefined;
}

/** Loads the checks' facts and applies the checks. It locks nothing: `takeLocks` does that. */
export async function applyChecks<C extends Candidate>(
  tx: Transaction,
  checks: readonly Check<C>[],
  candidate: C,
): Promise<Objection | undefined> {
  const facts = await Promise.all(checks.map((check) => check.load?.(tx, candidate)));
  return admit(checks, candidate, facts);
}

export async function loadCandidate(
  tx: Transaction,
  { agent, issueId, demand }: Subject,
): Promise<Candidate> {
  const [{ config, paused }, issue] = await Promise.all([
    loadCurrent(tx),
    tx.peek(kinds.issue, issueId),
  ]);
  return { agent, issueId, demand, now: tx.now, config, paused, issue };
}

export async function precheck(tx: Transaction, subject: Subject): Promise<Objection | undefined> {
  return applyChecks(tx, agentChecks.prechecks, await loadCandidate(tx, subject));
}

/** Returns the candidate with its agent's environment, and the first account that is available. */
export async function loadRunCandidate(
  tx: Transaction,
  candidate: Candidate,
  run: Run,
): Promise<RunCandidate> {
  const { config, issue } = candidate;
  // A takeover is placed when it is requested, since its person is at that folder.
  if (run.takeover) return waitingCandidateOf(candidate, run);
  if (isMerge(run))
    return { ...candidate, run, environment: mergeEnvironmentOf(config, issue), account: "" };
  const agent = lookUp(config.agents, run.agent);
  if (!agent) throw new Error(`Agent ${run.agent} is not in the config.`);
  const [first = "", ...others] = accountListOf(config, run.agent);
  // With one account there is no choice, and its gate is read together with the other checks' facts.
  const choice = others.length > 0 ? await loadAvailability(tx, { config, run, issue }) : undefined;
  const environment = environmentOf(config, agent);
  return { ...candidate, run, environment, account: choice?.account ?? first };
}

/** A merge runs where the branch is. */
function mergeEnvironmentOf(config: Config, issue: Issue | undefined): string {
  const measuredIn = issue?.change?.environment ?? null;
  if (measuredIn !== null && lookUp(config.environments, measuredIn)) return measuredIn;
  const agent = lookUp(config.agents, authorOfChange(config, issue));
  return agent ? environmentOf(config, agent) : "";
}

/** Returns the candidate with the environment, account and folder that its deferral recorded. */
export function waitingCandidateOf(candidate: Candidate, run: Run): RunCandidate {
  const [environment, account] = [run.environment ?? "", run.account ?? ""];
  return { ...candidate, run, environment, account, knownPlacement: run.place ?? undefined };
}

/** The check that a deferred run waits on. */
export function waitCheckOf(run: Run): WaitCheck<RunCandidate> | undefined {
  const { prechecks, resourceChecks } = run.takeover
    ? takeoverChecks
    : isMerge(run)
      ? mergeChecks
      : agentChecks;
  const check = [...prechecks, ...resourceChecks].find(
    ({ reason }) => reason === run.deferral?.reason,
  );
  return check && "decide" in check ? check : undefined;
}
