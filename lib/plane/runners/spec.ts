/** Gathers all that a runner needs for a run. */

import { type Config, strategyOf } from "../../model/config.js";
import { lookUp, pick } from "../../model/fields.js";
import { MergeSpec, RelatedIssue, RunSpec, WorkspaceSpec } from "../../model/protocol.js";
import { oneLine } from "../../model/sanitise.js";
import type { Comment, Issue } from "../../model/stored/issue.js";
import { agentOf, type ClaimedRun, type Placement } from "../../model/stored/run.js";
import { chargedScopesOf, remainingBudget } from "../../rules/budgets.js";
import { hasStages, isClosedUnmerged, mergesIntoOf } from "../../rules/delivery.js";
import { folderIdOf } from "../../rules/placement.js";
import { sortable } from "../../rules/wait-queues.js";
import { loadSpend } from "../accounts/spend.js";
import { loadBlockers, loadDescription } from "../issues/find.js";
import { lastThatFit } from "../replies/size.js";
import { commentView, issueView } from "../replies/views.js";
import { memoryIdOf } from "../runs/progress.js";
import { loadInstallation, readRevision } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { readList, readMany, readPartition } from "../store/read.js";
import type { Transaction } from "../store/transaction.js";

const maxComments = 200;
const maxChildren = 50;

export function prefetchRunSpec(tx: Transaction, run: ClaimedRun): void {
  tx.prefetch(kinds.issue, run.issueId);
  tx.prefetch(kinds.description, run.issueId);
  tx.prefetch(kinds.memory, memoryIdOf(run));
  if (!run.place.exclusive) tx.prefetch(kinds.folder, folderIdOf(run.place));
}

/** The spec of a run that has not started has no comments. */
export async function loadRunSpec(tx: Transaction, run: ClaimedRun): Promise<RunSpec> {
  const { plane } = tx;
  const { demand, place } = run;
  const [{ config }, issue, folder, memory, spend, allComments, wakes, children] =
    await Promise.all([
      readRevision(plane, run.claim.revision),
      tx.peek(kinds.issue, run.issueId),
      place.exclusive ? undefined : tx.peek(kinds.folder, folderIdOf(place)),
      tx.peek(kinds.memory, memoryIdOf(run)),
      loadSpend(tx, chargedScopesOf(run)),
      loadComments(tx, run),
      readMany(plane.table, kinds.wake, demand.noteWakeIds),
      loadChildren(tx, run.issueId),
    ]);
  const agentId = run.claim.merge?.agent ?? agentOf(run);
  const account = run.takeover?.account ?? run.account;
  const agent = lookUp(config.agents, agentId);
  const environment = lookUp(config.environments, run.environment);
  if (!agent || !environment) throw new Error(`Run ${run.id} was claimed under another config.`);

  const parent = await tx.peek(kinds.issue, issue?.parentId);
  const comments = lastThatFit(allComments.map(commentView));
  const notes = lastThatFit(wakes.flatMap((wake) => wake.note ?? []));
  const holders = folder?.holders ?? [];
  const mergesInto = mergesIntoOf(config, (await loadInstallation(tx)).mergedProjects, run.project);
  return {
    runId: run.id,
    claimId: run.claim.id,
    agentId,
    // A runner of 0.1.0 can read only one account's name. A merge has no account.
    agent: {
      ...agent,
      account: (agent.account && account) || undefined,
      model: run.model ?? agent.model,
    },
    accountEnv: lookUp(config.accounts, account)?.env,
    environment,
    project: run.project,
    services: (!run.takeover && lookUp(config.projects, run.project)?.services) || {},
    ...(issue ? await loadRole(tx, config, run, issue) : { role: "taskless" }),
    wakeReason: demand.reasons[0],
    wakeReasons: demand.reasons,
    notes,
    omittedNotes: demand.omittedNotes + demand.noteWakeIds.length - notes.length,
    retryOfRunId: run.retryOfRunId,
    issue: issue ? issueView(issue, await loadDescription(tx, issue)) : null,
    parent: parent ? pick(RelatedIssue, parent) : null,
    children,
    comments: comments.map((comment) => {
      const isOwn = comment.author.type === "agent" && comment.author.name === run.agent;
      return { ...comment, isNew: !isOwn && comment.number > (memory?.commentsSeen ?? 0) };
    }),
    omittedComments: (run.start?.commentsGiven ?? 0) - comments.length,
    workspace: { ...workspaceSpec(config, run.project, place), mergesInto },
    concurrentHolders: holders
      .filter((holder) => holder.runId !== run.id)
      .map((holder) => pick(RunSpec.shape.concurrentHolders.element, holder)),
    session: memory?.session ?? null,
    remainingBudget: remainingBudget(spend),
  };
}

async function loadRole(
  tx: Transaction,
  config: Config,
  { claim, project: name, takeover }: ClaimedRun,
  issue: Issue,
): Promise<Pick<RunSpec, "role" | "verify" | "merge" | "mustCommit" | "unmergedBlockers">> {
  const project = lookUp(config.projects, name);
  if (takeover) return { role: "takeover" };
  if (claim.merge) {
    const merge = {
      ...claim.merge,
      target: issue.change?.target ?? null,
      candidates: issue.delivery?.candidates ?? [],
      message: `Merge ${issue.identifier}: ${oneLine(issue.title)}`,
      env: project?.merge?.env ?? {},
    };
    return { role: "merge", verify: project?.verify, merge: pick(MergeSpec, merge) };
  }
  if (claim.mentioned) return { role: claim.reviews === undefined ? "mentioned" : "reviewer" };
  const unmergedBlockers = (await loadBlockers(tx, issue)).flatMap((blocker) => {
    const { identifier, change } = blocker;
    return change && isClosedUnmerged(blocker)
      ? { identifier, branch: change.branch, head: change.head }
      : [];
  });
  return {
    role: "assignee",
    verify: project?.verify,
    mustCommit: hasStages(project),
    unmergedBlockers,
  };
}

export function workspaceSpec(
  config: Config,
  name: string | null,
  place: Placement,
): WorkspaceSpec {
  const project = lookUp(config.projects, name);
  const repoUrl = project?.workspace?.repoUrl ?? null;
  const checkout = place.checkout === null ? null : { path: place.checkout, repoUrl };
  const strategy = strategyOf(project);
  return pick(WorkspaceSpec, { ...place, id: place.workspaceId, checkout, strategy });
}

async function loadChildren(tx: Transaction, issueId: string | null): Promise<RunSpec["children"]> {
  if (issueId === null) return undefined;
  if ((await tx.peek(kinds.issue, issueId))?.hadChildren === false)
    return { listed: [], hasMore: false };
  const { items, nextCursor } = await readList(
    tx.plane.table,
    kinds.issue,
    lists.children(issueId),
    { limit: maxChildren },
    (child) => child.parentId === issueId,
  );
  const listed = items.map((child) => pick(RelatedIssue, child)).reverse();
  return { listed, hasMore: nextCursor !== null };
}

/** Loads the comments that existed at the start, so that a repeated start gets the same ones. */
async function loadComments(tx: Transaction, { issueId, start }: ClaimedRun): Promise<Comment[]> {
  const given = start?.commentsGiven ?? 0;
  const limit = Math.min(given, maxComments);
  if (issueId === null || limit === 0) return [];
  const after = sortable(given - limit);
  return readPartition(tx.plane.table, kinds.comment, issueId, { after, limit });
}
