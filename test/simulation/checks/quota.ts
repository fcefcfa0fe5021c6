/** P8: nothing starts behind a closed gate, and each parked run resumes its own issue. */
import { accountListOf } from "../../../lib/model/config.js";
import type { Run } from "../../../lib/model/stored/run.js";
import type { World } from "../world/world.js";
import { gateIdsOf, isShut } from "./accounts.js";
import type { Findings } from "./findings.js";
import { type Commit, isOpen, type Ledger } from "./ledger.js";

/** The reasons that may skip any wake, even a recovery wake that kept its scope. */
const dropReasons = [
  "agent_not_found",
  "issue_in_backlog",
  "unattended_limit",
  "heartbeat.worktree_execution_cutoff",
];

export function* checkQuota({ ledger, skewMs }: World, commit: Commit): Findings {
  for (const { id, status, account, model } of [
    ...commit.became("claimed"),
    ...commit.became("running"),
  ]) {
    for (const gateId of gateIdsOf(account, model)) {
      const before = commit.was("gate", gateId);
      if (before?.state === "closed") {
        yield ["P8", `${id} became ${status} while the gate of ${gateId} was closed.`];
      }
      const isProbe = ledger.get("gate", gateId)?.probeRunId === id;
      if (before?.state === "probing" && !(isProbe && (before.probeRunId ?? id) === id)) {
        yield ["P8", `${id} became ${status} beside the probe of ${gateId}.`];
      }
    }
  }
  for (const run of commit.became("claimed")) yield* checkChoice(ledger, run);

  for (const { id, agent, account, model, start } of commit.became("parked")) {
    const ids = gateIdsOf(account, model);
    const isOldNews = start!.generation < (commit.was("gate", account)?.generation ?? 0);
    const [before, after] = [
      ids.map((gateId) => commit.was("gate", gateId)?.state ?? "open"),
      ids.map((gateId) => ledger.get("gate", gateId)?.state ?? "open"),
    ];
    if (isOldNews ? `${after}` !== `${before}` : !after.includes("closed")) {
      yield ["P8", `${id} was parked, and the gates of ${account} are now ${after}.`];
    }
    const other = accountListOf(ledger.config, agent).find((each) => each !== account);
    if (other && !commit.puts("wake").some(([{ parkedRunId }]) => parkedRunId === id)) {
      yield ["P8", `${id} was left parked on ${account}, though ${agent} also has ${other}.`];
    }
  }

  for (const [run, before] of commit.puts("run")) {
    if (!before?.awaitsRecovery || run.awaitsRecovery || run.issueId === null) continue;
    const next = ledger.get("run", run.nextRunId);
    const isResumed = next?.issueId === run.issueId && next.agent === run.agent;
    if (!isResumed && (next || !mayLoseScope(ledger, commit, run, skewMs))) {
      yield ["P8", `${run.id} was parked on ${run.issueIdentifier}, and did not resume it.`];
    }
  }
}

/** A claim takes one of its agent's accounts, and passes over none that is available. */
function* checkChoice(ledger: Ledger, run: Run): Findings {
  const { id, agent, account, model, claim } = run;
  if (claim!.merge) return;
  const config = ledger.configOf(claim!.revision);
  const list = accountListOf(config, agent);
  if (!list.includes(account!))
    yield ["P8", `${id} took ${account}, which ${agent} does not list.`];
  for (const better of list.slice(0, list.indexOf(account!))) {
    // The accounts that are passed over are read without a lock, so one that was shut at any time
    // in the run's life may count.
    const hasExcuse = gateIdsOf(better, model).some(
      (gateId) =>
        isShut(ledger.get("gate", gateId)) ||
        (ledger.changedAt.get(gateId) ?? -1) >= ledger.createdAt.get(id)!,
    );
    if (!hasExcuse && !config.accounts[better]?.budget)
      yield ["P8", `${id} took ${account}, though ${better} comes first and was available.`];
  }
}

function mayLoseScope(ledger: Ledger, commit: Commit, parked: Run, skewMs: number): boolean {
  const [wake] = commit.puts("wake").find(([each]) => each.parkedRunId === parked.id) ?? [];
  if (!wake) return ledger.cancelled.has(parked.id);
  if (wake.issueId === parked.issueId && dropReasons.includes(wake.reason ?? "")) return true;
  // The issue could not be read on the wake's third delivery.
  if (commit.puts("chore").some(([{ work }]) => work.kind === "forget_parked")) return true;

  const issue = commit.was("issue", parked.issueId)!;
  if (!isOpen(issue)) return true;
  if (issue.assignee !== parked.agent) {
    return !parked.demand.reasons.includes("issue_comment_mentioned");
  }
  // Blockers are read unchecked, so one that closed while the wake was pending may still count.
  const since = wake.createdAt - 2 * skewMs;
  return issue.blockedBy.some((id) => (ledger.get("issue", id)?.closedAt ?? since) >= since);
}
