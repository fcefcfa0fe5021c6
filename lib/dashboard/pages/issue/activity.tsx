import type { VNode } from "preact";
import type { IssueView } from "../../../model/issue.js";
import { shortId } from "../../../model/phrases.js";
import { oneLine } from "../../../model/sanitise.js";
import { describeBranch, describeProgress } from "../../change-text.js";
import { Card, Facts } from "../../parts/layout.js";
import { PagedRows } from "../../parts/lists.js";
import { Markdown } from "../../parts/markdown.js";
import { IssueRow, RunRow } from "../../parts/rows.js";
import { Ago, ExternalLink } from "../../parts/words.js";
import { href } from "../../route.js";
import { CommentForm } from "./comment-form.js";
import { Comments } from "./comments.js";
import type { Detail, IssueProps } from "./detail.js";
import type { Round } from "./next.js";

export function Activity({ round, ...props }: IssueProps & { readonly round: Round }): VNode {
  const { issue } = props;
  const { id, identifier, question, assignee, unsettledChildren } = issue;
  return (
    <div class="columns">
      <div>
        {question !== null && (
          <Card title={`${assignee ?? "Its agent"} asks`}>
            <Markdown text={question} />
            <CommentForm
              {...props}
              label="Your answer"
              verb="Answer"
              onSent={(effect) => round.goOn(effect, `Answered ${identifier}.`)}
            />
          </Card>
        )}
        {issue.description && (
          <Card title="Description">
            <Markdown text={issue.description} />
          </Card>
        )}
        <Comments {...props}>
          {question === null && <CommentForm {...props} label="Add a comment" verb="Comment" />}
        </Comments>
        <Card title="Runs">
          <PagedRows
            name="runs"
            first={5}
            list={(client, page) => client.listRuns({ issue: id, ...page })}
            empty="It has had no run."
          >
            {(run) => <RunRow key={run.id} run={run} name={shortId(run.id)} />}
          </PagedRows>
        </Card>
        <PagedRows
          name="children"
          list={(client, page) => client.listIssues({ parent: id, ...page })}
          frame={(rows) => (
            <Card
              title="Children"
              actions={unsettledChildren > 0 && <small>{unsettledChildren} unsettled</small>}
            >
              {rows}
            </Card>
          )}
        >
          {(child) => <IssueRow key={child.id} issue={child} />}
        </PagedRows>
      </div>
      <Details {...props} />
    </div>
  );
}

function Details({ issue, identifiers }: Detail): VNode {
  const link = (id: string): VNode => (
    <a key={id} href={href.issue(identifiers.get(id) ?? id)}>
      {identifiers.get(id)}
    </a>
  );
  const facts = {
    Priority: issue.priority,
    Model: issue.model,
    Workspace: describeWorkspace(issue),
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
  return (
    <Card title="Details">
      <Facts of={facts} />
    </Card>
  );
}

function describeWorkspace({ executionWorkspaceId, identifier }: IssueView): string | undefined {
  const [type, name, owner] = executionWorkspaceId?.split(":") ?? [];
  if (owner) return owner === identifier ? "Its own worktree" : `The worktree of ${owner}`;
  return name && `The ${type === "project" ? "shared " : ""}folder of ${name}`;
}
