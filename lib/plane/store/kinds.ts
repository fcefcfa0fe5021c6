/** Every kind of record, with its lists, rows and retention. `docs/storage.md` describes them. */

import { dayMs } from "../../model/duration.js";
import { pick } from "../../model/fields.js";
import { isLive, takeoverAgent } from "../../model/run.js";
import { StoredChangeLists, StoredVerification } from "../../model/stored/change.js";
import * as installation from "../../model/stored/installation.js";
import * as issue from "../../model/stored/issue.js";
import * as resources from "../../model/stored/resources.js";
import { Run, StoredLogChunk, wasClaimed } from "../../model/stored/run.js";
import { Tally, Total } from "../../model/stored/spend.js";
import { Wake } from "../../model/stored/wake.js";
import { attentionOf } from "../../rules/attention.js";
import { conflictRankOf, whatMergeAwaits } from "../../rules/delivery.js";
import { inboxRankOf } from "../../rules/issue-events.js";
import { rankOf, waitQueues } from "../../rules/wait-queues.js";
import { worktreeInUse } from "../../rules/workspace-binding.js";
import { asRow, type Kind, type Row, type Stored } from "./kind.js";
import { issueStageOf, listingLists, lists, runStageOf } from "./lists.js";
import { row, rows } from "./rows.js";

/** How long a wake is kept, and so how long its idempotency key lasts. */
export const wakeRetentionMs = 30 * dayMs;

/** A wake with a note is kept longer, because the note is read only when its run starts. */
const noteRetentionMs = 365 * dayMs;

export function listingOf(record: issue.Issue): issue.Listing {
  return pick(issue.Listing, { ...record, stage: issueStageOf(record.status) });
}

const listing = kind({
  name: "listing",
  schema: issue.Listing,
  lists: ({ stage, project, assignee }) => [
    assignee !== null && listingLists.byAssignee(assignee),
    assignee !== null && listingLists.byStageAndAssignee(stage, assignee),
    listingLists.byStageAndProject(stage, project),
    assignee !== null && listingLists.byAll(stage, project, assignee),
  ],
});

function issueRows(record: issue.Issue): Row[] {
  const data = { issueId: record.id };
  const rank = inboxRankOf(record);
  const worktreeId = worktreeInUse(record);
  const found = [asRow(listing, listingOf(record))];
  if (rank && record.assignee) found.push(row(rows.inbox, record.assignee, rank, data));
  if (worktreeId) found.push(row(rows.worktreeUser, worktreeId, record.id, data));
  const [conflict, turn] = [record.delivery?.conflict, conflictRankOf(record)];
  if (conflict && turn) found.push(row(rows.conflict, conflict.targetId, turn, data));
  const isListed = record.status === "blocked" || record.status === "in_review";
  if (!isListed && attentionOf(record)) found.push(row(rows.stalled, "all", record.id, data));
  return found;
}

function queuesFreedByIssue(before: issue.Issue, after: issue.Issue): string[] {
  const targetId = before.delivery?.conflict?.targetId;
  const hasTurned =
    conflictRankOf(before) !== conflictRankOf(after) ||
    targetId !== after.delivery?.conflict?.targetId;
  return [
    ...(whatMergeAwaits(before) && !whatMergeAwaits(after)
      ? [waitQueues.beforeMerge(after.id)]
      : []),
    ...(takeoverAgent in before.pending && !(takeoverAgent in after.pending) && !after.live
      ? [waitQueues.issue(after.id)]
      : []),
    ...(targetId !== undefined && hasTurned ? [waitQueues.conflicts(targetId)] : []),
  ];
}

function runRows(run: Run): Row[] {
  const { id: runId, agent, issueId, stop, stale } = run;
  if (run.status === "deferred") {
    return (run.deferral?.lines ?? []).map((queue) =>
      row(rows.waiter, queue, rankOf(run), { runId, issueId }),
    );
  }
  if (!wasClaimed(run)) return [];

  const claim = { runId, claimId: run.claim.id };
  if (run.takeover && isLive(run.status)) {
    const assigned =
      run.start && row(rows.assigned, run.start.leaseId, runId, { ...claim, stop, stale });
    return [row(rows.takeover, "all", runId, { runId }), ...(assigned ? [assigned] : [])];
  }
  if (run.status === "claimed" && stop === null) {
    const offer = { ...claim, volume: run.place.volume, needs: run.place.needs };
    return [row(rows.offer, run.environment, `0#${rankOf(run)}`, offer)];
  }
  if (run.status === "running" && run.start) {
    return [row(rows.assigned, run.start.leaseId, runId, { ...claim, stop, stale })];
  }
  return run.awaitsRecovery
    ? [row(rows.parked, run.account, runId, { runId, agent, issueId })]
    : [];
}

