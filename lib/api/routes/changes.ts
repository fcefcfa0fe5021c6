import type { endpoints } from "../../model/endpoints.js";
import type { Issue } from "../../model/stored/issue.js";
import { RequestError } from "../../plane/replies/request-error.js";
import { changeView, commentView, issueSummary } from "../../plane/replies/views.js";
import { loadChangeDetail } from "../../plane/reports/change.js";
import {
  createFeedback,
  createReview,
  mergeIssue,
  requireHead,
} from "../../plane/requests/change-requests.js";
import { readDiff } from "../../plane/runners/diffs.js";
import type { RouteCall, Routes } from "../route.js";
import { loadReadableIssue, loadReply } from "./issues.js";

function noChange({ identifier }: Issue): never {
  const message = `${identifier} has no change, since no run of it has ended in a worktree.`;
  throw new RequestError("not_found", "change_not_found", message);
}

export const changeRoutes = {
  async getChange(call) {
    const issue = await loadReadableIssue(call);
    return loadChangeDetail(call.tx, issue, changeView(issue) ?? noChange(issue));
  },

  async createReview({ plane, caller, id, input }) {
    const { comment, issue, replayed } = await createReview(plane, caller.author, id, input);
    return { ...commentView(comment), issue: issueSummary(issue), replayed };
  },

  mergeIssue: async ({ plane, caller, id, input }) =>
    loadReply(plane, await mergeIssue(plane, caller.author, id, input)),

  createFeedback: async ({ plane, id, input }) =>
    loadReply(plane, await createFeedback(plane, id, input)),
} satisfies Partial<Routes<typeof endpoints>>;

export async function diffRoute(call: RouteCall<{ head?: string }>): Promise<Response> {
  const issue = await loadReadableIssue(call);
  requireHead(issue, call.input.head);
  const text = await readDiff(call.plane, issue.change ?? noChange(issue));
  return new Response(text, { headers: { "content-type": "text/plain; charset=utf-8" } });
}
