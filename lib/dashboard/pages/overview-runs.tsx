/** The overview's cards of runs. */
import type { VNode } from "preact";
import { limits } from "../../model/limits.js";
import type { StatusView } from "../../model/operations.js";
import { awaited, count, gateName, shortId } from "../../model/phrases.js";
import { mergeAgent, type RunView } from "../../model/run.js";
import { oneLine } from "../../model/sanitise.js";
import { Card, Empty } from "../parts/layout.js";
import { Omitted, PagedRows, Rows } from "../parts/lists.js";
import { RunRow } from "../parts/rows.js";
import { href } from "../route.js";
import { describePod, describeRun, folderName } from "../run-text.js";

const isMerge = ({ kind }: RunView): boolean => kind === "merge";

export function Running({ live, accounts }: StatusView): VNode {
  const agents = accounts.flatMap((account) => account.agents);
  const noteOn = (run: RunView): string => {
    const [preferred] = agents.find(({ id }) => id === run.agent)?.accounts ?? [];
    const hasFailedOver = preferred && run.account && run.account !== preferred;
    const notes = [
      run.stopRequested && describeRun(run),
      hasFailedOver && `On account ${run.account}, in place of ${preferred}`,
      describePod(run),
    ];
    return notes.filter(Boolean).join(" · ");
  };
  const runs = live.filter((run) => !isMerge(run));
  return (
    <Card title="Running">
      {runs.length === 0 && (
        <Empty>
          {live.length > 0
            ? "No agent is running."
            : "Nothing is running. An issue that is assigned to an agent starts a run."}
        </Empty>
      )}
      <Rows name="running" items={runs}>
        {(run) => <RunRow key={run.id} run={run} note={noteOn(run)} />}
      </Rows>
    </Card>
  );
}

export function Waiting({ waiting, parked, live, truncated }: StatusView): VNode {
  const runs = [...waiting, ...parked.toReversed()].filter((run) => !isMerge(run));
  return (
    <Card title="Waiting">
      {runs.length === 0 && <Empty>No agent is waiting.</Empty>}
      <Queues name="waiting" runs={runs} live={live} isPartial={truncated} />
      {truncated && (
        <Omitted>More runs wait than are listed. These are the first of each queue.</Omitted>
      )}
    </Card>
  );
}

export function Merges({ live, waiting, truncated }: StatusView): VNode {
  const queued = waiting.filter(isMerge);
  return (
    <Card title="Merges">
      <Rows name="merging" items={live.filter(isMerge)}>
        {(run) => <RunRow key={run.id} run={run} note={describePod(run)} />}
      </Rows>
      <Queues name="merge queue" runs={queued} live={live} isPartial={truncated} />
      {(queued.length > 0 || live.some(isMerge)) && <h3 class="subheading">Ended</h3>}
      <PagedRows
        name="merged"
        first={3}
        everyMs={4_000}
        empty="No merge has ended yet."
        list={async (client, page) => {
          // The list starts with the merges that have not ended, so it is read past those.
          const limit = page.limit + queued.length + live.length;
          const merges = await client.listRuns({
            ...page,
            agent: mergeAgent,
            limit: Math.min(limit, limits.pageSize),
          });
          return {
            ...merges,
            items: merges.items.filter((run) => run.finishedAt && !run.checkOnly),
          };
        }}
      >
        {(run) => <RunRow key={run.id} run={run} />}
      </PagedRows>
    </Card>
  );
}

interface QueuesProps {
  readonly name: string;
  /** In the order in which they will start. */
  readonly runs: RunView[];
  readonly live: RunView[];
  readonly isPartial: boolean;
}

/** Groups runs by what they wait for. */
function Queues({ name, runs, live, isPartial }: QueuesProps): VNode {
  const queues = new Map<string, RunView[]>();
  for (const run of runs) {
    const key = `${headingOf(run)} ${isInSharedQueue(run) ? run.deferral?.waitingFor : ""}`;
    queues.set(key, [...(queues.get(key) ?? []), run]);
  }
  return (
    <Rows name={name} items={[...queues]} first={5}>
      {([key, members]) => {
        const [first] = members;
        const holder = live.find(({ id }) => id === first?.deferral?.holderRunId);
        return (
          <li key={key} class="queue">
            <div class="line subheading">
              <h3>{first && oneLine(headingOf(first))}</h3>
              <small>
                {holder && first && isInSharedQueue(first) && (
                  <>
                    behind{" "}
                    <a href={href.run(holder.id)}>{holder.issueIdentifier ?? shortId(holder.id)}</a>
                    {" · "}
                  </>
                )}
                {isPartial && "at least "}
                {count(members.length, "run")}
              </small>
            </div>
            <Rows name={key} items={members} first={3}>
              {(run) => (
                <RunRow
                  key={run.id}
                  run={run}
                  hasPlace={isInSharedQueue(run)}
                  note={describePod(run)}
                />
              )}
            </Rows>
          </li>
        );
      }}
    </Rows>
  );
}

/** These waits are each for something of the run's own issue, so the runs are in no one line. */
const ownWaits = new Set([
  "issue_tree_hold_active",
  "issue_dependencies_blocked",
  "issue_busy",
  "merge_awaits_issue",
  "retry_backoff",
  "pod_unavailable",
]);

function isInSharedQueue({ deferral }: RunView): boolean {
  return deferral !== null && !ownWaits.has(deferral.reason);
}

function headingOf(run: RunView): string {
  if (run.status !== "parked") return `For ${awaited(run, folderName)}`;
  return run.failsOver
    ? "Moving to another account"
    : `Parked until ${gateName(run.account ?? "")} reopens`;
}
