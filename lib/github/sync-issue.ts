/**
 * Brings one GitHub issue and its Wakelock issue into line. Each step compares what both sides
 * show now and makes one write, so a poll may stop between any two calls and simply run again.
 */
import { type IssueUpdate, type IssueView, isClosed } from "../model/issue.js";
import {
  findApproval,
  isRetitledByOutsider,
  isWanted,
  startEventId,
  startedUrl,
} from "./approval.js";
import { copyRemarks, findNewRemarks } from "./inbound.js";
import { digestOf, textOf } from "./issue-text.js";
import { isPosted, post, postReplies } from "./outbound.js";
import type { Poll } from "./poll.js";
import type { Issue, IssueEvent, PullRequest } from "./resources.js";
import type { Progress } from "./state.js";

/** Both sides, as they were just read. */
interface Pair {
  readonly issue: IssueView;
  readonly remote: Issue;
  readonly events: readonly IssueEvent[];
  readonly pull: PullRequest | undefined;
  readonly progress: Progress;
}

/**
 * Makes the Wakelock issue for a labelled one, if that is approved. It is left in the backlog for
 * `syncIssue` to start, so that its first run has the comments that came before the label.
 */
export async function adoptIssue(poll: Poll, remote: Issue): Promise<string | undefined> {
  const events = await poll.repository.events(remote.number);
  if (!(await findStart(poll, remote, events, 0))) return undefined;
  const { project, client, call } = poll;
  const idempotencyKey = `github:${project}:${remote.node_id}`;
  const fields = { ...(await textOf(poll, remote)), project, externalUrl: remote.html_url };
  return (await client.createIssue({ ...fields, status: "backlog", idempotencyKey }, call)).id;
}

/** `remote` is undefined if the issue is gone from GitHub. */
export async function syncIssue(
  poll: Poll,
  issueId: string,
  remote: Issue | undefined,
  progress: Progress,
): Promise<void> {
  const { client, call, repository } = poll;
  progress.settled = false;
  let issue = await client.getIssue(issueId, {}, call);
  if (remote) {
    const events = await repository.events(remote.number);
    // Read after `remote`, so an issue that a merge closed is never taken for one given up.
    const pullNumber = repository.numberOf(issue.pullRequestUrl);
    const pull = pullNumber === undefined ? undefined : await repository.pullRequest(pullNumber);
    issue = await follow(poll, { issue, remote, events, pull, progress });
    const openPull = pull?.state === "open" ? pull.number : undefined;
    await postReplies(poll, issue, { issue: remote.number, openPull }, progress);
  } else {
    issue = await cancel(poll, issue, "its GitHub issue is gone");
  }
  progress.settled = isClosed(issue.status) && issue.liveRunId === null;
}

async function follow(poll: Poll, pair: Pair): Promise<IssueView> {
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
  return issue.status === "cancelled" ? issue : keepUp(poll, pair);
}

/** The event that asks for work to start, if there is a new one and it may be obeyed. */
async function findStart(
  poll: Poll,
  remote: Issue,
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

async function start(poll: Poll, pair: Pair, event: IssueEvent): Promise<IssueView> {
  const { issue, remote, pull, progress } = pair;
  await copyRemarks(poll, issue, await findNewRemarks(poll, issue, remote.number, pull));
  const started = await update(poll, issue, "Started work on a GitHub issue", {
    ...(await textOf(poll, remote)),
    status: "todo",
    assignee: issue.assignee ?? poll.settings.assignee,
    externalUrl: startedUrl(remote, event),
  });
  progress.textDigest = digestOf(remote);
  return started;
}

async function keepUp(poll: Poll, pair: Pair): Promise<IssueView> {
  const { remote, pull } = pair;
  let issue = await copyEdits(poll, pair);
  const remarks = await findNewRemarks(poll, issue, remote.number, pull);
  // An agent may call its issue done before it is reviewed, and a closed issue wakes nobody.
  if (remarks.length > 0 && issue.status === "done") {
    issue = await update(poll, issue, "Reopened for a comment", { status: "in_review" });
  }
  await copyRemarks(poll, issue, remarks);
  return issue;
}

/** An outsider's issue keeps the text that it was labelled with. */
async function copyEdits(
  poll: Poll,
  { issue, remote, events, progress }: Pair,
): Promise<IssueView> {
  const digest = digestOf(remote);
  if (digest === progress.textDigest) return issue;
  if (!(await poll.canWrite(remote.user))) return issue;
  if (await isRetitledByOutsider(poll.canWrite, events)) return issue;
  const text = await textOf(poll, remote);
  const same = text.title === issue.title && text.description === issue.description;
  const edited = same ? issue : await update(poll, issue, "Copied an edit from GitHub", text);
  progress.textDigest = digest;
  return edited;
}

async function finish(poll: Poll, pair: Pair, mergedAt: string): Promise<IssueView> {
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
