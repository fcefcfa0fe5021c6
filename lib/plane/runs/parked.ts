import { lookUp } from "../../model/fields.js";
import type { Run } from "../../model/stored/run.js";
import { peekIssue } from "../issues/find.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { without } from "./pending.js";

/** Ends a parked run's wait for recovery. `nextRunId` is the run that carries on its work. */
export function settleParked(tx: Transaction, parked: Run, nextRunId: string | null): void {
  tx.put(kinds.run, { ...parked, awaitsRecovery: false, nextRunId });
}

/** Takes a parked run off its issue, which may then be in an inbox again. */
export async function forgetParked(
  tx: Transaction,
  issueId: string | null,
  runId: string,
): Promise<void> {
  const issue = await peekIssue(tx, issueId);
  const agent =
    issue && Object.keys(issue.parked).find((each) => lookUp(issue.parked, each) === runId);
  if (issue && agent) tx.put(kinds.issue, { ...issue, parked: without(issue.parked, agent) });
}
