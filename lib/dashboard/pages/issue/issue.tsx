import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { type IssueView, isClosed } from "../../../model/issue.js";
import { oneLine } from "../../../model/sanitise.js";
import { useDraft } from "../../drafts.js";
import { IssueDraft, namesIn } from "../../issue-draft.js";
import { useLive } from "../../live.js";
import { ActionButton, Loaded, Page } from "../../parts/layout.js";
import { Badge } from "../../parts/words.js";
import { href, type IssueTab } from "../../route.js";
import { useUser } from "../../user.js";
import { Activity } from "./activity.js";
import { ChangeTab } from "./change.js";
import { type Detail, type IssueProps, loadDetail } from "./detail.js";
import { EditIssue } from "./edit-issue.js";
import { type Round, useRound } from "./next.js";
import { Situation } from "./situation.js";

interface Props {
  readonly reference: string;
  readonly tab: string | null;
}

export function IssuePage({ reference, tab }: Props): VNode {
  const live = useLive<Detail>(reference, (client, last) => loadDetail(client, reference, last));
  const issue = live.data?.issue;
  const round = useRound(issue);
  const { canOperate } = useUser();
  const [wantsForm, setWantsForm] = useState(false);
  const { edits } = useDraft(`issue.${issue?.id}`, IssueDraft).value;
  const isEditing = canOperate && (wantsForm || namesIn(edits).length > 0);
  // The tab is chosen once, so that a poll does not take the reader elsewhere.
  const firstTab = useRef<IssueTab>(undefined);
  if (issue)
    firstTab.current ??=
      issue.status === "in_review" && issue.change?.ahead ? "change" : "activity";
  const isOnChange = issue?.change && (tab ?? firstTab.current) === "change";
  // Once seen, the change stays mounted. Otherwise it could come back as another commit, unnoticed.
  const hasSeenChange = useRef(false);
  if (isOnChange) hasSeenChange.current = true;

  const { refresh } = live;
  const actions = issue && canOperate && !isEditing && (
    <Actions {...{ issue, refresh, round }} onEdit={() => setWantsForm(true)} />
  );
  const body = (props: IssueProps): VNode => (
    <>
      {isEditing && <EditIssue {...props} onClose={() => setWantsForm(false)} />}
      {!isEditing && <Situation {...props} />}
      {!isEditing && props.issue.change && (
        <Tabs issue={props.issue} current={isOnChange ? "change" : "activity"} />
      )}
      {!isEditing && !isOnChange && <Activity {...props} round={round} />}
      {hasSeenChange.current && (
        <div hidden={isEditing || !isOnChange}>
          <ChangeTab {...props} round={round} />
        </div>
      )}
    </>
  );
  return (
    <>
      <div class="round-space">{round.bar}</div>
      <Page
        title={issue ? `${issue.identifier} ${oneLine(issue.title)}` : reference}
        subtitle={issue && <Summary issue={issue} />}
        actions={actions}
      >
        <Loaded live={live}>{(detail) => body({ ...detail, refresh })}</Loaded>
      </Page>
    </>
  );
}

function Summary({ issue }: { readonly issue: IssueView }): VNode {
  const { status, stage, hold, priority, assignee, project } = issue;
  return (
    <>
      <Badge word={status} />
      {stage === "merge" && <Badge word="in_merge_queue" />}
      {hold && <Badge word="on_hold" />}
      {priority !== "medium" && <Badge word={priority} />}
      <span>
        {assignee ? `Assigned to ${assignee}` : "Unassigned"}
        {project && `, in ${project}`}
      </span>
    </>
  );
}

function Tabs({
  issue,
  current,
}: {
  readonly issue: IssueView;
  readonly current: IssueTab;
}): VNode {
  const link = (tab: IssueTab, label: string): VNode => (
    <a href={href.issue(issue.identifier, tab)} aria-current={tab === current ? "true" : undefined}>
      {label}
    </a>
  );
  return (
    <nav class="tabs" aria-label="Parts of the issue">
      {link("activity", "Activity")}
      {link("change", "Change")}
    </nav>
  );
}

interface ActionsProps extends Pick<IssueProps, "issue" | "refresh"> {
  readonly round: Round;
  onEdit(): void;
}

function Actions({ issue, refresh, round, onEdit }: ActionsProps): VNode {
  const { id, identifier, status, hold } = issue;
  const isIdle = issue.liveRunId === null && issue.pendingRunIds.length === 0;
  return (
    <>
      {status === "in_review" && (
        <ActionButton
          look={issue.change?.unmerged ? "plain" : "primary"}
          confirm={
            issue.change?.unmerged && !issue.pullRequestUrl
              ? `Mark ${identifier} done without merging its commits?`
              : undefined
          }
          act={(client) => client.updateIssue(id, { status: "done" })}
          done={`${identifier} is done.`}
          onDone={round.leave}
        >
          Mark done
        </ActionButton>
      )}
      {isIdle && (issue.assignee || issue.notice) && !isClosed(status) && (
        <ActionButton
          act={(client, idempotencyKey) => client.retryIssue(id, { idempotencyKey })}
          onDone={refresh}
        >
          Run again
        </ActionButton>
      )}
      {(hold || !isClosed(status)) && (
        <ActionButton
          act={(client) => (hold ? client.releaseIssue(id) : client.holdIssue(id))}
          onDone={refresh}
        >
          {hold ? "Release" : "Hold"}
        </ActionButton>
      )}
      <a class="button" href={href.newIssue(identifier)}>
        Add child
      </a>
      <button type="button" onClick={onEdit}>
        Edit
      </button>
    </>
  );
}
