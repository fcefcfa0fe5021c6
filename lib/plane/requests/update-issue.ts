import { isDeepStrictEqual } from "node:util";
import { lookUp } from "../../model/fields.js";
import {
  type EditableFields,
  type IssueEdit,
  type IssueUpdate,
  type IssueView,
  isClosed,
} from "../../model/issue.js";
import type { Author, Issue } from "../../model/stored/issue.js";
import type { WakeReport } from "../../model/wake.js";
import { isClosedUnmerged } from "../../rules/delivery.js";
import { assigneeToWake } from "../../rules/issue-events.js";
import { whyNotUpdate } from "../../rules/run-rights.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { wakeParked } from "../accounts/gates.js";
import { loadActingRun } from "../issues/authors.js";
import { loadAncestors, loadDescription, loadOpenBlockers, requireIssue } from "../issues/find.js";
import { resetLoopGuard } from "../issues/loop-guard.js";
import { saveIssue } from "../issues/save.js";
import { addWake } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { forbid, RequestError } from "../replies/request-error.js";
import { issueView } from "../replies/views.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { readPartition } from "../store/read.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { adviseOnModel, applyEdit } from "./issue-fields.js";
import { grantStatus } from "./status-by-run.js";
import { reportAssignee } from "./wake-reports.js";

export interface Updated {
  readonly issue: Issue;
  readonly changed: boolean;
  readonly wakes?: WakeReport[];
  readonly advice?: string;
}

export function updateIssue(
  plane: Plane,
  author: Author,
  reference: string,
  { ifUnchanged, ...request }: IssueEdit,
): Promise<Updated> {
  return step(plane, async (tx) => {
    const [{ config }, run, before] = await Promise.all([
      loadCurrent(tx),
      loadActingRun(tx, author),
      requireIssue(tx, reference),
    ]);
    if (run) forbid(whyNotUpdate(run, before));

    const base = run ? before : await resetLoopGuard(tx, before);
    const described = request.description === undefined ? "" : await loadDescription(tx, before);
    const description = request.description ?? "";
    const isRedescribed = description !== described;
    const edit = { config, run, before, request };
    let changed = await applyEdit(tx, base, edit);
    if (ifUnchanged)
      refuseOverwrite(ifUnchanged, issueView(before, described), issueView(changed, description));
    const isChanged = isRedescribed || !isDeepStrictEqual(changed, base);
    if (changed.live && request.status && (run || request.status !== before.status)) {
      changed.live = { ...changed.live, statusSet: true, wantsDone: false };
    }
    const project = lookUp(config.projects, changed.project);
    const granted =
      run && request.status ? grantStatus(changed, before.status, run, project) : undefined;
    changed = granted?.issue ?? changed;
    if (changed.status !== before.status) changed.notice = null;
    const saved = await saveIssue(tx, before, changed, author);
    const woke = saved.woke ?? (await wakeIfUnblocked(tx, before, saved.issue, author));

    // The woken agent's run is left to its wake. Admitted now, it could start without that wake.
    for (const [agent, runId] of Object.entries(changed.pending)) {
      if (agent !== woke) tx.afterCommit.requestAdmission(runId);
    }
    if (changed.parentId !== before.parentId) await leaveHolds(tx, before);
    const unparked =
      changed.model === before.model ? undefined : await wakeForModel(tx, saved.issue);
    if (changed.priority !== before.priority) await movePendingRuns(tx, changed);

    const { issue } = saved;
    const cause = { issue, author, wakeReason: "issue_assigned" } as const;
    const isReported = woke || !setsAside(request);
    const wakes = isReported ? await reportAssignee(tx, woke ?? unparked, cause) : [];
    const advice =
      granted?.advice ?? (await warnOfUnmerged(tx, before, issue)) ?? adviseOnModel(issue, edit);
    return { issue, changed: isChanged, wakes, advice };
  });
}

