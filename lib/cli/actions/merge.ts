import type { IssueView } from "../../model/issue.js";
import { shortId } from "../../model/phrases.js";
import { isAtRest } from "../at-rest.js";
import type { WaitOptions } from "../command.js";
import { connect } from "../connect.js";
import { CliError, exitCodes } from "../errors.js";
import { wrap } from "../layout.js";
import { note, print, printJson } from "../output.js";
import { forEachIssue, issuesOrOwn } from "../several-issues.js";
import { bold, green, red, render, suggest, type Text, yellow } from "../text.js";
import { isMerged, mergeResultOf } from "../views/change.js";
import { activity } from "../views/issue.js";
import { noteAdvice } from "../views/wakes.js";
import { coloured } from "../views/words.js";
import { prepareWatch } from "../wait.js";
import type { Watcher } from "../watcher.js";

export interface MergeOptions extends WaitOptions {
  readonly auto?: boolean;
  readonly head?: string;
}

interface Merge {
  /** The issue as it was last seen. */
  issue: IssueView;
  readonly requestedHead: string | undefined;
}

export async function mergeIssues(given: string[], options: MergeOptions): Promise<void> {
  const { auto, head, json } = options;
  const names = issuesOrOwn(given);
  if (head !== undefined && names.length > 1)
    throw new CliError("--head names one issue's commit. Merge the other issues separately.");
  const watch = prepareWatch(options);
  const client = await connect(options);

  // The order of the requests is the order in the queue.
  const { items: merges, refused } = await forEachIssue<Merge>(names, async (name) => {
    const issue = await client.mergeIssue(name, { head, auto });
    if (!json && !(watch && isMerged(issue))) print(wrap(describeRequest(issue)));
    if (!json) noteAdvice(issue);
    return { issue, requestedHead: issue.change?.head };
  });
  await watch?.(
    client,
    (watcher) => waitForMerges(watcher, merges, json ? note : print),
    () => "wakelock status",
  );
  const items = merges.map(({ issue }) => ({ ...issue, merged: isMerged(issue) }));
  if (json) printJson({ items, refused });
}

function describeRequest(issue: IssueView & { changed?: boolean }): Text {
  const { identifier, stage, change, changed } = issue;
  const name = bold(identifier);
  if (isMerged(issue)) return [name, " is done: ", mergeResultOf(issue), "."];
  if (stage !== "merge") return [name, " will be merged once its work has ended and passed."];
  const head = change && !change.outdated && ` at ${shortId(change.head)}`;
  const queued = changed === false ? "Already queued: " : "Queued ";
  return [queued, name, head, ` to be merged into ${change?.target ?? "its target"}.`];
}

async function waitForMerges(
  watcher: Watcher,
  merges: readonly Merge[],
  printOutcome: typeof print,
): Promise<void> {
  const shown = new Map<Merge, string>();
  const open = new Set(merges);
  while (open.size > 0) {
    let hadNews = false;
    for (const merge of open) {
      const issue = await watcher.getIssue(merge.issue.id);
      merge.issue = issue;
      if (isMerged(issue) || isAtRest(issue)) {
        open.delete(merge);
        printOutcome(describeOutcome(merge));
        continue;
      }
      const state = [coloured(issue.status), ", ", activity(issue) || "waiting"];
      if (shown.get(merge) === render(state)) continue;
      shown.set(merge, render(state));
      hadNews = true;
      note(yellow("… "), issue.identifier, ": ", state);
    }
    if (open.size > 0) await watcher.pause(hadNews);
  }
  if (!merges.every(({ issue }) => isMerged(issue))) process.exitCode ||= exitCodes.failed;
}

function describeOutcome({ issue, requestedHead }: Merge): Text {
  const { identifier, status, notice, question } = issue;
  const name = bold(identifier);
  if (isMerged(issue)) return wrap([name, ": ", mergeResultOf(issue), "."], green("✓ "));
  const isMended = status === "in_review" && issue.change?.head !== requestedHead;
  const again = suggest(`wakelock merge ${identifier}`);
  const why =
    notice?.message ??
    question ??
    (isMended
      ? ["The request does not cover its latest commit. Repeat ", again, ", or add --auto."]
      : suggest(`wakelock why ${identifier}`));
  return wrap([name, " was not merged, and is ", coloured(status), ".\n", why], red("✗ "));
}
