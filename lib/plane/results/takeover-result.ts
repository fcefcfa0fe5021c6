/** Ends a takeover. It is never retried, and changes nothing of its issue but the `change`. */
import { shortId } from "../../model/phrases.js";
import type { RunError, RunStatus } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import type { ClaimedRun, Takeover } from "../../model/stored/run.js";
import { describeChange } from "../../rules/attention.js";
import { runError } from "../../rules/decisions.js";
import { type AnyEnding, cancellation } from "../../rules/endings.js";
import { person, system } from "../issues/authors.js";
import { appendComment } from "../issues/comments.js";
import { saveIssue } from "../issues/save.js";
import { releaseLocks } from "../runs/locks.js";
import { recordProgress } from "../runs/progress.js";
import { withFinalStatus } from "../runs/status.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { recordChange } from "./change.js";
import type { RunOutcome } from "./end-run.js";

export async function endTakeover(
  tx: Transaction,
  live: ClaimedRun,
  takeover: Takeover,
  report: RunOutcome,
): Promise<ClaimedRun> {
  const final = await withFinalStatus(tx, live, ...conclusionOf(live, report.ending));
  const run = await recordProgress(tx, final, report);
  tx.put(kinds.run, run);
  const before = await tx.peek(kinds.issue, run.issueId);
  if (before) {
    const measured = await recordChange(tx, before, run, report.change);
    await saveIssue(
      tx,
      before,
      withComment(tx, before, measured, takeover),
      person(takeover.person),
    );
  }
  await releaseLocks(tx, run, false);
  return run;
}

function conclusionOf({ stop }: ClaimedRun, ending: AnyEnding): [RunStatus, RunError | null] {
  if (ending.outcome === "succeeded") return ["succeeded", null];
  if (stop !== null) return ["cancelled", cancellation("cancelled_by_operator")];
  if (ending.outcome === "lost") {
    const message =
      ending.cause === "drained"
        ? "`wakelock attach` was killed, or its terminal was closed."
        : "`wakelock attach` lost its lease: its machine died, slept or was cut off.";
    return ["lost", runError("process_lost", message, ending.cause)];
  }
  const code = ending.outcome === "failed" ? ending.code : "runner_error";
  return ["failed", runError(code, "message" in ending ? ending.message : ending.outcome)];
}

/** The agent's next run reads this comment, and so knows that the changes are not its own. */
function withComment(tx: Transaction, before: Issue, after: Issue, takeover: Takeover): Issue {
  const { change } = after;
  const isSame =
    change?.head === before.change?.head && change?.uncommitted === before.change?.uncommitted;
  if (!change || isSame) return after;
  const text = `${takeover.person} took over, and left ${change.branch} at ${shortId(change.head)}. ${describeChange(after)}`;
  return appendComment(tx, after, "notice", text, system).issue;
}
