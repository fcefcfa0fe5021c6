import type { Issue } from "../../../model/stored/issue.js";
import { waitIn } from "../../../rules/decisions.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import { kinds } from "../../store/kinds.js";
import { readRows, rows } from "../../store/rows.js";
import type { RunCandidate, WaitCheck } from "../check.js";

/**
 * Conflicts with one target are mended one at a time. Mended together, each merge would undo the
 * work on all the others. The check loads the issue whose turn it is, if that is another.
 */
export const conflictHasItsTurn: WaitCheck<RunCandidate, Issue | undefined> = {
  reason: "conflict_busy",
  async load(tx, { issue, agent, demand }) {
    const conflict = issue?.delivery?.conflict;
    if (!conflict || conflict.begun || agent !== issue.assignee || demand.byPerson)
      return undefined;
    const [first] = await readRows(tx.plane.table, rows.conflict, conflict.targetId, { limit: 1 });
    return first?.issueId === issue.id ? undefined : tx.peek(kinds.issue, first?.issueId);
  },
  decide({ issue }, ahead) {
    const targetId = issue?.delivery?.conflict?.targetId;
    return ahead && targetId !== undefined ? waitIn(waitQueues.conflicts(targetId)) : undefined;
  },
  holder: (_, ahead) => ({ issue: ahead }),
  waitsFor: () => "its turn to mend a conflict",
  explain: (_id, _candidate, ahead) => ({
    message: `conflicts are mended one at a time, and it is the turn of ${ahead?.identifier ?? "another issue"}.`,
  }),
};
