/**
 * Syncs one GitHub issue with its Wakelock issue. Each step compares the current state of both and
 * makes one write, so a poll can stop between any two calls and safely run again.
 */
import { type IssueUpdate, type IssueView, isClosed } from "../model/issue.js";
import {
  findApproval,
  isRetitledByOutsider,
  isWanted,
  startEventId,
  startedUrl,
} from "./approval.js";
import { sendFeedback } from "./feedback.js";
import { copyComments, fetchNewComments } from "./inbound.js";
import { digestOf, readIssueText } from "./issue-text.js";
import { isPosted, post, postReplies } from "./outbound.js";
import type { Poll } from "./poll.js";
import type { GitHubIssue, IssueEvent, PullRequest } from "./resources.js";
import type { IssueSyncState } from "./state.js";

/** Both sides, as they were just read. */
interface IssuePair {
  readonly issue: IssueView;
  readonly remote: GitHubIssue;
  readonly events: readonly IssueEvent[];
  readonly pull: PullRequest | undefined;
  readonly syncState: IssueSyncState;
}

/**
 * Makes the Wakelock issue for a labelled one, if that is approved. It is left in the backlog for
 * `syncIssue` to start, so that its first run has the comments that came before the label.
 */
export async function adoptIssue(poll: Poll, remote: GitHubIssue): Promise<string | undefined> {
  const events = await poll.repository.listEvents(remote.number);
  if (!(await findStart(poll, remote, events, 0))) return undefined;
  const { project, client, call } = poll;
  const idempotencyKey = `github:${project}:${remote.node_id}`;
  const fields = { ...(await readIssueText(poll, remote)), project, externalUrl: remote.html_url };
  return (await client.createIssue({ ...fields, status: "backlog", idempotencyKey }, call)).id;
}

/** `remote` is undefined if the issue is gone from GitHub. */
export async function syncIssue(
  poll: Poll,
  issueId: string,
  remote: GitHubIssue | undefined,
  syncState: IssueSyncState,
): Promise<void> {
  const { client, call, repository } = poll;
  syncState.settled = false;
  let issue = await client.getIssue(issueId, {}, call);
  if (remote) {
    const events = await repository.listEvents(remote.number);
    // Read after `remote`, so that an issue closed by a merge is not mistaken for a cancellation.
    const pullNumber = repository.numberOf(issue.pullRequestUrl);
    const pull = pullNumber === undefined ? undefined : await repository.getPullRequest(pullNumber);
    issue = await reconcile(poll, { issue, remote, events, pull, syncState });
    const openPull = pull?.state === "open" ? pull.number : undefined;
    await postReplies(poll, issue, { issue: remote.number, openPull }, syncState);
    if (pull?.state === "open") await sendFeedback(poll, issue, pull, syncState);
  } else {
    issue = await cancel(poll, issue, "its GitHub issue is gone");
  }
  syncState.settled = isClosed(issue.status) && issue.liveRunId === null;
}

async function reconcile(poll: Poll, pair: IssuePair): Promise<IssueView> {
  const { issue, remote, events, pull } = pair;
  const wanted = isWanted(remote, poll.settings.label);
  const startedId = startEventId(issue.externalUrl);
  const request = wanted ? await findStart(poll, remote, events, startedId) : undefined;
  const lastStart = request ?? events.find(({ id }) => id === startedId);
  // A merge from before the last start belongs to earlier work.
  if (pull?.merged_at && !(lastStart && isAfter(lastStart, pull.merged_at))) {
    return finish(poll, pair, pull.merged_at);
  }
  if (!wanted) {
    const why = remote.state === "open" ? "its label was removed" : "it was closed on GitHub";
    return cancel(poll, issue, why);
  }
  if (request) return start(poll, pair, request);
  return issue.status === "cancelled" ? issue : copyChanges(poll, pair);
}

