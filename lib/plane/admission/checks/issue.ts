import { isTakeover, takeoverAgent } from "../../../model/run.js";
import type { Placement } from "../../../model/stored/run.js";
import { waitIn } from "../../../rules/decisions.js";
import { folderIdOf } from "../../../rules/placement.js";
import { isAhead, type Waiter, waitQueues } from "../../../rules/wait-queues.js";
import type { RunCandidate, WaitCheck } from "../check.js";
import { loadPlacement } from "../placement.js";

export const issueIsFree: WaitCheck<RunCandidate, [Waiter | undefined, Placement | undefined]> = {
  reason: "issue_busy",
  load(tx, candidate) {
    const { issue } = candidate;
    // Only the issue's own pending runs can be in its wait queue, and this run is one of them.
    const hasRivals = issue && Object.keys(issue.pending).length > 1;
    const head = hasRivals ? tx.head(waitQueues.issue(issue.id)) : undefined;
    return Promise.all([head, loadPlacement(tx, candidate)]);
  },
  decide({ run, issue }, [head, placement]) {
    if (!issue) return undefined;
    // A takeover goes first even before it has joined the queue.
    const yieldsToPerson = !isTakeover(run) && takeoverAgent in issue.pending;
    if (!issue.live && !yieldsToPerson && !isAhead(head, run)) return undefined;
    const queue = waitQueues.issue(issue.id);
    const folderId = placement && folderIdOf(placement);
    // If the live run holds this run's folder too, both come free together. The run joins both
    // queues, so that a lower-ranked run cannot take the folder first.
    const holdsFolder = folderId !== undefined && issue.live?.soleFolder === folderId;
    return holdsFolder ? waitIn(queue, waitQueues.folder(folderId)) : waitIn(queue);
  },
  holder: ({ issue }) => ({ runId: issue?.live?.runId ?? issue?.pending[takeoverAgent] }),
  waitsFor: () => "the issue's live run to end",
  explain: (_, { agent, issue }) => ({
    message:
      issue?.live && isTakeover(issue.live)
        ? `a person holds the issue, and ${agent}'s run starts when they leave.`
        : `another run has the issue, and ${agent}'s comes after it.`,
  }),
};
