import type { endpoints } from "../../model/endpoints.js";
import type { IssueView } from "../../model/issue.js";
import type { Issue } from "../../model/stored/issue.js";
import { readCurrent } from "../../plane/installation.js";
import { createComment } from "../../plane/issues/comments.js";
import { createIssue } from "../../plane/issues/create.js";
import { descriptionOf, requireIssue } from "../../plane/issues/find.js";
import { retryIssue, setHold, updateIssue } from "../../plane/issues/update.js";
import type { Plane } from "../../plane/plane.js";
import { findName, forbid, Refusal } from "../../plane/refusal.js";
import { firstThatFit } from "../../plane/reply-size.js";
import { explainIssue } from "../../plane/reports/why.js";
import { kinds, lists } from "../../plane/store/kinds.js";
import { readList, readPartition } from "../../plane/store/read.js";
import { Transaction } from "../../plane/store/transaction.js";
import { commentView, issueSummary, issueView, wakeView } from "../../plane/views.js";
import { sortable } from "../../rules/lines.js";
import { whyNotRead } from "../../rules/run-rights.js";
import type { Call, Routes } from "../route.js";

const childAdvice =
  "Do not wait for this child: end your run. You are woken again when the last child settles.";

async function view(plane: Plane, issue: Issue): Promise<IssueView> {
  return issueView(issue, await descriptionOf(new Transaction(plane), issue));
}

async function readable({ plane, caller: { run }, id }: Call<unknown>): Promise<Issue> {
  const issue = await requireIssue(new Transaction(plane), id);
  if (run && run.issueId !== issue.id) forbid(whyNotRead(run, issue.project));
  return issue;
}

export const issueRoutes = {
  async createIssue({ plane, caller, input }) {
    const issue = await createIssue(plane, caller.author, input);
    const isOwnChild = issue.parentId !== null && issue.parentId === caller.run?.issueId;
    return { ...(await view(plane, issue)), ...(isOwnChild && { advice: childAdvice }) };
  },

  async listIssues({ plane, caller: { run }, input }) {
    const { config } = await readCurrent(plane);
    const { status } = input;
    const asked = input.project && (findName(config.projects, input.project) ?? input.project);
    const project = asked ?? run?.project;
    if (run) forbid(whyNotRead(run, project ?? null));
    const assignee = input.assignee && (findName(config.agents, input.assignee) ?? input.assignee);
    const parent = input.parent
      ? await requireIssue(new Transaction(plane), input.parent)
      : undefined;

    let list = project ? lists.issuesByProject(project) : lists.issues;
    if (status) list = lists.issuesByStatus(status);
    if (parent) list = lists.children(parent.id);
    const wanted = Object.entries({ status, project, assignee, parentId: parent?.id });
    const matches = (issue: Record<string, unknown>): boolean =>
      wanted.every(([field, value]) => value === undefined || issue[field] === value);
    const page = await readList(plane.table, kinds.issue, list, input, matches);
    return { ...page, items: page.items.map(issueSummary) };
  },

  getIssue: async (call) => view(call.plane, await readable(call)),
  updateIssue: async ({ plane, caller, id, input }) =>
    view(plane, await updateIssue(plane, caller.author, id, input)),
  retryIssue: async ({ plane, caller, id }) => wakeView(await retryIssue(plane, caller.author, id)),
  holdIssue: async ({ plane, id, input }) => view(plane, await setHold(plane, id, input)),
  releaseIssue: async ({ plane, id }) => view(plane, await setHold(plane, id, null)),
  explainIssue: ({ plane, id }) => explainIssue(plane, id),
  createComment: async ({ plane, caller, id, input }) =>
    commentView(await createComment(plane, caller.author, id, input)),

  async listComments(call) {
    const { cursor = "0", limit } = call.input;
    if (!/^\d{1,12}$/.test(cursor)) {
      throw new Refusal("invalid", "invalid_request", "cursor: must be a comment's number");
    }
    const issue = await readable(call);
    const page = { after: sortable(Number(cursor)), limit };
    const comments = await readPartition(call.plane.table, kinds.comment, issue.id, page);
    const items = firstThatFit(comments.map(commentView));
    const last = items.at(-1)?.number ?? issue.commentCount;
    return { items, nextCursor: last < issue.commentCount ? String(last) : null };
  },
} satisfies Partial<Routes<typeof endpoints>>;
