/** Summaries, notices and agents' comments are posted to GitHub. */
import type { CommentView, IssueView } from "../model/issue.js";
import { sourceOf } from "./inbound.js";
import { fitGitHub } from "./markdown.js";
import { marked, markerOf } from "./marker.js";
import type { Poll } from "./poll.js";
import { gitHubLimits } from "./resources.js";
import type { IssueSyncState } from "./state.js";

/**
 * Posts each reply in the thread of the last copied comment, so a review is answered on its pull
 * request. Once the pull request is closed, replies go to the issue.
 */
export async function postReplies(
  poll: Poll,
  issue: IssueView,
  threads: { readonly issue: number; readonly openPull: number | undefined },
  syncState: IssueSyncState,
): Promise<void> {
  let spokenIn = threads.issue;
  for (const comment of await poll.readComments(issue)) {
    spokenIn = poll.repository.numberOf(sourceOf(comment) ?? null) ?? spokenIn;
    if (comment.number <= syncState.postedThrough) continue;
    if (isForGitHub(comment) && !(await isPosted(poll, comment.id, spokenIn, threads.issue))) {
      const thread = spokenIn === threads.openPull ? spokenIn : threads.issue;
      await post(poll, thread, comment.id, render(issue, comment));
    }
    syncState.postedThrough = comment.number;
  }
}

/** GitHub has no idempotency keys, and a post whose reply was lost may have landed. */
export async function isPosted(poll: Poll, key: string, ...threads: number[]): Promise<boolean> {
  for (const thread of new Set(threads)) {
    const comments = await poll.repository.listComments(thread);
    if (comments.some(({ body }) => markerOf(body) === key)) return true;
  }
  return false;
}

export async function post(poll: Poll, thread: number, key: string, text: string): Promise<void> {
  const { html_url: url } = await poll.repository.createComment(thread, marked(key, text));
  poll.log.info("Posted to GitHub", { url });
}

/** Agents' plain comments are posted too, as they may ask for help. People's comments are not. */
function isForGitHub({ kind, author }: CommentView): boolean {
  return kind === "summary" || kind === "notice" || author.type === "agent";
}

function render({ identifier }: IssueView, comment: CommentView): string {
  const heading =
    comment.kind === "notice"
      ? `**Wakelock** needs a person for ${identifier}:\n\n`
      : `**${comment.author.name}**, an agent, on ${identifier}:\n\n`;
  const room = gitHubLimits.body - marked(comment.id, heading).length;
  return heading + fitGitHub(comment.body, room, identifier);
}
