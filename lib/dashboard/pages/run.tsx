import type { VNode } from "preact";
import type { Client } from "../../client/client.js";
import { maxRunsSearched, searchRuns, shortIdPattern } from "../../client/short-ids.js";
import { awaited, compact, dollars, fromNow, runTime, shortId } from "../../model/phrases.js";
import { isFinal, type RunView } from "../../model/run.js";
import { oneLine } from "../../model/sanitise.js";
import { labelOf } from "../labels.js";
import { useLive } from "../live.js";
import { ActionButton, Card, Facts, Loaded, Page } from "../parts/layout.js";
import { Omitted } from "../parts/lists.js";
import { Markdown } from "../parts/markdown.js";
import { Prose } from "../parts/prose.js";
import { Badge, clock } from "../parts/words.js";
import { href } from "../route.js";
import { describePod, isGivenUp, stateOf } from "../run-text.js";
import { RunLog } from "./run-log.js";

/** `id` may be short, as the pages and the command line show it. */
async function loadRun(client: Client, id: string): Promise<RunView> {
  if (!shortIdPattern.test(id)) return client.getRun(id);
  const found = await searchRuns(client, id);
  if (typeof found !== "string") return found;
  const among = found === "too_many" ? ` among the newest ${maxRunsSearched}` : "";
  throw new Error(`No run${among} has the short id ${id}.`);
}

function isOver(run: RunView): boolean {
  return isFinal(run.status) && !run.awaitsRecovery;
}

export function RunPage({ id }: { readonly id: string }): VNode {
  const live = useLive<RunView>(
    id,
    (client, last) => loadRun(client, last?.id ?? id),
    (run) => (isOver(run) ? undefined : 1_000),
  );
  const run = live.data;
  const cancel = run && !isOver(run) && !run.stopRequested && (
    <ActionButton
      confirm="Cancel this run? Its files stay as they are."
      act={(client) => client.cancelRun(run.id)}
      onDone={live.refresh}
    >
      Cancel run
    </ActionButton>
  );
  return (
    <Page
      title={`${run?.kind === "merge" ? "Merge" : "Run"} ${shortId(id)}${run?.issueIdentifier ? ` on ${run.issueIdentifier}` : ""}`}
      subtitle={run && <Badge word={stateOf(run)} />}
      actions={cancel}
    >
      <Loaded live={live}>
        {(run) => (
          <div class="columns">
            <div>
              <Situation run={run} />
              <RunLog run={run} />
            </div>
            <div>
              <Details run={run} />
              <Events run={run} />
            </div>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function runLink(id: string | null): VNode | null {
  return id === null ? null : <a href={href.run(id)}>{shortId(id)}</a>;
}

function Situation({ run }: { readonly run: RunView }): VNode | null {
  const { deferral, error, status } = run;
  if (deferral) {
    const behind = deferral.holderRunId && <>, behind run {runLink(deferral.holderRunId)}</>;
    return (
      <p class="banner warn">
        <span>
          Waits for {oneLine(awaited(run))}
          {behind}. Next check {fromNow(deferral.nextCheckAt)}.
        </span>
      </p>
    );
  }
  if (isGivenUp(run)) {
    const text = `It was parked, and will not be carried on. It had stopped with: ${error?.message}`;
    return (
      <div class="banner plain">
        <Prose text={text} />
      </div>
    );
  }
  if (error) {
    const tone = status === "cancelled" ? "plain" : status === "parked" ? "warn" : "bad";
    return (
      <div class={`banner ${tone}`}>
        <Prose text={error.message} />
      </div>
    );
  }
  if (run.stopRequested && !isFinal(status))
    return <p class="banner warn">Stopping. It keeps its locks until its processes are gone.</p>;
  if (run.stale) return <p class="banner warn">It has gone silent, and still holds its folder.</p>;
  return run.summary ? (
    <div class="banner good">
      <Markdown text={run.summary} />
    </div>
  ) : null;
}

function Details({ run }: { readonly run: RunView }): VNode {
  const hasAgent = run.kind !== "merge";
  const facts = {
    Issue: run.issueIdentifier && (
      <a href={href.issue(run.issueIdentifier)}>{run.issueIdentifier}</a>
    ),
    Agent: hasAgent && run.agent,
    "Woken by":
      hasAgent &&
      labelOf(run.wakeReason) + (run.wakeCount > 1 ? `, and ${run.wakeCount - 1} more` : ""),
    Time: runTime(run),
    Cost:
      hasAgent &&
      run.startedAt &&
      run.finishedAt &&
      `${dollars(run.usage.costUsd)} · ${compact(run.usage.tokens)} tokens`,
    Environment: run.environment,
    Account: hasAgent && run.account,
    Model: run.model,
    Pod: run.pod && oneLine(describePod(run) ?? ""),
    Target: run.mergeTarget && <code>{oneLine(run.mergeTarget)}</code>,
    Folder: run.cwd && <code>{oneLine(run.cwd)}</code>,
    "Retry of": runLink(run.retryOfRunId),
    "Carried on by": runLink(run.nextRunId),
  };
  return (
    <Card title="Details">
      <Facts of={facts} />
    </Card>
  );
}

function Events({ run }: { readonly run: RunView }): VNode {
  return (
    <Card title="Events">
      {run.events[0]?.status !== "queued" && <Omitted>Earlier events are not kept.</Omitted>}
      <ol class="events">
        {run.events.map(({ at, status, reason }) => (
          <li key={`${at}${status}${reason}`}>
            <time dateTime={at} title={new Date(at).toLocaleString()}>
              {clock(at)}
            </time>
            <Badge word={reason === "cancelled_by_operator" ? "cancelled" : status} />
            <small>{reason && labelOf(reason)}</small>
          </li>
        ))}
      </ol>
    </Card>
  );
}
