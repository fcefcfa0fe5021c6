/** The authors of changes: people, agents' runs and Wakelock itself. */
import type { Author } from "../../model/stored/issue.js";
import { agentOf, type Run } from "../../model/stored/run.js";
import { RequestError } from "../replies/request-error.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";

export const system: Author = { type: "system", name: "wakelock", runId: null };

export function person(name: string): Author {
  return { type: "person", name, runId: null };
}

export function authorOf(run: Run): Author {
  return { type: "agent", name: agentOf(run), runId: run.id };
}

/** Loads a run whose token is valid, or throws. The commit fails if the run or lease changes. */
export async function requireActingRun(tx: Transaction, runId: string): Promise<Run> {
  const run = await tx.get(kinds.run, runId);
  if (run?.status === "running" && run.stop === null && run.start) {
    const lease = await tx.get(kinds.lease, run.start.leaseId);
    if (lease && !lease.revoked) return run;
  }
  const message = "This run has ended or was told to stop, so its token no longer works.";
  throw new RequestError("unauthenticated", "run_ended", message);
}

/** Loads the author's run. Returns undefined for a person. */
export async function loadActingRun(tx: Transaction, author: Author): Promise<Run | undefined> {
  return author.runId === null ? undefined : requireActingRun(tx, author.runId);
}
