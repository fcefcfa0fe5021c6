import type { endpoints } from "../../model/endpoints.js";
import type { IssueView } from "../../model/issue.js";
import type { Issue } from "../../model/stored/issue.js";
import { loadDescription, requireIssue } from "../../plane/issues/find.js";
import type { Plane } from "../../plane/ports/plane.js";
import { findName, forbid, RequestError } from "../../plane/replies/request-error.js";
import { firstThatFit } from "../../plane/replies/size.js";
import { commentView, issueSummary, issueView, wakeView } from "../../plane/replies/views.js";
import { readIssues } from "../../plane/reports/filters.js";
import { explainIssue } from "../../plane/reports/why.js";
import { createComment } from "../../plane/requests/create-comment.js";
import { createIssue } from "../../plane/requests/create-issue.js";
import { retryIssue } from "../../plane/requests/retry-issue.js";
import { setHold, updateIssue } from "../../plane/requests/update-issue.js";
import { readCurrent } from "../../plane/store/installation.js";
import { kinds } from "../../plane/store/kinds.js";
import { readPartition, type Unreadable, withUnreadable } from "../../plane/store/read.js";
import { Transaction } from "../../plane/store/transaction.js";
import { whyNotRead } from "../../rules/run-rights.js";
import { sortable } from "../../rules/wait-queues.js";
import type { RouteCall, Routes } from "../route.js";

const childAdvice =
  "Do not wait for this child: end your run. You are woken again when the last child settles.";

async function loadView(plane: Plane, issue: Issue): Promise<IssueView> {
  return issueView(issue, await loadDescription(new Transaction(plane), issue));
}

/** Returns the issue's view, with the fields that say what the call did. */
export async function loadReply<T extends { issue: Issue }>(
  plane: Plane,
  { issue, ...effect }: T,
): Promise<IssueView & Omit<T, "issue">> {
  return { ...(await loadView(plane, issue)), ...effect };
}

export async function loadReadableIssue({
  tx,
  caller: { run },
  id,
}: RouteCall<unknown>): Promise<Issue> {
  const issue = await requireIssue(tx, id);
  if (run && run.issueId !== issue.id) forbid(whyNotRead(run, issue.project));
  return issue;
}

export const issueRoutes = {
  async createIssue({ plane, caller, input }) {
    const { issue, ...effect } = await createIssue(plane, caller.author, input);
    const isOwnChild = issue.parentId !== null && issue.parentId === caller.run?.issueId;
    const view = effect.replayed
      ? await loadView(plane, issue)
      : issueView(issue, input.description ?? "");
    return { ...view, ...effect, ...(isOwnChild && { advice: childAdvice }) };
  },

  async listIssues({ plane, tx, caller: { run }, input }) {
    const current = await readCurrent(plane);
    const { config } = current;
    const { status } = input;
    const asked = input.project && (findName(config.projects, input.project) ?? input.project);
    const project = asked ?? run?.project;
    if (run) forbid(whyNotRead(run, project ?? null));
    const assignee = input.assignee && (findName(config.agents, input.assignee) ?? input.assignee);
    const parent = input.parent ? await requireIssue(tx, input.parent) : undefined;

    const filter = { status, project, assignee, parentId: parent?.id };
    const page = await readIssues(plane, current, filter, input);
    return { ...page, items: page.items.map(issueSummary) };
  },

  getIssue: async (call) => loadView(call.plane, await loadReadableIssue(call)),
  updateIssue: async ({ plane, caller, id, input }) =>
    loadReply(plane, await updateIssue(plane, caller.author, id, input)),
  async retryIssue({ plane, caller, id, input }) {
    const { wake, wakes, replayed = false } = await retryIssue(plane, caller.author, id, input);
    return { ...wakeView(wake), wakes, replayed };
  },
  holdIssue: async ({ plane, id, input }) => loadReply(plane, await setHold(plane, id, input)),
  releaseIssue: async ({ plane, id }) => loadReply(plane, await setHold(plane, id, null)),
  explainIssue: ({ plane, id }) => explainIssue(plane, id),
  async createComment({ plane, caller, id, input }) {
    const { comment, ...effect } = await createComment(plane, caller.author, id, input);
    return { ...commentView(comment), ...effect };
  },

  async listComments(call) {
    const { cursor = "0", limit } = call.input;
    if (!/^\d{1,12}$/.test(cursor)) {
      throw new RequestError("invalid", "invalid_request", "cursor: must be a comment's number");
    }
    const issue = await loadReadableIssue(call);
    const page = { after: sortable(Number(cursor)), limit };
    const unreadable: Unreadable = new Set();
    const { table } = call.plane;
    const comments = await readPartition(table, kinds.comment, issue.id, page, unreadable);
    const items = firstThatFit(comments.map(commentView));
    // Comments are numbered without gaps, so a page that was not cut ends at a known number.
    const last =
      items.length < comments.length ? (items.at(-1)?.number ?? 0) : Number(cursor) + limit;
    const nextCursor = last < issue.commentCount ? String(last) : null;
    return withUnreadable({ items, nextCursor }, unreadable);
  },
} satisfies Partial<Routes<typeof endpoints>>;
