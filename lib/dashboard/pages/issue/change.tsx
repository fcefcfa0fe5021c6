import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { isClosed } from "../../../model/issue.js";
import { shortId } from "../../../model/phrases.js";
import { useLive } from "../../live.js";
import { Card, Empty, Loaded } from "../../parts/layout.js";
import { Markdown } from "../../parts/markdown.js";
import { useUser } from "../../user.js";
import { ChangeFacts, Commits, Verification, Warnings } from "./change-cards.js";
import { Comment } from "./comments.js";
import { Decision } from "./decision.js";
import type { IssueProps } from "./detail.js";
import { Files } from "./files.js";
import type { Round } from "./next.js";
import { isSuperseded, loadShownChange, type ShownChange } from "./shown-change.js";

/** The tab on which a change is reviewed. It shows a newer commit only when the reader asks. */
export function ChangeTab({ round, ...props }: IssueProps & { readonly round: Round }): VNode {
  const { issue, comments, refresh } = props;
  const { canOperate } = useUser();
  const [visit, setVisit] = useState(0);
  const live = useLive<ShownChange>(String(visit), (client, shown) =>
    loadShownChange(client, issue, shown),
  );
  const summary = comments.findLast(
    ({ kind, author }) => kind === "summary" && author.name === issue.assignee,
  );
  const verdicts = comments.filter(({ review }) => review);

  return (
    <Loaded live={live}>
      {({ change, ...diff }) => (
        <>
          <Warnings change={change} />
          <div class="columns change">
            <div>
              <Card title="Summary">
                {summary ? <Markdown text={summary.body} /> : <Empty>Its agent wrote none.</Empty>}
                {issue.description && (
                  <details>
                    <summary>What was asked</summary>
                    <Markdown text={issue.description} />
                  </details>
                )}
              </Card>
              <Verification change={change} />
              {verdicts.length > 0 && (
                <Card title="Verdicts">
                  <ul class="rows">
                    {verdicts.map((verdict) => (
                      <Comment key={verdict.id} comment={verdict} head={change.head} />
                    ))}
                  </ul>
                </Card>
              )}
            </div>
            <div>
              <ChangeFacts change={change} issue={issue} />
              <Commits change={change} />
            </div>
          </div>
          <Files
            issueId={issue.id}
            change={change}
            files={diff.files}
            missing={diff.missing}
            takesNotes={canOperate && !isClosed(issue.status)}
          />
          <div class="dock">
            {isSuperseded(change, issue) && (
              <div class="banner warn" role="status">
                <span>
                  The branch has moved on from {shortId(change.head)}, which is what you see here.
                </span>
                <button type="button" onClick={() => setVisit(visit + 1)}>
                  Show the latest
                </button>
              </div>
            )}
            {canOperate && <Decision {...{ issue, change, round, refresh }} />}
          </div>
        </>
      )}
    </Loaded>
  );
}
