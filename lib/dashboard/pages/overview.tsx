import type { VNode } from "preact";
import type { Client, ListPage } from "../../client/client.js";
import type { IssueSummary } from "../../model/issue.js";
import type { StatusView } from "../../model/operations.js";
import { scopeName } from "../../model/phrases.js";
import { useLive } from "../live.js";
import { ActionButton, Card, Empty, LeftOut, Loaded, Page, Rows } from "../parts/layout.js";
import { IssueRow, RunRow } from "../parts/rows.js";
import { spaced } from "../parts/words.js";
import { href } from "../route.js";
import { useUser } from "../user.js";
import { Gates, Runners, Spend } from "./overview-cards.js";

interface Overview {
  readonly status: StatusView;
  readonly blocked: ListPage<IssueSummary>;
  readonly inReview: ListPage<IssueSummary>;
  readonly inProgress: ListPage<IssueSummary>;
}

async function load(client: Client): Promise<Overview> {
  const [status, blocked, inReview, inProgress] = await Promise.all([
    client.getStatus(),
    client.listIssues({ status: "blocked", limit: 50 }),
    client.listIssues({ status: "in_review", limit: 50 }),
    client.listIssues({ status: "in_progress", limit: 50 }),
  ]);
  return { status, blocked, inReview, inProgress };
}

export function OverviewPage(): VNode {
  const live = useLive("overview", load);
  const { canOperate } = useUser();
  const canPause = live.data && !live.data.status.paused.includes("installation");
  const actions = (
    <>
      {canPause && (
        <ActionButton act={(client) => client.pause()} onDone={live.refresh}>
          Pause all
        </ActionButton>
      )}
      {canOperate && (
        <a class="button primary" href={href.newIssue}>
          New issue
        </a>
      )}
    </>
  );
  return (
    <Page title="Overview" actions={actions}>
      <Loaded live={live}>
        {(data) => (
          <>
            <Pauses scopes={data.status.paused} refresh={live.refresh} />
            <LeftOut
              unreadable={[data.status, data.blocked, data.inReview].flatMap(
                (each) => each.unreadable ?? [],
              )}
            />
            <Totals {...data} />
            <div class="columns">
              <div>
                <NeedsPerson {...data} />
                <Running {...data} />
                <Waiting {...data} />
              </div>
              <div>
                <Gates {...data.status} refresh={live.refresh} />
                <Runners {...data.status} />
                <Spend {...data.status} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Pauses({ scopes, refresh }: { readonly scopes: string[]; refresh(): void }): VNode {
  const requestFor = (scope: string): Record<string, string> =>
    Object.fromEntries(scope.includes(":") ? [scope.split(":")] : []);
  return (
    <>
      {scopes.map((scope) => (
        <div key={scope} class="banner warn">
          <span>Nothing new starts for {scopeName(scope)}, which is paused.</span>
          <ActionButton act={(client) => client.resume(requestFor(scope))} onDone={refresh}>
            Resume
          </ActionButton>
        </div>
      ))}
    </>
  );
}

function Totals({ status, blocked, inReview }: Overview): VNode {
  const size = ({ items, nextCursor }: ListPage<IssueSummary>): string =>
    `${items.length}${nextCursor ? "+" : ""}`;
  const totals = [
    ["running", "busy", `${status.live.length}`, "#/timeline"],
    [
      "waiting",
      "warn",
      `${status.waiting.length + status.parked.length}${status.truncated ? "+" : ""}`,
      "#/timeline",
    ],
    ["blocked", "bad", size(blocked), href.issues({ status: "blocked" })],
    ["in review", "review", size(inReview), href.issues({ status: "in_review" })],
  ];
  return (
    <div class="totals">
      {totals.map(([name, tone, amount, link]) => (
        <a key={name} class={`card ${amount === "0" ? "plain" : tone}`} href={link}>
          <strong>{amount}</strong> {name}
        </a>
      ))}
    </div>
  );
}

function Running({ status: { live }, inProgress }: Overview): VNode {
  const titles = new Map(inProgress.items.map((issue) => [issue.liveRunId, issue.title]));
  return (
    <Card title="Running">
      {live.length === 0 && (
        <Empty>Nothing is running. An issue that is assigned to an agent starts a run.</Empty>
      )}
      <Rows items={live}>
        {(run) => <RunRow key={run.id} run={run} title={titles.get(run.id)} />}
      </Rows>
    </Card>
  );
}

function Waiting({ status }: Overview): VNode {
  const waiting = [...status.waiting, ...status.parked];
  const counts = new Map<string, number>();
  for (const run of waiting) {
    const reason = run.deferral?.reason ?? run.status;
    counts.set(reason, (counts.get(reason) ?? 0) + 1);
  }
  const reasons = [...counts].map(([reason, count]) => `${count} ${spaced(reason)}`).join(" · ");
  return (
    <Card title="Waiting" actions={<small>{reasons}</small>}>
      {waiting.length === 0 && <Empty>Nothing is waiting.</Empty>}
      <Rows items={waiting}>{(run) => <RunRow key={run.id} run={run} />}</Rows>
    </Card>
  );
}

function NeedsPerson({ status: { attention, moreAttention } }: Overview): VNode {
  return (
    <Card
      title="Needs a person"
      actions={moreAttention && <small>There are more than these.</small>}
    >
      {attention.length === 0 && <Empty>Nothing needs a person.</Empty>}
      <Rows items={attention}>
        {(need) => <IssueRow key={need.issue.id} issue={need.issue} need={need} />}
      </Rows>
    </Card>
  );
}
