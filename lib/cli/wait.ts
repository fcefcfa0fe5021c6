/** `--wait`, for each command that starts a run. */
import type { Client } from "../client/client.js";
import type { RunView } from "../model/run.js";
import type { WaitOptions } from "./command.js";
import { CliError, type ExitName, exitCodes } from "./errors.js";
import { followStages, type Rest } from "./follow-stages.js";
import { parseDurationMs } from "./input.js";
import { wrap } from "./layout.js";
import { note } from "./output.js";
import { ownRunId } from "./references.js";
import { bold, suggest, yellow } from "./text.js";
import { changeHeadline, isMerged } from "./views/change.js";
import { coloured } from "./views/words.js";
import { createWatcher, type Watcher } from "./watcher.js";

/** `setTimeout` fires at once for anything longer. */
const longestTimerMs = 2 ** 31 - 1;

/** Runs `work` until `--timeout`. After that, it suggests the command that `watchAgain` gives. */
type Watch = (
  client: Client,
  work: (watcher: Watcher) => Promise<void>,
  watchAgain: () => string | undefined,
) => Promise<void>;

/** What `--wait` adds to a command's JSON. */
interface WaitResult {
  /** The last run that was seen. */
  run: RunView | null;
  /** The issue is blocked because its agent set it so. */
  gaveUp: boolean;
}

/** Follows the run and the stages after it, and sets the exit code from their result. */
export type Wait = (
  client: Client,
  findRun: (watcher: Watcher) => Promise<string | null | undefined>,
) => Promise<WaitResult>;

/** Checks the options before anything is written. Undefined without `--wait`. */
export function prepareWatch({ wait, timeout }: WaitOptions): Watch | undefined {
  if (!wait) return undefined;
  if (ownRunId()) {
    throw new CliError("A run cannot wait for another: it may hold what the other needs.", {
      hint: "Leave out --wait and end this run. You are woken when your issue's children settle.",
    });
  }
  const timeoutMs = timeout === undefined ? undefined : parseDurationMs("--timeout", timeout);
  return async (client, work, watchAgain) => {
    const deadline =
      timeoutMs === undefined
        ? undefined
        : AbortSignal.timeout(Math.min(timeoutMs, longestTimerMs));
    try {
      await work(createWatcher(client, deadline));
    } catch (error) {
      if (!deadline?.aborted || error !== deadline.reason) throw error;
      const command = watchAgain();
      const again = command ? [": ", suggest(command)] : ".";
      note(yellow(`Stopped waiting after ${timeout}.`), " The work goes on", again);
      process.exitCode = exitCodes.stillWaiting;
    }
  };
}

/** `prepareWatch`, for a command that follows a run's log. */
export function prepareWait(options: WaitOptions): Wait | undefined {
  const watch = prepareWatch(options);
  if (!watch) return undefined;
  return async (client, findRun) => {
    const result: WaitResult = { run: null, gaveUp: false };
    const onRun = (run: RunView): void => {
      result.run = run;
    };
    async function work(watcher: Watcher): Promise<void> {
      const runId = await findRun(watcher);
      if (!runId) {
        throw new CliError("Nothing ran: the issue was closed, reassigned or blocked first.", {
          exit: "failed",
        });
      }
      const logOutput = options.json ? process.stderr : process.stdout;
      const rest = await followStages({ watcher, format: "sanitised", logOutput, onRun }, runId);
      noteRest(rest);
      result.gaveUp = typeof rest.issue?.question === "string";
      process.exitCode = exitCodes[exitOf(rest, options)];
    }
    await watch(client, work, () => {
      const issue = result.run?.issueIdentifier;
      return issue ? `wakelock logs ${issue} -f` : undefined;
    });
    return result;
  };
}

function exitOf({ run, issue }: Rest, { failIfBlocked }: WaitOptions): ExitName {
  if (run.status !== "succeeded") return "failed";
  // A merge run also succeeds when it only finds that an interrupted merge did not land.
  if (run.kind === "merge" && issue?.status !== "done") return "failed";
  return failIfBlocked && issue?.status === "blocked" ? "blocked" : "ok";
}

function noteRest({ run: { summary }, issue }: Rest): void {
  // A question ends with the summary of the run that asked it.
  if (summary && !issue?.question) note(wrap(summary, "  "));
  if (!issue) return;
  const { identifier, status, change, notice, question, pullRequestUrl } = issue;
  if (change) note(changeHeadline(issue, change));
  const children = issue.unsettledChildren > 0 && ", and goes on when its children settle";
  note(bold(identifier), " is ", coloured(status), children, ".");
  if (notice) note(wrap(notice.message, "  "));
  if (pullRequestUrl) note("  ", pullRequestUrl);
  if (question) {
    note(wrap(question, "  "));
    note("To answer: ", suggest(`wakelock issue comment ${identifier} "ANSWER" --wait`));
  } else if (change?.ahead && !isMerged(issue))
    note("To see the change: ", suggest(`wakelock diff ${identifier}`));
}
