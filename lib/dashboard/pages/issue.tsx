import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Client, paginate } from "../../client/client.js";
import {
  type CommentView,
  type IssueSummary,
  type IssueView,
  isClosed,
} from "../../model/issue.js";
import type { WhyView } from "../../model/operations.js";
import { fromNow, shortId } from "../../model/phrases.js";
import type { RunView } from "../../model/run.js";
import { oneLine } from "../../model/sanitise.js";
import { describeBranch, describeProgress } from "../change-text.js";
import { type Effect, useFeedback } from "../feedback.js";
import { draftOf, requestOf } from "../issue-draft.js";
import { useLive } from "../live.js";
import { ActionButton, Card, Empty, Facts, Loaded, Page, Rows } from "../parts/layout.js";
import { IssueRow, RunRow } from "../parts/rows.js";
import { Ago, Badge, ExternalLink, Prose } from "../parts/words.js";
import { href } from "../route.js";
import { useUser } from "../user.js";
import { Comments } from "./comments.js";
import { IssueForm, useChoices } from "./issue-form.js";

interface Detail {
  readonly issue: IssueView;
  readonly why: WhyView;
  readonly runs: RunView[];
  readonly subIssues: IssueSummary[];
  readonly comments: CommentView[];
  /** The identifiers of the parent and the blockers, by id. */
  readonly identifiers: ReadonlyMap<string, string>;
}

/** Comments and identifiers never change, so only new ones are fetched. */
async function load(client: Client, reference: string, previous?: Detail): Promise<Detail> {
  const [issue, why, runs, children] = await Promise.all([
    client.getIssue(reference),
    client.explainIssue(reference),
    client.listRuns({ issue: reference }),
    client.listIssues({ parent: reference }),
  ]);
  const comments = [...(previous?.comments ?? [])];
  if (comments.length < issue.commentCount) {
    const known = String(comments.at(-1)?.number ?? 0);
    const fresh = paginate((cursor = known) => client.listComments(issue.id, { cursor }));
    for await (const comment of fresh) comments.push(comment);
  }
  const identifiers = new Map(previous?.identifiers);
  const unknown = [issue.parent ?? [], issue.blockedBy].flat().filter((id) => !identifiers.has(id));
  for (const other of await Promise.all(unknown.map((id) => client.getIssue(id)))) {
    identifiers.set(other.id, other.identifier);
  }
  return { issue, why, runs: runs.items, subIssues: children.items, comments, identifiers };
}

export function IssuePage({ reference }: { readonly reference: string }): VNode {
  const live = useLive<Detail>(reference, (client, previous) => load(client, reference, previous));
  const [isEditing, setEditing] = useState(false);
  const issue = live.data?.issue;
  const closeForm = (): void => {
    setEditing(false);
    live.refresh();
  };
  const actions = issue && !isEditing && (
    <Actions issue={issue} refresh={live.refresh} onEdit={() => setEditing(true)} />
  );
  return (
    <Page
      title={issue ? `${issue.identifier} ${oneLine(issue.title)}` : reference}
      actions={actions}
    >
      <Loaded live={live}>
        {(detail) =>
          isEditing ? (
            <Edit {...detail} onClose={closeForm} />
          ) : (
            <Body {...detail} refresh={live.refresh} />
          )
        }
      </Loaded>
    </Page>
  );
}

function Actions({
  issue,
  refresh,
  onEdit,
}: {
  readonly issue: IssueView;
  refresh(): void;
  onEdit(): void;
}): VNode | null {
  if (!useUser().canOperate) return null;
  const { id, status, hold } = issue;
  const isIdle = issue.liveRunId === null && issue.pendingRunIds.length === 0;
  const button = (label: string, act: (client: Client) => Promise<Effect>): VNode => (
    <ActionButton key={label} act={act} onDone={refresh}>
      {label}
    </ActionButton>
  );
  return (
    <>
      {isIdle &&
        (issue.assignee || issue.notice) &&
        !isClosed(status) &&
        button("Run again", (client) => client.retryIssue(id))}
      {status === "in_review" &&
        button("Mark done", (client) => client.updateIssue(id, { status: "done" }))}
      {hold
        ? button("Release", (client) => client.releaseIssue(id))
        : button("Hold", (client) => client.holdIssue(id))}
      <button type="button" onClick={onEdit}>
        Edit
      </button>
    </>
  );
}