/** Returns the event that asks for work to start, if there is a new and approved one. */
async function findStart(
  poll: Poll,
  remote: GitHubIssue,
  events: readonly IssueEvent[],
  startedId: number,
): Promise<IssueEvent | undefined> {
  const approval = await findApproval(poll, remote, events, startedId);
  const again = `remove the \`${poll.settings.label}\` label and add it again`;
  switch (approval.kind) {
    case "none":
      return undefined;
    case "approved":
      return approval.event;
    case "not_by_writer":
      poll.log.warn(`Nobody with write access labelled this issue. To accept it, ${again}.`, {
        url: remote.html_url,
      });
      return undefined;
    case "edited_since": {
      const text =
        "**Wakelock** has not started on this, because its text changed after it was labelled. " +
        `Someone with write access can read it as it is now, then ${again}.`;
      const key = `edited-${approval.event.id}`;
      if (!(await isPosted(poll, key, remote.number))) await post(poll, remote.number, key, text);
      return undefined;
    }
  }
}

async function start(poll: Poll, pair: IssuePair, event: IssueEvent): Promise<IssueView> {
  const { issue, remote, pull, syncState } = pair;
  await copyComments(poll, issue, await fetchNewComments(poll, issue, remote.number, pull));
  const started = await update(poll, issue, "Started work on a GitHub issue", {
    ...(await readIssueText(poll, remote)),
    status: "todo",
    assignee: issue.assignee ?? poll.settings.assignee,
    externalUrl: startedUrl(remote, event),
  });
  syncState.textDigest = digestOf(remote);
  return started;
}

async function copyChanges(poll: Poll, pair: IssuePair): Promise<IssueView> {
  const { remote, pull } = pair;
  let issue = await copyEdits(poll, pair);
  const inbound = await fetchNewComments(poll, issue, remote.number, pull);
  // An agent may call its issue done before it is reviewed, and a closed issue wakes nobody.
  if (inbound.length > 0 && issue.status === "done") {
    issue = await update(poll, issue, "Reopened for a comment", { status: "in_review" });
  }
  await copyComments(poll, issue, inbound);
  return issue;
}

/** Copies title and body edits, unless the issue's author has no write access. */
async function copyEdits(
  poll: Poll,
  { issue, remote, events, syncState }: IssuePair,
): Promise<IssueView> {
  const digest = digestOf(remote);
  if (digest === syncState.textDigest) return issue;
  if (!(await poll.canWrite(remote.user))) return issue;
  if (await isRetitledByOutsider(poll.canWrite, events)) return issue;
  const text = await readIssueText(poll, remote);
  const same = text.title === issue.title && text.description === issue.description;
  const edited = same ? issue : await update(poll, issue, "Copied an edit from GitHub", text);
  syncState.textDigest = digest;
  return edited;
}

async function finish(poll: Poll, pair: IssuePair, mergedAt: string): Promise<IssueView> {
  const { issue, remote, events } = pair;
  // GitHub closes the issue itself only for a merge into the default branch.
  const reopened = events.some((each) => each.event === "reopened" && isAfter(each, mergedAt));
  if (remote.state === "open" && !reopened) await poll.repository.closeIssue(remote.number);
  if (issue.status === "done") return issue;
  return update(poll, issue, "Done: its pull request was merged", { status: "done" });
}

async function cancel(poll: Poll, issue: IssueView, why: string): Promise<IssueView> {
  if (isClosed(issue.status)) return issue;
  return update(poll, issue, `Cancelled: ${why}`, { status: "cancelled" });
}

async function update(
  { client, call, log }: Poll,
  { id }: IssueView,
  what: string,
  change: IssueUpdate,
): Promise<IssueView> {
  const issue = await client.updateIssue(id, change, call);
  log.info(what, { issue: issue.identifier, url: issue.externalUrl ?? "" });
  return issue;
}

function isAfter(event: IssueEvent, time: string): boolean {
  return Date.parse(event.created_at) > Date.parse(time);
}
