import { secondMs } from "../../model/duration.js";
import type { ClaimedRun } from "../../model/stored/run.js";
import { backoffMs } from "../../rules/backoff.js";
import { cancellation } from "../../rules/endings.js";
import { lineOf } from "../../rules/lines.js";
import { folderIdOf } from "../../rules/placement.js";
import { countRun } from "../issues/attendance.js";
import { peekIssue } from "../issues/find.js";
import { graceMs } from "../margins.js";
import { charge } from "../spend.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { releaseLocks } from "./locks.js";
import { endPending, merged, pendingRunOf } from "./pending.js";
import { withStatus } from "./status.js";

/** Undoes a claim under which no agent ran. The run is deferred again, and uses up nothing. */
export async function withdrawClaim(
  tx: Transaction,
  claimed: ClaimedRun,
  reason: "runner_offline" | "provider_capacity" | "workspace_busy",
): Promise<void> {
  await releaseLocks(tx, claimed, false);
  await charge(tx, claimed, { runs: -1 });
  const run = await reclaimPointer(tx, claimed);

  const isBusy = reason === "workspace_busy";
  const count = run.holdOff?.count ?? 0;
  const until = tx.now + (isBusy ? backoffMs.handBack(count) : secondMs);
  const waitingFor = {
    runner_offline: lineOf.runner(run.environment),
    provider_capacity: lineOf.account(run.account),
    workspace_busy: lineOf.folder(folderIdOf(run.place)),
  }[reason];
  tx.put(kinds.run, {
    ...withStatus(tx, run, "deferred", reason),
    claim: null,
    start: null,
    stale: false,
    holdOff: isBusy ? { reason, until, count: count + 1 } : null,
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
  tx.hints.nudge(run.id);
}

/** Makes it the issue's pending run again. A follow-up that came meanwhile merges into it. */
async function reclaimPointer(tx: Transaction, run: ClaimedRun): Promise<ClaimedRun> {
  const followUp = await pendingRunOf(tx, await peekIssue(tx, run.issueId), run.agent);
  if (followUp)
    await endPending(tx, { ...followUp, nextRunId: run.id }, "cancelled", cancellation("merged"));

  const issue = await peekIssue(tx, run.issueId);
  if (issue) {
    const pending = { ...issue.pending, [run.agent]: run.id };
    tx.put(kinds.issue, { ...(await countRun(tx, issue, -1)), pending });
  }
  return followUp ? merged(run, followUp) : run;
}
