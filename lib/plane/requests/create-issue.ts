import type { IssueRequest } from "../../model/issue.js";
import type { Author, Issue } from "../../model/stored/issue.js";
import { threadOf } from "../../model/stored/run.js";
import type { WakeReport } from "../../model/wake.js";
import { whyNotCreate } from "../../rules/run-rights.js";
import { loadActingRun } from "../issues/authors.js";
import { requireIssue } from "../issues/find.js";
import { takeIdentifier } from "../issues/identifiers.js";
import { saveIssue } from "../issues/save.js";
import type { Plane } from "../ports/plane.js";
import { forbid } from "../replies/request-error.js";
import { derivedId } from "../store/ids.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import { adviseOnModel, applyEdit } from "./issue-fields.js";
import { reportAssignee } from "./wake-reports.js";

export interface Created {
  readonly issue: Issue;
  readonly replayed: boolean;
  readonly wakes: WakeReport[];
  readonly advice?: string;
}

export function createIssue(plane: Plane, author: Author, request: IssueRequest): Promise<Created> {
  const minted = plane.uuid();
  let identifier: string | undefined;

  return step(plane, async (tx) => {
    const [{ config }, run] = await Promise.all([loadCurrent(tx), loadActingRun(tx, author)]);
    const owner = run ? `${run.agent}:${threadOf(run)}` : "";
    const id = request.idempotencyKey ? derivedId("issue", owner, request.idempotencyKey) : minted;
    const mayExist = request.idempotencyKey !== undefined || identifier !== undefined;
    const first = mayExist ? await tx.peek(kinds.issue, id) : undefined;
    if (first) return { issue: first, replayed: request.idempotencyKey !== undefined, wakes: [] };

    const parent = request.parent ? await requireIssue(tx, request.parent, "invalid") : undefined;
    const base = { ...blankIssue(id, author, tx.now), project: (parent ?? run)?.project ?? null };
    if (run) {
      forbid(whyNotCreate(run));
      tx.put(kinds.run, { ...run, issuesCreated: run.issuesCreated + 1 });
      base.familyId = (await tx.peek(kinds.issue, run.issueId))?.familyId ?? threadOf(run);
    }
    const edit = { config, run, before: undefined, request };
    const issue = await applyEdit(tx, base, edit);

    identifier ??= await takeIdentifier(plane.table, issue.project);
    tx.put(kinds.alias, { id: identifier, target: id });
    const saved = await saveIssue(tx, undefined, { ...issue, identifier }, author);
    const cause = { issue: saved.issue, author, wakeReason: "issue_assigned" } as const;
    const wakes = await reportAssignee(tx, saved.woke, cause);
    return { issue: saved.issue, replayed: false, wakes, advice: adviseOnModel(issue, edit) };
  });
}

function blankIssue(id: string, author: Author, now: number): Issue {
  return {
    id,
    identifier: "",
    title: "",
    hasDescription: false,
    project: null,
    assignee: null,
    status: "todo",
    priority: "medium",
    parentId: null,
    blockedBy: [],
    preference: null,
    workspaceId: null,
    followsParent: false,
    settings: null,
    externalUrl: null,
    pullRequestUrl: null,
    notice: null,
    hold: null,
    live: null,
    pending: {},
    parked: {},
    unsettledChildren: 0,
    hadChildren: false,
    commentCount: 0,
    unattendedRuns: 0,
    familyId: null,
    author,
    createdAt: now,
    updatedAt: now,
    closedAt: null,
  };
}
