/** Prints run events as the API reports them. */
import { secondMs } from "../../model/duration.js";
import { isMerge, type RunView } from "../../model/run.js";
import { print } from "../output.js";
import { blue, bold, dim, green, magenta, red, type Text, yellow } from "../text.js";

export interface Narrator {
  /** Prints the new events of these runs, and changes of their account's gate. */
  hear(runs: readonly RunView[], gate: string): void;
  /** Prints an action that the demo itself takes. */
  act(who: string, what: Text): void;
}

type RunEvent = RunView["events"][number];
type Line = readonly [symbol: Text, words: Text];

const subjectWidth = 8;

export function createNarrator(placeOf: (run: RunView) => string): Narrator {
  let startedAt: number | undefined;
  const told = new Set<string>();

  function isNews(fact: string): boolean {
    const isNew = !told.has(fact);
    told.add(fact);
    return isNew;
  }

  function say(at: number, subject: string, [symbol, words]: Line): void {
    startedAt ??= at;
    const time = `${((at - startedAt) / secondMs).toFixed(1)}s`.padStart(7);
    print(dim(time), "  ", symbol, " ", bold(subject.padEnd(subjectWidth)), " ", words);
  }

  return {
    hear(runs, gate) {
      const news = runs
        .flatMap((run) => run.events.map((event) => ({ run, event, at: Date.parse(event.at) })))
        .filter(({ run, event }) => isNews(`${run.id} ${event.status} ${event.reason}`))
        .sort((a, b) => a.at - b.at);
      // A reopening causes run events, so it is printed first. A closing follows from them.
      if (gate === "probing" && isNews(gate)) {
        say(news[0]?.at ?? Date.now(), "account", [green("▲"), "reopens, for one probe run first"]);
      }
      for (const { run, event, at } of news) {
        const line =
          (isMerge(run) && mergeLineFor(run, event)) || lineFor(run, event, runs, placeOf(run));
        if (line) say(at, run.issueIdentifier ?? run.agent, line);
      }
      if (gate === "closed" && isNews(gate)) {
        say(Date.now(), "account", [red("▼"), "closes, for every agent that uses it"]);
      }
    },
    act: (who, what) => say(Date.now(), who, [magenta("»"), magenta(what)]),
  };
}

/** Whether the run is a merge whose result failed the project's tests. */
export function failsTogether(run: RunView): boolean {
  return isMerge(run) && run.error?.code === "verification_failed";
}

function mergeLineFor(run: RunView, { status }: RunEvent): Line | undefined {
  if (status === "running") return [blue("●"), [blue("is tested"), " together with main"]];
  if (status === "succeeded") return [green("✓"), [green("merged"), " into main"]];
  if (status === "failed" && failsTogether(run))
    return [red("✗"), [red("fails"), " together with main, which stays where it is"]];
  return undefined;
}

function lineFor(
  run: RunView,
  { status, reason }: RunEvent,
  runs: readonly RunView[],
  place: string,
): Line | undefined {
  switch (status) {
    case "queued":
    case "claimed":
      return undefined;
    case "deferred":
      return [yellow("○"), [yellow("waits"), " ", causeOfWait(run, reason, runs, place)]];
    case "running":
      return [blue("●"), [blue("starts"), ` in ${place}`, dim(occasionOf(run))]];
    case "succeeded":
      return [green("✓"), [green("done"), " and committed"]];
    case "lost":
      return [red("✗"), [red("lost"), ": its runner is gone, and so is its process"]];
    case "parked":
      return [yellow("‖"), [yellow("parked"), ": out of quota, so it gives up its locks"]];
    default:
      return [red("✗"), [red(status), run.error && `: ${run.error.message}`]];
  }
}

function causeOfWait(
  run: RunView,
  reason: string | null,
  runs: readonly RunView[],
  place: string,
): string {
  const holder = runs.find(({ id }) => id === run.deferral?.holderRunId)?.issueIdentifier;
  switch (reason) {
    case "workspace_busy":
      return `for ${place}${holder ? `, which ${holder} holds` : ""}`;
    case "issue_busy":
      return "to answer, since the issue has a live run";
    case "provider_capacity":
      return "for the account";
    case "merge_busy":
      return "for its turn to merge";
    case "runner_offline":
      return "for a runner";
    default:
      return `(${reason})`;
  }
}

function occasionOf({ wakeReason, retryOfRunId }: RunView): string {
  if (wakeReason === "provider_quota_exhausted_recovered") return ", back on its own issue";
  if (wakeReason === "verification_failed") return ", with the failed tests' output";
  if (retryOfRunId !== null) return ", as a retry";
  return wakeReason === "issue_commented" ? ", to answer the comment" : "";
}
