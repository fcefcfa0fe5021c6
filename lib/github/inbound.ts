/** Comments on GitHub become Wakelock comments, which wake the assignee. */
import type { CommentView, IssueView } from "../model/issue.js";
import { fitWakelock, withoutMentionsOf } from "./markdown.js";
import { markerOf } from "./marker.js";
import type { Poll } from "./poll.js";
import type { GitHubComment, PullRequest, ReviewComment } from "./resources.js";

/** A conversation comment, a review's body or a review comment. */
export interface InboundComment extends GitHubComment {
  /** What its author did, such as "commented on the issue". */
  readonly action: string;
}

const reviewActions = new Map([
  ["APPROVED", "approved the pull request"],
  ["CHANGES_REQUESTED", "requested changes to the pull request"],
]);

const hunkLines = 6;

/** The GitHub URL that a Wakelock comment was copied from, which is in its first line. */
export function sourceOf({ author, body }: CommentView): string | undefined {
  return author.type === "person"
    ? /^On GitHub, [^\n]* \((http\S+)\):\n/.exec(body)?.[1]
    : undefined;
}

/** A URL's fragment, such as `issuecomment-12`, which survives a rename of the repository. */
function anchorOf(url: string): string {
  return url.slice(url.indexOf("#") + 1);
}

/** The comments by users with write access that have not been copied yet, oldest first. */
export async function fetchNewComments(
  poll: Poll,
  issue: IssueView,
  number: number,
  pull: PullRequest | undefined,
): Promise<InboundComment[]> {
  const comments = await poll.repository.listComments(number);
  const inbound = [
    ...comments.map((comment) => ({ ...comment, action: "commented on the issue" })),
    ...(pull ? await fetchPullRequestComments(poll, pull.number) : []),
  ];
  const sources = (await poll.readComments(issue)).flatMap((comment) => sourceOf(comment) ?? []);
  const copied = new Set(sources.map(anchorOf));
  const fresh: InboundComment[] = [];
  for (const comment of inbound) {
    const { body, html_url, user } = comment;
    if (!body?.trim() || markerOf(body) || copied.has(anchorOf(html_url))) continue;
    if (await poll.canWrite(user)) fresh.push(comment);
  }
  return fresh.sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
}

async function fetchPullRequestComments(
  { repository }: Poll,
  number: number,
): Promise<InboundComment[]> {
  const comments = await repository.listComments(number);
  // GitHub shows the token's owner their own unsent review, which is still a draft.
  const reviews = (await repository.listReviews(number)).filter(({ state }) => state !== "PENDING");
  const sent = new Set([null, ...reviews.map(({ id }) => id)]);
  const onLines = await repository.listReviewComments(number);
  return [
    ...comments.map((comment) => ({ ...comment, action: "commented on the pull request" })),
    ...onLines.filter((comment) => sent.has(comment.pull_request_review_id)).map(withItsLines),
    ...reviews.map((review) => ({
      ...review,
      created_at: review.submitted_at ?? new Date(0).toISOString(),
      action: reviewActions.get(review.state) ?? "reviewed the pull request",
    })),
  ];
}

/** Quotes the end of the diff hunk, which is the commented line, because line numbers move. */
function withItsLines(comment: ReviewComment): InboundComment {
  const line = comment.line ?? comment.original_line;
  const place = `${JSON.stringify(comment.path)}${line ? `, line ${line}` : ""}`;
  const lines = comment.diff_hunk.split("\n").slice(-hunkLines);
  const quoted = comment.diff_hunk ? `\n\n${lines.map((each) => `    ${each}`).join("\n")}` : "";
  return { ...comment, action: `commented on ${place}`, body: `${comment.body}${quoted}` };
}

export async function copyComments(
  { client, call, log }: Poll,
  issue: IssueView,
  inbound: readonly InboundComment[],
): Promise<void> {
  if (inbound.length === 0) return;
  const agents = (await client.listAgents({}, call)).items.map(({ id }) => id);
  for (const { user, action, body, html_url: url } of inbound) {
    const text = `On GitHub, ${user?.login} ${action} (${url}):\n\n${body}`.replaceAll(
      "\r\n",
      "\n",
    );
    const idempotencyKey = `github:${issue.id}:${anchorOf(url)}`;
    const comment = { body: fitWakelock(withoutMentionsOf(agents, text), url), idempotencyKey };
    await client.createComment(issue.id, comment, call);
    log.info("Passed on a comment from GitHub", { issue: issue.identifier, url });
  }
}
