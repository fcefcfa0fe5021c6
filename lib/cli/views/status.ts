import type { ListPage } from "../../client/client.js";
import type { IssueSummary } from "../../model/issue.js";
import type { AttentionView, ScheduleView, SpendView, StatusView } from "../../model/operations.js";
import {
  age,
  awaited,
  clockTime,
  count,
  fromNow,
  runnersState,
  runTime,
  scopeName,
  shortagesOf,
  shortId,
} from "../../model/phrases.js";
import type { RunView } from "../../model/run.js";
import { oneLine } from "../../model/sanitise.js";
import { type Column, table, wrap } from "../layout.js";
import { bold, dim, joined, magenta, red, suggest, type Text, yellow } from "../text.js";
import { gateColumns, limitsOf } from "./account.js";
import { runWarning, workerOf } from "./run.js";
import { spendColumns } from "./spend.js";
import { coloured, hostsOf, withTilde } from "./words.js";

const indent = "  ";

/** How much of each section is shown without `--all`, so that a busy day fits a screen. */
const defaultRows = { live: 10, lines: 5, perQueue: 3, parked: 5, attention: 10, blocked: 5 };

export function describeStatus(
  status: StatusView,
  blocked: ListPage<IssueSummary>,
  all: boolean,
): Text {
  const shown = <T>(rows: readonly T[], most: number): T[] => rows.slice(0, all ? undefined : most);
  const isIdle = status.live.length + status.waiting.length + status.parked.length === 0;
  const takeovers = status.live.filter(({ takeover }) => takeover);
  const working = status.live.filter(({ takeover }) => !takeover);
  const gates = status.accounts.flatMap(limitsOf);
  const listed = new Set(status.attention.map(({ issue }) => issue.id));
  const others = blocked.items.filter(({ id }) => !listed.has(id));
  const hasMore = blocked.nextCursor !== null || (!all && others.length > defaultRows.blocked);
  return joined(
    [
      status.paused.length > 0 && pauses(status.paused),
      section("Runners", runners(status), ...shortages(status)),
      isIdle && dim("Nothing is running or waiting."),
      working.length > 0 && live({ ...status, live: working }, shown(working, defaultRows.live)),
      takeovers.length > 0 && held(status, takeovers),
      status.waiting.length > 0 && waiting(status, shown),
      status.parked.length > 0 && parked(status, shown(status.parked, defaultRows.parked)),
      status.truncated && dim("There are more runs than these: `wakelock run list` has them all."),
      listed.size > 0 && needsPerson(status, shown(status.attention, defaultRows.attention), all),
      others.length > 0 && otherBlocked(shown(others, defaultRows.blocked), hasMore),
      gates.length > 0 && section("Gates", table(gates, gateColumns, { indent })),
      status.schedules.length > 0 && schedules(status),
      spend(status),
    ],
    "\n\n",
  );
}

function section(title: string, ...parts: Text[]): Text {
  return joined([bold(title), ...parts], "\n");
}

function more(leftOut: number, what = "more"): Text {
  return leftOut > 0 && dim(`${indent}… and ${leftOut} ${what}`);
}

export function pauses(scopes: readonly string[]): Text {
  const lines = scopes.map((scope) => {
    const flag = scope === "installation" ? "" : ` --${scopeName(scope)}`;
    return [
      yellow(`Paused: ${scopeName(scope)}.`),
      " To lift it: ",
      suggest(`wakelock resume${flag}`),
    ];
  });
  return joined(lines, "\n");
}

function runners({ environments, live }: StatusView): Text {
  return table(
    environments,
    [
      { cell: ({ id, kind }) => [id, id !== kind && dim(` (${kind})`)] },
      { cell: ({ runners }) => coloured(runnersState(runners)) },
      {
        cell: ({ id, maxConcurrentRuns, runners }) => {
          const used = live.filter(
            ({ environment, takeover }) => environment === id && !takeover,
          ).length;
          return runners.length + used > 0 && `${used} of ${count(maxConcurrentRuns, "slot")}`;
        },
      },
      {
        cell: ({ id, runners }) =>
          runners.length === 0
            ? suggest(`wakelock runner --environment ${id}`)
            : dim(hostsOf(runners)),
        shrinkTo: 45,
      },
    ],
    { indent },
  );
}

function shortages({ environments }: StatusView): Text[] {
  const sentences = shortagesOf(environments.flatMap(({ runners }) => runners));
  return sentences.map((sentence) => wrap(yellow(sentence), indent));
}

const whoColumns: readonly Column<RunView>[] = [
  { cell: (run) => bold(run.issueIdentifier ?? "no issue") },
  { cell: workerOf, shrinkTo: 10 },
  { cell: (run) => dim(shortId(run.id)) },
];

function live(status: StatusView, runs: readonly RunView[]): Text {
  const agents = status.accounts.flatMap(({ agents }) => agents);
  const hasChoice = (agent: string): boolean =>
    agents.some(({ id, accounts }) => id === agent && accounts.length > 1);
  const columns: Column<RunView>[] = [
    ...whoColumns,
    { cell: ({ agent, account }) => hasChoice(agent) && `on ${account}`, shrinkTo: 10 },
    { cell: (run) => runTime(run, Date.parse(status.now)) ?? "starting", alignRight: true },
    { cell: runWarning },
    { cell: (run) => run.cwd && dim(withTilde(run.cwd)), shrinkTo: 16, keepsEnd: true },
  ];
  const rest = more(status.live.length - runs.length);
  return section(`Running (${status.live.length})`, table(runs, columns, { indent }), rest);
}