function kind<T extends Stored>(definition: Kind<T>): Kind<T> {
  return definition;
}

export const kinds = {
  installation: kind({ name: "installation", schema: installation.Installation }),
  revision: kind({ name: "revision", schema: installation.Revision }),
  token: kind({ name: "token", schema: installation.Token, lists: () => [lists.tokens] }),
  heartbeat: kind({ name: "heartbeat", schema: installation.Heartbeat }),
  schedule: kind({ name: "schedule", schema: installation.ScheduleTimer }),
  marker: kind({ name: "marker", schema: installation.Marker }),
  // A `name` is the prefix of stored keys, so it stays the same when its kind is renamed.
  outboxJob: kind({ name: "chore", schema: installation.OutboxJob }),

  issue: kind({
    name: "issue",
    schema: issue.Issue,
    rows: issueRows,
    frees: queuesFreedByIssue,
    lists: ({ status, project, parentId }) => [
      lists.issues,
      lists.issuesByStatus(status),
      project !== null && lists.issuesByProject(project),
      parentId !== null && lists.children(parentId),
    ],
  }),
  listing,
  description: kind({ name: "description", schema: issue.Description }),
  alias: kind({ name: "alias", schema: issue.Alias }),
  comment: kind({ name: "comment", schema: issue.Comment, partitioned: true }),
  dependant: kind({ name: "dependant", schema: issue.Dependant, partitioned: true }),
  family: kind({ name: "family", schema: issue.Family }),
  changeLists: kind({
    name: "changeLists",
    schema: StoredChangeLists,
    expiresAt: (lists) => lists.expiresAt,
  }),
  diff: kind({
    name: "diff",
    schema: StoredLogChunk,
    partitioned: true,
    expiresAt: (chunk) => chunk.expiresAt,
  }),
  verification: kind({
    name: "verification",
    schema: StoredVerification,
    expiresAt: (record) => record.expiresAt,
  }),
  memory: kind({ name: "memory", schema: issue.Memory }),

  wake: kind({
    name: "wake",
    schema: Wake,
    expiresAt: ({ outcome, note, createdAt }) =>
      outcome === "pending" ? null : createdAt + (note ? noteRetentionMs : wakeRetentionMs),
  }),
  run: kind({
    name: "run",
    schema: Run,
    rows: runRows,
    expiresAt: (run) => (run.awaitsRecovery ? null : run.expiresAt),
    lists: (run) => [
      lists.runs,
      lists.runsInStages(runStageOf(run)),
      lists.runsByAgent(run.agent),
      run.issueId !== null && lists.runsByIssue(run.issueId),
    ],
  }),
  log: kind({
    name: "log",
    schema: StoredLogChunk,
    partitioned: true,
    expiresAt: (chunk) => chunk.expiresAt,
  }),

  folder: kind({ name: "folder", schema: resources.Folder }),
  slot: kind({ name: "slot", schema: resources.Slot, partitioned: true }),
  waitQueueTimer: kind({
    name: "lineTimer",
    schema: resources.WaitQueueTimer,
    lists: () => [lists.waitQueues],
  }),
  gate: kind({ name: "gate", schema: resources.Gate }),
  tally: kind({ name: "tally", schema: Tally, partitioned: true }),
  total: kind({ name: "total", schema: Total, partitioned: true }),
  lease: kind({
    name: "lease",
    schema: resources.Lease,
    expiresAt: (lease) => lease.expiresAt,
    lists: ({ dueAt }) => [dueAt !== null && lists.leases],
    rows: ({
      id,
      environment,
      revoked,
      site,
      host,
      draining,
      shortage,
      capabilities,
      createdAt: since,
      ...rest
    }) =>
      revoked || resources.servesOneRun(rest)
        ? []
        : [
            row(rows.runner, environment, id, {
              site,
              host,
              draining,
              shortage,
              capabilities,
              since,
            }),
          ],
  }),
  worktree: kind({ name: "worktree", schema: resources.Worktree, lists: () => [lists.worktrees] }),
  runnerTask: kind({
    name: "errand",
    schema: resources.RunnerTask,
    rows: ({ id, environment, volume, needs, dueAt }) =>
      dueAt === null
        ? [row(rows.offer, environment, `1#${id}`, { errandId: id, volume, needs })]
        : [],
  }),
} as const;
