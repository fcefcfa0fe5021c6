/** The overview's cards about the installation itself. */
import type { VNode } from "preact";
import type { AccountView, GateView, SpendView, StatusView } from "../../model/operations.js";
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
import { cliModel } from "../../model/run.js";
import { oneLine } from "../../model/sanitise.js";
import { labelOf } from "../labels.js";
import { ActionButton, Card, Empty } from "../parts/layout.js";
import { Rows } from "../parts/lists.js";
import { Prose } from "../parts/prose.js";
import { Badge, dayAndClock } from "../parts/words.js";
import { href } from "../route.js";

function stateOf({ state, spend }: AccountView): string {
  return state === "open" && spend?.state === "blocked" ? "budget.blocked" : state;
}

export function Accounts({ accounts, refresh }: StatusView & { refresh(): unknown }): VNode {
  const isTroubled = (account: AccountView): boolean =>
    stateOf(account) !== "open" || account.models.some(({ state }) => state !== "open");
  const troubledFirst = accounts.toSorted((a, b) => Number(isTroubled(b)) - Number(isTroubled(a)));
  return (
    <Card title="Accounts">
      {accounts.length === 0 && <Empty>The config has no agents yet.</Empty>}
      <Rows name="accounts" items={troubledFirst}>
        {(account) => (
          <li key={account.id} class="entry">
            <div class="line">
              <strong>{account.id}</strong>
              <Badge word={stateOf(account)} />
            </div>
            <Gate {...account} />
            {account.models.map((gate) => (
              <Gate key={gate.model} {...gate} />
            ))}
            <small>{describeUse(account, accounts).join(" · ")}</small>
            {[account, ...account.models].some(({ state }) => state === "closed") && (
              <div class="actions">
                <ActionButton act={(client) => client.reopenAccount(account.id)} onDone={refresh}>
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

/** Who uses the account and, while it is not available, where their runs go instead. */
function describeUse(account: AccountView, all: AccountView[]): string[] {
  const isOpen = (name: string): boolean =>
    all.some((each) => each.id === name && stateOf(each) === "open");
  const uses = account.agents.map(({ id, accounts }) => {
    const earlier = accounts[accounts.indexOf(account.id) - 1];
    if (stateOf(account) === "open") return `${id} uses it${earlier ? ` after ${earlier}` : ""}`;
    const instead = accounts.find(isOpen);
    return instead ? `${id} has failed over to ${instead}` : `${id} has no other account to use`;
  });
  return uses.length > 0 ? uses : ["No agent uses it"];
}

function Gate(gate: GateView & { readonly model?: string }): VNode | null {
  const { state, reason, message, reopensAt, probeRunId, model } = gate;
  if (state === "open") return null;
  const name = model === cliModel ? "Its default model" : model ? `Model ${oneLine(model)}` : "It";
  if (state === "probing") {
    return (
      <span>
        {name} is tried by{" "}
        {probeRunId ? <a href={href.run(probeRunId)}>one run</a> : "the next run"} first.
      </span>
    );
  }
  return (
    <>
      <span>
        {name} is closed ({labelOf(gateCause(reason) ?? "refused")})
        {reopensAt && (
          <>
            {" "}
            until <time dateTime={reopensAt}>{dayAndClock(reopensAt)}</time>, {fromNow(reopensAt)}
          </>
        )}
        .
      </span>
      {message && (
        <div class="faint">
          <Prose text={message} />
        </div>
      )}
    </>
  );
}

export function Schedules({ schedules }: StatusView): VNode | null {
  if (schedules.length === 0) return null;
  return (
    <Card title="Schedules">
      <Rows name="schedules" items={schedules} first={4}>
        {({ id, nextAt, lastIssueIdentifier: last, willSkip, skipped }) => (
          <li key={id} class="entry">
            <div class="line">
              <strong>{id}</strong>
              {nextAt ? <time dateTime={nextAt}>next {dayAndClock(nextAt)}</time> : "Never again"}
            </div>
            {last && (
              <small>
                Last made <a href={href.issue(last)}>{last}</a>.
                {willSkip && " It is skipped while that is unfinished"}
                {willSkip && (skipped > 0 ? ` (${count(skipped, "time")} so far).` : ".")}
              </small>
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
      <Rows name="runners" items={environments}>
        {({ id, kind, maxConcurrentRuns, runners }) => {
          const runs = live.filter((run) => run.environment === id && !run.takeover);
          const pods = runs.filter(({ pod }) => pod?.name);
          const starting = pods.filter(({ status }) => status === "claimed").length;
          const hosts = [...new Set(runners.map((runner) => runner.host))].join(", ");
          return (
            <li key={id} class="entry">
              <div class="line">
                <strong>{id}</strong>
                <Badge word={runnersState(runners)} />
              </div>
              {runners.length > 0 ? (
                <small>
                  {runs.length} of {count(maxConcurrentRuns, "slot")} · {kind} on {oneLine(hosts)}
                  {pods.length > 0 && ` · ${count(pods.length, "pod")}`}
                  {starting > 0 && `, ${starting} starting`}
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

export function Budgets({ budget, costUsd, tokens, runs }: SpendView): VNode {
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

/** The total comes first, then the scopes with a budget, each by its cost. */
function budgetsFirst(a: SpendView, b: SpendView): number {
  const rank = ({ scope, budget }: SpendView): number =>
    scope === "installation" ? 0 : budget ? 1 : 2;
  return rank(a) - rank(b) || b.costUsd - a.costUsd;
}

export function Spend({ spend, month }: StatusView): VNode {
  const shown = spend.filter(
    ({ scope, runs, budget }) => scope === "installation" || runs > 0 || budget,
  );
  const monthName = new Date(month).toLocaleDateString([], { month: "long", timeZone: "UTC" });
  const tones = new Map([
    ["warning", "warn"],
    ["blocked", "bad"],
  ]);
  return (
    <Card title="Spend" actions={<small>{monthName}, UTC</small>}>
      <Rows name="spend" items={shown.sort(budgetsFirst)} first={4}>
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
