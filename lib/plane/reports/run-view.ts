import type { RunView } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { nameInQueue } from "../../rules/wait-queues.js";
import { waitCheckOf } from "../admission/admit.js";
import { iso, isoOrNull } from "../replies/views.js";

export function runView(run: Run): RunView {
  const { id, agent, issueId, issueIdentifier, project, priority, status, deferral, place } = run;
  const executionWorkspaceId = place?.workspaceId ?? null;
  return {
    id,
    agent,
    issueId,
    issueIdentifier,
    project,
    priority,
    status,
    wakeReason: run.demand.reasons[0],
    wakeCount: run.demand.count,
    retryOfRunId: run.retryOfRunId,
    nextRunId: run.nextRunId,
    awaitsRecovery: run.awaitsRecovery,
    attempt: run.attempt,
    deferral: deferral && {
      reason: deferral.reason,
      waitingFor: deferral.waitingFor,
      summary: waitCheckOf(run)?.waitsFor(nameInQueue(deferral.waitingFor), run),
      holderRunId: deferral.holderRunId,
      executionWorkspaceId,
      since: iso(deferral.since),
      nextCheckAt: iso(deferral.nextCheckAt),
    },
    error: run.error,
    environment: run.environment,
    account: run.account,
    executionWorkspaceId,
    volume: place?.volume ?? null,
    cwd: place?.path ?? null,
    stopRequested: run.stop,
    stale: run.stale,
    usage: run.usage,
    summary: run.summary,
    events: run.events.map(([at, status, reason]) => ({ at: iso(at), status, reason })),
    createdAt: iso(run.createdAt),
    claimedAt: isoOrNull(run.claim?.at),
    startedAt: isoOrNull(run.start?.at),
    finishedAt: isoOrNull(run.finishedAt),
  };
}
