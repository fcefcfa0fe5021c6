/** Pending and parked runs, which hold no locks. An issue points to one of each for each agent. */
import { lookUp } from "../../model/fields.js";
import { isPending, type RunError } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import { mergeWakes } from "../../rules/merged-wakes.js";
import { graceMs } from "../store/grace-periods.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { withFinalStatus, withStatus } from "./status.js";

export type RunDraft = Pick<Run, "agent" | "issueId" | "demand" | "requestedAt"> &
  Partial<Pick<Run, "attempt" | "shortages" | "retryOfRunId" | "holdOff" | "firstRunId">>;

export interface Enqueued {
  readonly run: Run;
  readonly outcome: "queued" | "coalesced";
}

export function without<T>(record: Readonly<Record<string, T>>, key: string): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([each]) => each !== key));
}

export async function loadPendingRun(
  tx: Transaction,
  issue: Issue | undefined,
  agent: string,
): Promise<Run | undefined> {
  const runId = issue && lookUp(issue.pending, agent);
  if (!issue || runId === undefined) return undefined;
  // The issue and the run are read apart, so the commit checks both. If the run has moved on since
  // the issue was read, that check fails.
  await tx.get(kinds.issue, issue.id);
  const run = await tx.get(kinds.run, runId);
  return run && isPending(run.status) ? run : undefined;
}

/** Merges the draft into the pending run of its agent and issue, or makes that run. */
export async function enqueue(tx: Transaction, draft: RunDraft): Promise<Enqueued> {
  const issue = await tx.peek(kinds.issue, draft.issueId);
  const pending = await loadPendingRun(tx, issue, draft.agent);
  const run = tx.put(kinds.run, pending ? merged(pending, draft) : newRun(tx, draft, issue));
  if (issue && !pending) {
    tx.put(kinds.issue, { ...issue, pending: { ...issue.pending, [run.agent]: run.id } });
  }
  tx.afterCommit.requestAdmission(run.id, run.issueId);
  return { run, outcome: pending ? "coalesced" : "queued" };
}

export function merged<T extends Run>(run: T, draft: Omit<RunDraft, "requestedAt">): T {
  return {
    ...run,
    demand: mergeWakes(run.demand, draft.demand),
    attempt: Math.max(run.attempt, draft.attempt ?? 0),
    retryOfRunId: draft.retryOfRunId ?? run.retryOfRunId,
    holdOff: draft.holdOff ?? run.holdOff,
  };
}

export async function endPending(
  tx: Transaction,
  run: Run,
  status: "cancelled" | "failed",
  error: RunError,
): Promise<Run> {
  const issue = await tx.peek(kinds.issue, run.issueId);
  if (issue) tx.put(kinds.issue, { ...issue, pending: without(issue.pending, run.agent) });
  return tx.put(kinds.run, await withFinalStatus(tx, run, status, error));
}

/** Ends a parked run's wait for recovery. `nextRunId` is the run that continues its work. */
export function settleParked(tx: Transaction, parked: Run, nextRunId: string | null): void {
  tx.put(kinds.run, { ...parked, awaitsRecovery: false, nextRunId });
}

/** Takes a parked run off its issue, which may then be in an inbox again. */
export async function forgetParked(
  tx: Transaction,
  issueId: string | null,
  runId: string,
): Promise<void> {
  const issue = await tx.peek(kinds.issue, issueId);
  const [agent] = Object.entries(issue?.parked ?? {}).find(([, id]) => id === runId) ?? [];
  if (issue && agent) tx.put(kinds.issue, { ...issue, parked: without(issue.parked, agent) });
}

function newRun(tx: Transaction, draft: RunDraft, issue: Issue | undefined): Run {
  const run: Run = {
    id: tx.plane.uuid(),
    attempt: 0,
    retryOfRunId: null,
    holdOff: null,
    firstRunId: null,
    ...draft,
    issueIdentifier: issue?.identifier ?? null,
    project: issue?.project ?? null,
    priority: issue?.priority ?? "medium",
    status: "queued",
    nextRunId: null,
    deferral: null,
    environment: null,
    account: null,
    place: null,
    claim: null,
    start: null,
    stop: null,
    stale: false,
    issuesCreated: 0,
    awaitsRecovery: false,
    error: null,
    usage: { costUsd: 0, tokens: 0 },
    summary: null,
    events: [],
    createdAt: tx.now,
    finishedAt: null,
    dueAt: tx.now + graceMs(tx.plane),
    expiresAt: null,
  };
  return withStatus(tx, run, "queued", draft.demand.reasons[0]);
}