/** A field that the edit leaves as it is cannot conflict, so a request can be sent twice. */
function refuseOverwrite(read: EditableFields, before: IssueView, after: IssueView): void {
  const overwritten = Object.entries(read).flatMap(([field, value]) => {
    const current: unknown = Reflect.get(before, field);
    const isSafe = [value, Reflect.get(after, field)].some((each) =>
      isDeepStrictEqual(each, current),
    );
    return isSafe ? [] : field;
  });
  if (overwritten.length === 0) return;
  const message = `${before.identifier} has been edited since it was read, in ${overwritten.join(", ")}. Nothing was saved. Look at the new values first.`;
  throw new RequestError("conflict", "edit_conflict", message);
}

/** A run that is parked by a limit on its model need not wait once the issue has another. */
async function wakeForModel(
  tx: Transaction,
  { id: issueId, assignee, parked }: Issue,
): Promise<string | undefined> {
  const id = lookUp(parked, assignee);
  if (!id || !assignee) return undefined;
  await wakeParked(tx, { id, agent: assignee, issueId });
  return assignee;
}

async function warnOfUnmerged(
  tx: Transaction,
  before: Issue,
  after: Issue,
): Promise<string | undefined> {
  if (isClosed(before.status) || !isClosedUnmerged(after)) return undefined;
  const [dependant] = await readPartition(tx.plane.table, kinds.dependant, after.id, { limit: 1 });
  if (!dependant) return undefined;
  const { identifier, change, status } = after;
  const fix = status === "done" ? ` To merge them: \`wakelock merge ${identifier}\`.` : "";
  return `${identifier} has unmerged commits on ${change?.branch}, so the issues that it blocked start without them.${fix}`;
}

/** Whether the update sets the issue aside. The reply then does not say that nobody woke. */
function setsAside({ status, assignee }: IssueUpdate): boolean {
  const isAtRest = status !== undefined && status !== "todo" && status !== "in_progress";
  return assignee === null || (isAtRest && assignee === undefined);
}

async function wakeIfUnblocked(
  tx: Transaction,
  before: Issue,
  after: Issue,
  author: Author,
): Promise<string | undefined> {
  const agent = assigneeToWake(after, author);
  if (!agent || before.blockedBy.every((id) => after.blockedBy.includes(id))) return undefined;
  const [was, is] = await Promise.all([loadOpenBlockers(tx, before), loadOpenBlockers(tx, after)]);
  if (was.length === 0 || is.length > 0) return undefined;
  addWake(tx, { agent, issueId: after.id, wakeReason: "issue_blockers_resolved" });
  return agent;
}

/** Rechecks every run under an old ancestor's hold, since the issue's descendants moved too. */
async function leaveHolds(tx: Transaction, before: Issue): Promise<void> {
  for (const { id, hold } of await loadAncestors(tx, before)) {
    if (hold) tx.afterCommit.admitAllIn(waitQueues.hold(id));
  }
}

/** Re-ranks the pending runs. Any that do not fit the commit are re-ranked at their admission. */
async function movePendingRuns(tx: Transaction, issue: Issue): Promise<void> {
  for (const runId of Object.values(issue.pending)) {
    const run = await tx.peek(kinds.run, runId);
    // Moving a run writes the run, and replaces its row in each of its wait queues.
    if (tx.room < 1 + 2 * (run?.deferral?.lines.length ?? 0)) return;
    if (run) tx.put(kinds.run, { ...run, priority: issue.priority });
  }
}

/** Puts a hold on an issue and its descendants, or with null lifts it. Live runs go on. */
export function setHold(
  plane: Plane,
  reference: string,
  hold: { readonly reason?: string } | null,
): Promise<Updated> {
  return step(plane, async (tx) => {
    const issue = await requireIssue(tx, reference);
    if (!hold) tx.afterCommit.admitNextIn(waitQueues.hold(issue.id));
    for (const runId of Object.values(issue.pending)) tx.afterCommit.requestAdmission(runId);
    const held = hold && { reason: hold.reason ?? null, since: issue.hold?.since ?? tx.now };
    if (isDeepStrictEqual(held, issue.hold)) return { issue, changed: false };
    const saved = tx.put(kinds.issue, { ...issue, hold: held, updatedAt: tx.now });
    return { issue: saved, changed: true };
  });
}
