import type { VNode } from "preact";
import type { AttentionView, StatusView } from "../../model/operations.js";
import { scopeName } from "../../model/phrases.js";
import { describeProgress } from "../change-text.js";
import { useLive } from "../live.js";
import { ActionButton, Card, Empty, LeftOut, Loaded, Page } from "../parts/layout.js";
import { Omitted, Rows } from "../parts/lists.js";
import { Markdown } from "../parts/markdown.js";
import { Prose } from "../parts/prose.js";
import { IssueRow } from "../parts/rows.js";
import { href } from "../route.js";
import { NewIssueLink } from "./issue/new-issue.js";
import { Accounts, Runners, Schedules, Spend } from "./overview-cards.js";
import { Merges, Running, Waiting } from "./overview-runs.js";

const maxCharacters = 300;

/** A status with many runs takes many reads, so it is polled less often. */
function everyMs({ live, waiting, parked, attention }: StatusView): number {
  return [live, waiting, parked, attention].flat().length > 100 ? 6_000 : 2_000;
}

export function OverviewPage(): VNode {
  const live = useLive("overview", (client) => client.getStatus({ include: "titles" }), everyMs);
  const { data, refresh } = live;
  const actions = (
    <>
      {data && !data.paused.includes("installation") && (
        <ActionButton act={(client) => client.pause()} onDone={refresh}>
          Pause all
        </ActionButton>
      )}
      <NewIssueLink />
    </>
  );
  return (
    <Page title="Overview" subtitle={data && totalsOf(data)} actions={actions}>
      <Loaded live={live}>
        {(status) => (
          <>
            <Pauses scopes={status.paused} refresh={refresh} />
            <LeftOut unreadable={status.unreadable} />
            <div class="columns">
              <div>
                <NeedsPerson {...status} />
                <Running {...status} />
                <Waiting {...status} />
                <Merges {...status} />
              </div>
              <div>
                <Accounts {...status} refresh={refresh} />
                <Runners {...status} />
                <Schedules {...status} />
                <Spend {...status} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function totalsOf({
  attention,
  moreAttention,
  live,
  waiting,
  parked,
  truncated,
}: StatusView): string {
  const size = ({ length }: unknown[], isPartial: boolean): string =>
    `${length.toLocaleString("en-US")}${isPartial ? "+" : ""}`;
  return [
    `${size(attention, moreAttention)} for a person`,
    `${size(live, false)} running`,
    `${size([...waiting, ...parked], truncated)} waiting`,
  ].join(" · ");
}

function Pauses({ scopes, refresh }: { readonly scopes: string[]; refresh(): unknown }): VNode {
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

function NeedsPerson({ attention, moreAttention }: StatusView): VNode {
  const [first] = attention;
  const start = first && <a href={href.issue(first.issue.identifier)}>Go through them</a>;
  return (
    <Card title="Needs a person" actions={start}>
      {attention.length === 0 && !moreAttention && <Empty>Nothing needs a person.</Empty>}
      <Rows name="attention" items={attention}>
        {(need) => (
          <IssueRow key={need.issue.id} issue={need.issue} state={need.kind}>
            <Need {...need} />
          </IssueRow>
        )}
      </Rows>
      {moreAttention && (
        <Omitted>
          Older issues are not listed here. See all that are{" "}
          <a href={href.issues({ status: "blocked" })}>blocked</a> or{" "}
          <a href={href.issues({ status: "in_review" })}>in review</a>.
        </Omitted>
      )}
    </Card>
  );
}

/** The first paragraph of the cause. The issue's page has the rest. */
function Need({ kind, text, issue: { change, stage } }: AttentionView): VNode {
  if (kind === "review" && change) return <Prose text={describeProgress(change, stage)} />;
  const [start = ""] = text.trim().split(kind === "question" ? "\n\n" : "\n");
  const shown = start.length > maxCharacters ? `${start.slice(0, maxCharacters)}…` : start;
  return kind === "question" ? <Markdown text={shown} /> : <Prose text={shown} />;
}