function Edit({ issue, identifiers, onClose }: Detail & { onClose(): void }): VNode {
  const showFeedback = useFeedback();
  return (
    <Loaded live={useChoices()}>
      {(choices) => (
        <IssueForm
          choices={choices}
          initial={draftOf(issue, identifiers, choices)}
          verb="Save"
          onCancel={onClose}
          save={(client, draft, initial) =>
            client
              .updateIssue(issue.id, requestOf(draft, choices, initial))
              .then(showFeedback)
              .then(onClose)
          }
        />
      )}
    </Loaded>
  );
}

function Why({ steps }: WhyView): VNode {
  return (
    <Card title="Right now">
      <ol class="why" aria-live="polite">
        {steps.map(
          ({ message, reason, runId, issueIdentifier, placeInLine, nextCheckAt, command }) => (
            <li key={runId ?? issueIdentifier}>
              <Prose text={message} />
              <small class="details">
                <code>{reason}</code>
                {placeInLine !== null && <span>number {placeInLine} in line</span>}
                {nextCheckAt && <span aria-hidden="true">next check {fromNow(nextCheckAt)}</span>}
                {runId && <a href={href.run(runId)}>Open the run</a>}
                {command && <code>{command}</code>}
              </small>
            </li>
          ),
        )}
      </ol>
    </Card>
  );
}

function Body({
  issue,
  why,
  runs,
  subIssues,
  comments,
  identifiers,
  refresh,
}: Detail & { refresh(): void }): VNode {
  const link = (id: string): VNode => (
    <a key={id} href={href.issue(identifiers.get(id) ?? id)}>
      {identifiers.get(id)}
    </a>
  );
  const facts = {
    Status: (
      <span class="details">
        <Badge word={issue.status} />
        {issue.hold && <Badge word="on_hold" />}
      </span>
    ),
    Priority: issue.priority,
    Assignee: issue.assignee ?? "Nobody",
    Project: issue.project,
    Workspace: issue.executionWorkspaceId,
    Branch: issue.change && <code>{oneLine(describeBranch(issue.change))}</code>,
    Change: issue.change && describeProgress(issue.change, issue.stage),
    Parent: issue.parent && link(issue.parent),
    "Blocked by": issue.blockedBy.length > 0 && (
      <span class="details">{issue.blockedBy.map(link)}</span>
    ),
    "Pull request": issue.pullRequestUrl && <ExternalLink url={issue.pullRequestUrl} />,
    Source: issue.externalUrl && <ExternalLink url={issue.externalUrl} />,
    Created: (
      <>
        <Ago time={issue.createdAt} /> by {oneLine(issue.author.name)}
      </>
    ),
  };
  // For a blocked issue, "Right now" is the notice.
  const notice = why.steps[0]?.reason === "blocked" ? null : issue.notice;
  return (
    <div class="columns">
      <div>
        {notice && (
          <div class="banner bad">
            <Prose text={notice.message} />
          </div>
        )}
        {!isClosed(issue.status) && <Why {...why} />}
        {issue.description && (
          <Card title="Description">
            <Prose text={issue.description} />
          </Card>
        )}
        <Card title="Runs">
          {runs.length === 0 && <Empty>It has had no run.</Empty>}
          <Rows items={runs} first={5}>
            {(run) => <RunRow key={run.id} run={run} name={shortId(run.id)} />}
          </Rows>
        </Card>
        {subIssues.length > 0 && (
          <Card title="Children">
            <Rows items={subIssues}>{(child) => <IssueRow key={child.id} issue={child} />}</Rows>
          </Card>
        )}
        <Comments issue={issue} comments={comments} refresh={refresh} />
      </div>
      <Card title="Details">
        <Facts of={facts} />
      </Card>
    </div>
  );
}
