import type { MergedWakes } from "../../model/stored/wake.js";
import { inboxRankOf } from "../../rules/issue-events.js";
import { screen } from "../../rules/screening.js";
import { loadScreening } from "../runs/facts.js";
import { readRows, rows } from "../store/rows.js";
import type { Transaction } from "../store/transaction.js";

const pageSize = 20;
const maxPages = 250;

/** Nobody asked for this issue in particular, so nothing lets it past a blocker or the cutoff. */
const unasked: MergedWakes = {
  reasons: ["heartbeat_timer"],
  noteWakeIds: [],
  omittedNotes: 0,
  count: 1,
  byPerson: false,
};

/**
 * The best issue in the agent's inbox that no gate would stop. Queueing a run for it rewrites the
 * issue, so of two wakes that choose the same one, the second conflicts and chooses again.
 */
export async function bestOfInbox(tx: Transaction, agent: string): Promise<string | null> {
  const stopsAll = screen(
    { agent, issueId: null, demand: unasked },
    await loadScreening(tx, agent, null),
  );
  if (stopsAll) return null;

  let after: string | undefined;
  for (let count = 0; count < maxPages; count++) {
    const page = await readRows(tx.plane.table, rows.inbox, agent, { after, limit: pageSize });
    for (const { issueId } of page) {
      const facts = await loadScreening(tx, agent, issueId);
      if (!facts.issue || inboxRankOf(facts.issue) === undefined) continue;
      // One at its limit is chosen all the same, so that it is blocked and a person hears of it.
      const stop = screen({ agent, issueId, demand: unasked }, facts);
      if (!stop || stop.reason === "unattended_limit") return issueId;
    }
    if (page.length < pageSize) break;
    after = page.at(-1)?.sk;
  }
  return null;
}
