import type { Author, Issue } from "../../model/stored/issue.js";
import type { WakeReason, WakeReport } from "../../model/wake.js";
import { wakes } from "../../rules/issue-events.js";
import { dropOf } from "../../rules/screening.js";
import { notWoken, whyAssigneeSleeps, woken } from "../../rules/wake-reports.js";
import { loadFamilyRuns } from "../issues/loop-guard.js";
import { loadCurrent } from "../store/installation.js";
import type { Transaction } from "../store/transaction.js";

interface Cause {
  readonly issue: Issue;
  readonly author: Author;
  readonly wakeReason: WakeReason;
}

/** What will become of a wake that this step adds, by the rule that the wake step applies. */
export async function predictWake(
  tx: Transaction,
  agent: string,
  { issue, author, wakeReason }: Cause,
): Promise<WakeReport> {
  const byPerson = author.type === "person";
  const { config } = await loadCurrent(tx);
  // A person's input to the issue that a family began in has just started all its counts again.
  const familyRuns = byPerson && issue.familyId === null ? 0 : await loadFamilyRuns(tx, issue);
  const drop = dropOf(
    {
      agent,
      issueId: issue.id,
      demand: { reasons: [wakeReason], noteWakeIds: [], omittedNotes: 0, count: 1, byPerson },
    },
    { config, issue, familyRuns },
  );
  return drop ? notWoken(issue, agent, drop.reason) : woken(agent);
}

/** Reports on the assignee. `woke` is the assignee, if this step added a wake for it. */
export async function reportAssignee(
  tx: Transaction,
  woke: string | undefined,
  cause: Cause,
): Promise<WakeReport[]> {
  const { issue, author } = cause;
  if (woke !== undefined) return [await predictWake(tx, woke, cause)];
  // An agent does not expect what it writes on its own issue to wake it.
  if (!wakes(issue, author, issue.assignee)) return [];
  return [notWoken(issue, issue.assignee, whyAssigneeSleeps(issue) ?? "not_a_trigger")];
}
