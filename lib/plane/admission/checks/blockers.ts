import type { Issue } from "../../../model/stored/issue.js";
import { waitIn } from "../../../rules/decisions.js";
import { passesBlockers } from "../../../rules/merged-wakes.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import { loadOpenBlockers } from "../../issues/find.js";
import type { Candidate, WaitCheck } from "../check.js";

export const blockersAreClosed: WaitCheck<Candidate, Issue[]> = {
  reason: "issue_dependencies_blocked",
  load: (tx, { issue }) => loadOpenBlockers(tx, issue),
  decide({ issue, demand }, open) {
    if (!issue || open.length === 0 || passesBlockers(demand)) return undefined;
    return waitIn(waitQueues.blockers(issue.id));
  },
  holder: (_, [first]) => ({ issue: first }),
  waitsFor: () => "a blocker to close",
  explain: (_id, _candidate, [first]) => ({
    message: `it is blocked by ${first?.identifier ?? "another issue"}.`,
  }),
};