function held(status: StatusView, runs: readonly RunView[]): Text {
  const columns: Column<RunView>[] = [
    { cell: (run) => bold(run.issueIdentifier) },
    { cell: ({ takeover }) => `${takeover?.person} on ${takeover?.host}`, shrinkTo: 16 },
    { cell: (run) => dim(shortId(run.id)) },
    { cell: (run) => runTime(run, Date.parse(status.now)) ?? "starting", alignRight: true },
    { cell: runWarning },
  ];
  return section(`Held by a person (${runs.length})`, table(runs, columns, { indent }));
}

function waiting(status: StatusView, shown: <T>(rows: readonly T[], most: number) => T[]): Text {
  const byCause = new Map<string, RunView[]>();
  for (const run of status.waiting) {
    const cause = awaited(run, withTilde);
    byCause.set(cause, [...(byCause.get(cause) ?? []), run]);
  }
  const columns: Column<RunView>[] = [
    ...whoColumns,
    { cell: (run) => age(run.createdAt, Date.parse(status.now)), alignRight: true },
    { cell: ({ priority }) => priority !== "medium" && priority },
  ];
  const lines = shown([...byCause], defaultRows.lines).map(([cause, line]) => {
    const runs = shown(line, defaultRows.perQueue);
    const holder = status.live.find(({ id }) => id === line[0]?.deferral?.holderRunId);
    const heldBy = holder?.issueIdentifier && dim(`, held by ${holder.issueIdentifier}`);
    const rest = more(line.length - runs.length);
    return [
      wrap([yellow(`for ${cause}`), heldBy], indent),
      "\n",
      table(runs, columns, { indent: indent + indent }),
      rest && ["\n", indent, rest],
    ];
  });
  const title = `Waiting (${status.waiting.length}${status.truncated ? "+" : ""})`;
  return section(title, ...lines, more(byCause.size - lines.length, "more, for other things"));
}

function parked(status: StatusView, runs: readonly RunView[]): Text {
  const columns: Column<RunView>[] = [
    ...whoColumns,
    {
      cell: ({ account, failsOver }) =>
        yellow(failsOver ? `refused by account ${account}` : `until account ${account} reopens`),
    },
  ];
  const rest = more(status.parked.length - runs.length);
  return section(`Parked (${status.parked.length})`, table(runs, columns, { indent }), rest);
}

function needsPerson(status: StatusView, entries: readonly AttentionView[], all: boolean): Text {
  const inner = indent + indent;
  const blocks = entries.map(({ kind, issue, text, command }) => {
    const paint = kind === "failure" ? red : kind === "review" ? magenta : yellow;
    // After its first paragraph, a notice has output, which `issue show` prints.
    const [start = ""] = text.split("\n\n");
    const lead = [indent, bold(issue.identifier), "  ", paint(kind), "  "];
    const body = wrap(kind === "question" || all ? text : start, inner);
    return joined([wrap(oneLine(issue.title), lead), body, [inner, suggest(command)]], "\n");
  });
  const { attention, moreAttention } = status;
  const title = `Needs a person (${attention.length}${moreAttention ? "+" : ""})`;
  return section(
    title,
    ...blocks,
    more(attention.length - entries.length, "more, which --all shows"),
  );
}

/** Blocked issues that ask for nothing, such as those that a person has set aside. */
function otherBlocked(items: readonly IssueSummary[], hasMore: boolean): Text {
  const columns: Column<IssueSummary>[] = [
    { cell: (issue) => red(issue.identifier) },
    { cell: (issue) => issue.title, shrinkTo: 20 },
    { cell: (issue) => issue.notice && dim(issue.notice.code) },
  ];
  const rest = [indent, dim("… and more: "), suggest("wakelock issue list --status blocked")];
  return section("Blocked", table(items, columns, { indent }), hasMore && rest);
}

function schedules(status: StatusView): Text {
  const now = Date.parse(status.now);
  const columns: Column<ScheduleView>[] = [
    { cell: ({ id }) => bold(id), shrinkTo: 12 },
    { cell: ({ nextAt }) => nextAt && `next ${fromNow(nextAt, now)}` },
    { cell: ({ nextAt, timeZone }) => nextAt && dim(clockTime(nextAt, timeZone)) },
    {
      cell: ({ lastIssueIdentifier: last, willSkip }) =>
        last && (willSkip ? yellow(`skips while ${last} is unfinished`) : dim(`last was ${last}`)),
    },
  ];
  return section("Schedules", table(status.schedules, columns, { indent }));
}

function spend({ spend: scopes, month }: StatusView): Text {
  const rows = scopes.filter(({ runs, costUsd, budget }) => runs > 0 || costUsd > 0 || budget);
  const columns: Column<SpendView>[] = [
    { cell: ({ scope }) => (scope === "installation" ? "all" : scopeName(scope)), shrinkTo: 14 },
    ...spendColumns,
  ];
  return rows.length > 0 && section(`Spend in ${month}`, table(rows, columns, { indent }));
}
