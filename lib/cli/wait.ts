/** `--wait`, for each command that starts a run. */
import type { Client } from "../client/client.js";
import type { RunView } from "../model/run.js";
import type { WaitOptions } from "./command.js";
import { CliError, exitCodes } from "./errors.js";
import { follow } from "./follow.js";
import { parseDurationMs } from "./input.js";
import { wrap } from "./layout.js";
import { note } from "./output.js";
import { ownRunId } from "./references.js";
import { bold, suggest, yellow } from "./text.js";
import { coloured } from "./views/words.js";
import { createWatcher, type Watcher } from "./watcher.js";

/** `setTimeout` fires at once for anything longer. */
const longestTimerMs = 2 ** 31 - 1;

/** Returns the last run that was seen, and sets the exit code from its result. */
export type Wait = (
  client: Client,
  findRun: (watcher: Watcher) => Promise<string | null | undefined>,
) => Promise<RunView | null>;

/** Checks the options before anything is written. Undefined without `--wait`. */
export function prepareWait(options: WaitOptions): Wait | undefined {
  if (!options.wait) return undefined;
  if (ownRunId()) {
    throw new CliError("A run cannot wait for another: it may hold what the other needs.", {
      hint: "Leave out --wait and end this run. You are woken when your issue's children settle.",
    });
  }
  const { timeout } = options;
  const timeoutMs = timeout === undefined ? undefined : parseDurationMs("--timeout", timeout);
  return async (client, findRun) => {
    const deadline =
      timeoutMs === undefined
        ? undefined
        : AbortSignal.timeout(Math.min(timeoutMs, longestTimerMs));
    const watcher = createWatcher(client, deadline);
    const seen: { last: RunView | null } = { last: null };
    try {
      const runId = await findRun(watcher);
      if (!runId) {
        throw new CliError("Nothing ran: the issue was closed, reassigned or blocked first.", {
          exit: "failed",
        });
      }
      const run = await follow(
        {
          watcher,
          format: "sanitised",
          logOutput: options.json ? process.stderr : process.stdout,
          onRun: (latest) => {
            seen.last = latest;
          },
        },
        runId,
      );
      await reportIssue(watcher, run);
      process.exitCode = run.status === "succeeded" ? exitCodes.ok : exitCodes.failed;
    } catch (error) {
      if (!deadline?.aborted || error !== deadline.reason) throw error;
      const issue = seen.last?.issueIdentifier;
      const again = issue && [": ", suggest(`wakelock logs ${issue} -f`)];
      note(yellow(`Stopped waiting after ${timeout}.`), " The work goes on", again || ".");
      process.exitCode = exitCodes.stillWaiting;
    }
    return seen.last;
  };
}

async function reportIssue(watcher: Watcher, { issueId, summary }: RunView): Promise<void> {
  if (summary) note(wrap(summary, "  "));
  if (issueId === null) return;
  const issue = await watcher.getIssue(issueId);
  const children = issue.unsettledChildren > 0 && ", and goes on when its children settle";
  note(bold(issue.identifier), " is ", coloured(issue.status), children, ".");
  if (issue.notice) note(wrap(issue.notice.message, "  "));
  if (issue.pullRequestUrl) note("  ", issue.pullRequestUrl);
}
