import { secondMs } from "../../model/duration.js";
import { isAgentRun } from "../../model/run.js";
import type { ClaimedRun } from "../../model/stored/run.js";
import { backoffMs } from "../../rules/backoff.js";
import { cancellation } from "../../rules/endings.js";
import { folderIdOf } from "../../rules/placement.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { charge } from "../accounts/spend.js";
import { countRun } from "../issues/loop-guard.js";
import { graceMs } from "../store/grace-periods.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { releaseLocks } from "./locks.js";
import { endPending, loadPendingRun, merged } from "./pending.js";
import { withStatus } from "./status.js";

/** Undoes a claim under which no agent ran. The run is deferred again, and uses no attempt. */
export async function withdrawClaim(
  tx: Transaction,
  claimed: ClaimedRun,
  reason: "runner_offline" | "provider_capacity" | "workspace_busy" | "pod_unavailable",
): Promise<void> {
  await releaseLocks(tx, claimed, false);
  await charge(tx, claimed, { runs: -1 });
  const run = await restorePending(tx, claimed);

  const isBusy = reason === "workspace_busy";
  const backsOff = isBusy || reason === "pod_unavailable";
  const count = run.holdOff?.count ?? 0;
  const until = tx.now + (backsOff ? backoffMs.handBack(count) : secondMs);
  const waitingFor = {
    runner_offline: waitQueues.runner(run.environment),
    provider_capacity: waitQueues.account(run.account),
    workspace_busy: waitQueues.folder(folderIdOf(run.place)),
    pod_unavailable: "timer",
  }[reason];
  tx.put(kinds.run, {
    ...withStatus(tx, run, "deferred", reason),
    claim: null,
    start: null,
    stale: false,
    holdOff: backsOff ? { reason, until, count: count + 1, pod: run.claim.pod } : null,
    deferral: {
      reason,
      waitingFor,
      holderRunId: null,
      lines: [],
      lostFolder: isBusy,
      since: run.createdAt,
      nextCheckAt: until,
      checks: 0,
      carrier: null,
    },
    dueAt: tx.now + graceMs(tx.plane),
  });
  tx.afterCommit.requestAdmission(run.id);
}

/** Makes the run its issue's pending run again, and merges any newer pending run into it. */
async function restorePending(tx: Transaction, run: ClaimedRun): Promise<ClaimedRun> {
  const followUp = await loadPendingRun(tx, await tx.peek(kinds.issue, run.issueId), run.agent);
  if (followUp)
    await endPending(tx, { ...followUp, nextRunId: run.id }, "cancelled", cancellation("merged"));

  const issue = await tx.peek(kinds.issue, run.issueId);
  if (issue) {
    const pending = { ...issue.pending, [run.agent]: run.id };
    tx.put(kinds.issue, { ...(isAgentRun(run) ? await countRun(tx, issue, -1) : issue), pending });
  }
  return followUp ? merged(run, followUp) : run;
}
