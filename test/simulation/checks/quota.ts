/** P8: nothing starts behind a closed gate, and each parked run resumes its own issue. */
import type { Run } from "../../../lib/model/stored/run.js";
import type { World } from "../world/world.js";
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
  for (const { id, status, account } of [
    ...commit.became("claimed"),
    ...commit.became("running"),
  ]) {
    const before = commit.was("gate", account);
    if (before?.state === "closed") {
      yield ["P8", `${id} became ${status} while the gate of ${account} was closed.`];
    }
    const isProbe = ledger.get("gate", account)?.probeRunId === id;
    if (before?.state === "probing" && !(isProbe && (before.probeRunId ?? id) === id)) {
      yield ["P8", `${id} became ${status} beside the probe of ${account}.`];
    }
  }

  for (const { id, account, start } of commit.became("parked")) {
    const [before, after] = [commit.was("gate", account), ledger.get("gate", account)];
    const isOldNews = start!.generation < (before?.generation ?? 0);
    if (isOldNews ? after?.state !== before?.state : after?.state !== "closed") {
      yield ["P8", `${id} was parked, and the gate of ${account} is now ${after?.state}.`];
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
