/** P7, at each step: every wait has a reason, a thing waited for and a next check. */
import { Priority } from "../../../lib/model/fields.js";
import type { Run } from "../../../lib/model/stored/run.js";
import type { World } from "../world/world.js";
import type { Findings } from "./findings.js";
import type { Commit } from "./ledger.js";

/** A commit with more writes than this may leave re-ranking a run to its next admission. */
const crowdedWrites = 18;

export function isPending({ status }: Run): boolean {
  return status === "queued" || status === "deferred";
}

export function* checkWaits({ ledger }: World, commit: Commit): Findings {
  for (const [run, before] of commit.puts("run")) {
    const { id, status, deferral, dueAt } = run;
    if ((isPending(run) || status === "claimed") && dueAt === null) {
      yield ["P7", `${id} is ${status}, and nothing will look at it again.`];
    }
    if (status === "deferred" && !(deferral?.reason && deferral.waitingFor)) {
      yield ["P7", `${id} is deferred, and does not say for what.`];
    }
    const wasPending = before !== undefined && isPending(before);
    const issue = ledger.get("issue", run.issueId);
    if (issue && isPending(run) !== (issue.pending[run.agent] === id)) {
      yield ["P7", `${id} is ${status}, and ${issue.identifier} says otherwise.`];
    }
    const displaced = ledger.get("run", commit.was("issue", run.issueId)?.pending[run.agent]);
    if (isPending(run) && !wasPending && displaced && displaced !== run && isPending(displaced)) {
      yield ["P7", `${id} and ${displaced.id} are both pending for one agent and issue.`];
    }
  }
  for (const [wake] of commit.puts("wake")) {
    if (wake.outcome === "pending" && wake.dueAt === null) {
      yield ["P7", `${wake.id} is pending, and nothing will look at it again.`];
    }
  }
  for (const [gate] of commit.puts("gate")) {
    if (gate.state === "closed" && gate.dueAt === null) {
      yield ["P7", `The gate of ${gate.id} is closed, and nothing will reopen it.`];
    }
  }
  for (const [issue, before] of commit.puts("issue")) {
    if (!before || issue.priority === before.priority || commit.size > crowdedWrites) continue;
    for (const runId of Object.values(issue.pending)) {
      if (ledger.get("run", runId)?.priority === issue.priority) continue;
      yield ["P7", `${issue.identifier} became ${issue.priority}, and ${runId} kept its place.`];
    }
  }
}

/** Compares two runs by priority, then age. */
export function outranks(first: Run, second: Run): boolean {
  const urgency = ({ priority }: Run) => Priority.options.indexOf(priority);
  const lead = urgency(second) - urgency(first) || second.requestedAt - first.requestedAt;
  return lead === 0 ? first.id < second.id : lead > 0;
}
