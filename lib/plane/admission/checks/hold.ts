import type { Issue } from "../../../model/stored/issue.js";
import { waitIn } from "../../../rules/decisions.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import { loadAncestors } from "../../issues/find.js";
import type { Candidate, WaitCheck } from "../check.js";

/** The fact is the nearest issue on hold, among the run's own and its ancestors. */
export const notOnHold: WaitCheck<Candidate, Issue | undefined> = {
  reason: "issue_tree_hold_active",
  load: async (tx, { issue }) =>
    [issue, ...(await loadAncestors(tx, issue))].find((each) => each?.hold),
  decide: (_, held) => held && waitIn(waitQueues.hold(held.id)),
  waitsFor: () => "a hold to be released",
  explain(_id, _candidate, held) {
    const name = held?.identifier ?? "another issue";
    const reason = held?.hold?.reason ? ` (${held.hold.reason})` : "";
    return { message: `${name} is on hold${reason}.`, command: `wakelock issue release ${name}` };
  },
};
