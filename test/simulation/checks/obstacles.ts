/** Whether what a run says that it waits for is really in its way. */

import { accountListOf, type Config, environmentOf } from "../../../lib/model/config.js";
import { secondMs } from "../../../lib/model/duration.js";
import { isMerge } from "../../../lib/model/run.js";
import type { Issue } from "../../../lib/model/stored/issue.js";
import type { Run } from "../../../lib/model/stored/run.js";
import { gateIdsOf, isShut, isSpent, wantedModel } from "./accounts.js";
import { isOpen, type Ledger } from "./ledger.js";
import { folderOf, shareFolder } from "./locks.js";
import { outranks } from "./waits.js";

/** SQS counts whole seconds, and a message takes a moment to arrive. */
const roundingMs = 2 * secondMs;

/** The waiting runs that have nothing in their way. */
export function unobstructed(ledger: Ledger, now: number): Run[] {
  const { config } = ledger;
  return [...ledger.waiting.values()].filter((run) =>
    run.awaitsRecovery
      ? run.failsOver ||
        gateIdsOf(run.account, run.model).every((id) => ledger.get("gate", id)?.state !== "closed")
      : !isHeldUp(ledger, config, run, now),
  );
}

function isHeldUp(ledger: Ledger, config: Config, run: Run, now: number): boolean {
  const { deferral } = run;
  if (!deferral) return false;
  const thing = deferral.waitingFor.slice(deferral.waitingFor.indexOf(":") + 1);
  const issue = ledger.get("issue", run.issueId);
  const agent = config.agents[run.agent];
  const isTimed = now < (run.holdOff?.until ?? 0) + roundingMs;
  if (!agent && !isMerge(run)) return isTimed;
  const environment = agent ? environmentOf(config, agent) : (run.environment ?? "");
  const online = ledger
    .all("lease")
    .filter((lease) => lease.environment === environment)
    .filter((lease) => !lease.revoked && !lease.draining && !lease.shortage);
  const hasNoBudget = (scope: string) =>
    isSpent(ledger, scope, now) || isSpent(ledger, scope, now - roundingMs);

  switch (deferral.reason) {
    case "paused":
      return ledger.get("installation", "current")!.paused.includes(thing);
    case "issue_tree_hold_active":
      for (let each = issue; each; each = ledger.get("issue", each.parentId)) {
        if (each.hold) return true;
      }
      return false;
    case "budget.blocked":
      return deferral.lines.every((queue) => hasNoBudget(queue.slice("budget:".length)));
    case "issue_dependencies_blocked":
      return issue!.blockedBy.some((id) => isOpen(ledger.get("issue", id)));
    case "provider_capacity":
      return accountListOf(config, run.agent).every(
        (account) =>
          hasNoBudget(`account:${account}`) ||
          gateIdsOf(account, wantedModel(ledger, config, run)).some((id) =>
            isShut(ledger.get("gate", id)),
          ),
      );
    case "retry_backoff":
      return isTimed;
    case "runner_offline": {
      const volume = isMerge(run) && issue?.change?.volume;
      const isChoosy = deferral.waitingFor.startsWith("other-runner:");
      const able = online.filter(({ capabilities }) => !isChoosy || capabilities);
      const lacks = (wanted: string) => !able.some(({ site }) => site.volume === wanted);
      if (able.length === 0 || !isChoosy) return able.length === 0;
      return volume ? lacks(volume) : volumesWithWork(ledger, issue).some(lacks);
    }
    case "runner_outdated":
      return !online.some(({ capabilities }) => capabilities?.length);
    case "merge_awaits_issue":
      return (
        hasRunOf(issue!, issue!.assignee) ||
        ledger.all("issue").some((child) => child.parentId === issue!.id && isOpen(child))
      );
    case "conflict_busy":
      return ledger
        .all("issue")
        .some(
          (other) => other !== issue && other.delivery?.conflict && (other.live || hasRunOf(other)),
        );
    case "merge_busy":
      return isFolderTaken(ledger, config, run);
    case "issue_busy":
      return issue!.live !== null;
    case "workspace_busy":
      return isTimed || isFolderTaken(ledger, config, run);
    case "agent_at_capacity":
      return ledger.liveWhere((each) => each.agent === thing).length >= agent!.maxConcurrentRuns;
    case "environment_at_capacity": {
      const live = ledger.liveWhere((each) => each.environment === environment);
      return live.length >= config.environments[environment]!.maxConcurrentRuns;
    }
  }
}

/** The volumes on which the issue or an ancestor has left files, or is leaving them. */
function volumesWithWork(ledger: Ledger, issue: Issue | undefined): string[] {
  if (!issue) return [];
  const worktree = ledger.get("worktree", issue.workspaceId);
  const own = [worktree, issue.change, issue.home, issue.live?.home];
  const inherited = volumesWithWork(ledger, ledger.get("issue", issue.parentId));
  return [...own.flatMap((each) => each?.volume ?? []), ...inherited];
}

/** Whether the issue has a pending or parked run, of `agent` if one is given. */
function hasRunOf({ pending, parked }: Issue, agent?: string | null): boolean {
  return Object.keys({ ...pending, ...parked }).some(
    (name) => agent === undefined || name === agent,
  );
}

function isFolderTaken(ledger: Ledger, config: Config, run: Run): boolean {
  const kind = config.environments[run.environment ?? ""]?.kind;
  const canShare = !run.place?.exclusive && (kind === "local" || kind === "ssh");
  // A confined run that is not exclusive must fail, not wait, behind holders that are all stale.
  let hasHolder = false;
  for (const holder of ledger.live.values()) {
    if (!shareFolder(holder, run)) continue;
    if (canShare ? holder.place?.exclusive : run.place?.exclusive || !holder.stale) return true;
    hasHolder = true;
  }
  if (ledger.get("folder", folderOf(run))?.reservedBy) return true;
  if (hasHolder && !canShare) return false;
  if (ledger.get("worktree", run.place?.workspaceId)?.state === "removing") return true;
  // A run may not pass one that is ahead of it. That run's own wait is checked separately.
  return [...ledger.waiting.values()].some(
    (each) => each.deferral?.lines.includes(`folder:${folderOf(run)}`) && outranks(each, run),
  );
}
