import { inboxRankOf } from "../../rules/issue-events.js";
import { supposedWake } from "../../rules/merged-wakes.js";
import { precheck } from "../admission/admit.js";
import { kinds } from "../store/kinds.js";
import { readRows, rows } from "../store/rows.js";
import type { Transaction } from "../store/transaction.js";

const pageSize = 20;
const maxPages = 250;

/** Nobody asked for this issue in particular, so nothing lets it past a blocker or the cutoff. */
const demand = supposedWake("heartbeat_timer", false);

/**
 * The best issue in the agent's inbox that passes the prechecks. Queueing a run for it rewrites the
 * issue, so of two wakes that choose the same one, the second conflicts and chooses again.
 */
export async function bestOfInbox(tx: Transaction, agent: string): Promise<string | null> {
  if (await precheck(tx, { agent, issueId: null, demand })) return null;

  let after: string | undefined;
  for (let count = 0; count < maxPages; count++) {
    const page = await readRows(tx.plane.table, rows.inbox, agent, { after, limit: pageSize });
    for (const { issueId } of page) {
      const issue = await tx.peek(kinds.issue, issueId);
      if (!issue || inboxRankOf(issue) === undefined) continue;
      const stop = await precheck(tx, { agent, issueId, demand });
      // An issue at its limit is chosen all the same, so that it is blocked and a person hears of it.
      if (!stop || (stop.outcome === "drop" && stop.reason === "unattended_limit")) return issueId;
    }
    if (page.length < pageSize) break;
    after = page.at(-1)?.sk;
  }
  return null;
}
