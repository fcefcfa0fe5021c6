import type { endpoints } from "../../model/endpoints.js";
import type { IssueView } from "../../model/issue.js";
import type { Issue } from "../../model/stored/issue.js";
import { readCurrent } from "../../plane/installation.js";
import { createComment } from "../../plane/issues/comments.js";
import { createIssue } from "../../plane/issues/create.js";
import { descriptionOf, requireIssue } from "../../plane/issues/find.js";
import { retryIssue } from "../../plane/issues/retry.js";
import { setHold, updateIssue } from "../../plane/issues/update.js";
import type { Plane } from "../../plane/plane.js";
import { findName, forbid, Refusal } from "../../plane/refusal.js";
import { firstThatFit } from "../../plane/reply-size.js";
import { readIssues } from "../../plane/reports/filters.js";
import { explainIssue } from "../../plane/reports/why.js";
import { kinds } from "../../plane/store/kinds.js";
import { readPartition, type Unreadable, unreadableField } from "../../plane/store/read.js";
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

/** The issue, with what the call says of its own effect. */
async function reply<T extends { issue: Issue }>(
  plane: Plane,
  { issue, ...effect }: T,
): Promise<IssueView & Omit<T, "issue">> {
  return { ...(await view(plane, issue)), ...effect };
}

async function readable({ plane, caller: { run }, id }: Call<unknown>): Promise<Issue> {
  const issue = await requireIssue(new Transaction(plane), id);
  if (run && run.issueId !== issue.id) forbid(whyNotRead(run, issue.project));
  return issue;
}

export const issueRoutes = {
  async createIssue({ plane, caller, input }) {
    const created = await createIssue(plane, caller.author, input);
    const { issue } = created;
    const isOwnChild = issue.parentId !== null && issue.parentId === caller.run?.issueId;
    return { ...(await reply(plane, created)), ...(isOwnChild && { advice: childAdvice }) };
  },

  async listIssues({ plane, caller: { run }, input }) {
    const current = await readCurrent(plane);
    const { config } = current;
    const { status } = input;
    const asked = input.project && (findName(config.projects, input.project) ?? input.project);
    const project = asked ?? run?.project;
    if (run) forbid(whyNotRead(run, project ?? null));
    const assignee = input.assignee && (findName(config.agents, input.assignee) ?? input.assignee);
    const parent = input.parent
      ? await requireIssue(new Transaction(plane), input.parent)
      : undefined;

    const filter = { status, project, assignee, parentId: parent?.id };
    const page = await readIssues(plane, current, filter, input);
    return { ...page, items: page.items.map(issueSummary) };
  },

  getIssue: async (call) => view(call.plane, await readable(call)),
  updateIssue: async ({ plane, caller, id, input }) =>
    reply(plane, await updateIssue(plane, caller.author, id, input)),
  async retryIssue({ plane, caller, id, input }) {
    const { wake, wakes } = await retryIssue(plane, caller.author, id, input);
    return { ...wakeView(wake), wakes };
  },
  holdIssue: async ({ plane, id, input }) => reply(plane, await setHold(plane, id, input)),
  releaseIssue: async ({ plane, id }) => reply(plane, await setHold(plane, id, null)),
  explainIssue: ({ plane, id }) => explainIssue(plane, id),
  async createComment({ plane, caller, id, input }) {
    const { comment, ...effect } = await createComment(plane, caller.author, id, input);
    return { ...commentView(comment), ...effect };
  },

  async listComments(call) {
    const { cursor = "0", limit } = call.input;
    if (!/^\d{1,12}$/.test(cursor)) {
      throw new Refusal("invalid", "invalid_request", "cursor: must be a comment's number");
    }
    const issue = await readable(call);
    const page = { after: sortable(Number(cursor)), limit };
    const unreadable: Unreadable = new Set();
    const comments = await readPartition(
      call.plane.table,
      kinds.comment,
      issue.id,
      page,
      unreadable,
    );
    const items = firstThatFit(comments.map(commentView));
    // Comments are numbered without gaps, so a page that was not cut ends at a known number.
    const last =
      items.length < comments.length ? (items.at(-1)?.number ?? 0) : Number(cursor) + limit;
    const nextCursor = last < issue.commentCount ? String(last) : null;
    return { items, nextCursor, ...unreadableField(unreadable) };
  },
} satisfies Partial<Routes<typeof endpoints>>;
