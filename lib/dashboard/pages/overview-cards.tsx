/** The overview's cards about the installation itself. */
import type { VNode } from "preact";
import type { SpendView, StatusView } from "../../model/operations.js";
import {
  compact,
  count,
  dollars,
  fromNow,
  gateCause,
  runnersState,
  scopeName,
  shortagesOf,
} from "../../model/phrases.js";
import { ActionButton, Card, Empty, Rows } from "../parts/layout.js";
import { Badge, Prose } from "../parts/words.js";
import { href } from "../route.js";

export function Gates({ accounts, refresh }: StatusView & { refresh(): void }): VNode {
  const closedFirst = accounts.toSorted(
    (a, b) => Number(a.state === "open") - Number(b.state === "open"),
  );
  return (
    <Card title="Quota gates">
      {accounts.length === 0 && <Empty>The config has no agents yet.</Empty>}
      <Rows items={closedFirst}>
        {({ id, state, reason, message, reopensAt, probeRunId }) => (
          <li key={id} class="entry">
            <div class="line">
              <strong>{id}</strong>
              <Badge word={state} />
            </div>
            {state === "closed" && (
              <Prose text={`Closed (${gateCause(reason)}): ${message ?? ""}`} />
            )}
            {state === "probing" && (
              <small>
                {probeRunId ? <a href={href.run(probeRunId)}>One run</a> : "The next run"} goes
                first, as a probe.
              </small>
            )}
            {reopensAt && (
              <div class="line">
                <small>Reopens {fromNow(reopensAt)}</small>
                <ActionButton act={(client) => client.reopenAccount(id)} onDone={refresh}>
                  Reopen now
                </ActionButton>
              </div>
            )}
          </li>
        )}
      </Rows>
    </Card>
  );
}

export function Runners({ environments, live }: StatusView): VNode {
  return (
    <Card title="Runners">
      <Rows items={environments}>
        {({ id, kind, maxConcurrentRuns, runners }) => {
          const used = live.filter((run) => run.environment === id).length;
          const hosts = [...new Set(runners.map((runner) => runner.host))].join(", ");
          return (
            <li key={id} class="entry">
              <div class="line">
                <strong>{id}</strong>
                <Badge word={runnersState(runners)} />
              </div>
              {runners.length > 0 ? (
                <small>
                  {used} of {count(maxConcurrentRuns, "slot")} · {kind} on {hosts}
                </small>
              ) : (
                <Prose text={`Start one with \`wakelock runner --environment ${id}\`.`} />
              )}
              {shortagesOf(runners).map((text) => (
                <Prose key={text} text={text} />
              ))}
            </li>
          );
        }}
      </Rows>
    </Card>
  );
}

function Budgets({ budget, costUsd, tokens, runs }: SpendView): VNode {
  const meters = [
    [costUsd, budget?.monthlyUsd, dollars],
    [tokens, budget?.monthlyTokens, (amount: number) => `${compact(amount)} tokens`],
    [runs, budget?.monthlyRuns, (amount: number) => count(amount, "run")],
  ] as const;
  return (
    <>
      {meters.map(([used, limit, show]) =>
        limit === undefined ? null : (
          <label key={show(limit)} class="line budget">
            <progress value={limit === 0 ? 1 : used / limit} />
            <small>of {show(limit)}</small>
          </label>
        ),
      )}
    </>
  );
}

export function Spend({ spend, month }: StatusView): VNode {
  const shown = spend.filter(
    ({ scope, runs, budget }) => scope === "installation" || runs > 0 || budget,
  );
  const tones = new Map([
    ["warning", "warn"],
    ["blocked", "bad"],
  ]);
  return (
    <Card title="Spend" actions={<small>{month}, UTC</small>}>
      <Rows items={shown}>
        {(each) => (
          <li key={each.scope} class={`entry ${tones.get(each.state) ?? "busy"}`}>
            <div class="line">
              <strong>{each.scope === "installation" ? "Total" : scopeName(each.scope)}</strong>
              <span>{dollars(each.costUsd)}</span>
            </div>
            <small>
              {count(each.runs, "run")} · {compact(each.tokens)} tokens
              {each.state === "blocked" && " · budget used up"}
            </small>
            <Budgets {...each} />
          </li>
        )}
      </Rows>
    </Card>
  );
}
