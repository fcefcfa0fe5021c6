import { inboxRankOf } from "../../rules/issue-events.js";
import { hypotheticalWake } from "../../rules/merged-wakes.js";
import { precheck } from "../admission/admit.js";
import { kinds } from "../store/kinds.js";
import { readRows, rows } from "../store/rows.js";
import type { Transaction } from "../store/transaction.js";

const pageSize = 20;
const maxPages = 250;

/** Inbox issues are checked as for a timer's wake, which passes neither blockers nor the cutoff. */
const demand = hypotheticalWake("heartbeat_timer", false);

/**
 * Finds the best issue in the agent's inbox that passes the prechecks. Queueing a run rewrites the
 * issue, so if two wakes choose the same one, the second conflicts and chooses again.
 */
export async function loadBestOfInbox(tx: Transaction, agent: string): Promise<string | null> {
  if (await precheck(tx, { agent, issueId: null, demand })) return null;

  let after: string | undefined;
  for (let count = 0; count < maxPages; count++) {
    const page = await readRows(tx.plane.table, rows.inbox, agent, { after, limit: pageSize });
    for (const { issueId } of page) {
      const issue = await tx.peek(kinds.issue, issueId);
      if (!issue || inboxRankOf(issue) === undefined) continue;
      const objection = await precheck(tx, { agent, issueId, demand });
      // An issue at its unattended limit is chosen too, so that it is blocked with a notice.
      if (!objection || (objection.outcome === "drop" && objection.reason === "unattended_limit"))
        return issueId;
    }
    if (page.length < pageSize) break;
    after = page.at(-1)?.sk;
  }
  return null;
}
