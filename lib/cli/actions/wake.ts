import type { Client } from "../../client/client.js";
import { lookUp } from "../../model/fields.js";
import { shortId } from "../../model/phrases.js";
import type { WakeReport, WakeView } from "../../model/wake.js";
import type { WaitOptions } from "../command.js";
import { connect } from "../connect.js";
import { exitCodes } from "../errors.js";
import { wakeLatencyMs } from "../follow.js";
import { readText } from "../input.js";
import { wrap } from "../layout.js";
import { printJson, printResult, warn } from "../output.js";
import { bold, suggest, type Text } from "../text.js";
import { isReplay, replayed } from "../views/wakes.js";
import { prepareWait, type Wait } from "../wait.js";
import { createWatcher, type Watcher } from "../watcher.js";

const skipExplanations = {
  agent_not_found: "The config has no such agent.",
  issue_not_found: "There is no such issue.",
  issue_terminal_status: "The issue is closed. Reopen it with --status todo.",
  issue_assignee_changed:
    "The issue is not this agent's. Assign it, or @mention the agent in a comment.",
  no_actionable_work: "Its inbox has nothing that could run.",
};

type Accepted = WakeView & { readonly wakes?: WakeReport[] };

export interface WakeOptions extends WaitOptions {
  readonly issue?: string;
  readonly note?: string;
  readonly idempotencyKey?: string;
}

export async function wakeAgent(agent: string, options: WakeOptions): Promise<void> {
  const wait = prepareWait(options);
  const note = await readText("note", options.note, undefined);
  const client = await connect(options);
  const { issue, idempotencyKey = crypto.randomUUID() } = options;
  const wake = await client.createWake({ agent, issue, note, idempotencyKey });
  if (isReplay(wake, options) && !options.json) warn(replayed, " This is the first wake.");
  await reportWake(client, wake, options, wait);
}

/** Prints a wake's outcome, and with `--wait` follows its run. A skipped wake is a failure. */
export async function reportWake(
  client: Client,
  accepted: Accepted,
  options: WaitOptions,
  wait: Wait | undefined,
): Promise<void> {
  // Wait briefly for the outcome, which tells the user more than "accepted" does.
  const deadline = Date.now() + wakeLatencyMs;
  const latest = await waitForOutcome(createWatcher(client), accepted, deadline);
  const wake = { ...accepted, ...latest };
  if (wake.outcome === "skipped") {
    const isNotFound = wake.reason === "agent_not_found" || wake.reason === "issue_not_found";
    process.exitCode = isNotFound ? exitCodes.notFound : exitCodes.failed;
  }
  if (!wait || wake.outcome === "skipped") return printResult(options, wake, describeWake);
  const result = await wait(client, async (watcher) => (await waitForOutcome(watcher, wake)).runId);
  if (options.json) printJson({ ...wake, ...(await client.getWake(wake.id)), ...result });
}

async function waitForOutcome(
  watcher: Watcher,
  first: WakeView,
  until = Infinity,
): Promise<WakeView> {
  let wake = first;
  while (wake.outcome === "pending" && Date.now() < until) {
    await watcher.pause(false);
    wake = await watcher.getWake(first.id);
  }
  return wake;
}

function describeWake({ id, agent, outcome, reason, runId, wakes }: Accepted): Text {
  if (outcome === "skipped") {
    const report = wakes?.find((each) => each.reason === reason);
    if (report) return wrap(`${report.message} (${reason})`);
    const explanation = lookUp(skipExplanations, reason);
    return wrap(["Did not wake ", bold(agent), ` (${reason}).`, explanation && ` ${explanation}`]);
  }
  if (!runId) return [`Wake ${id} is stored, and `, bold(agent), " will get it."];
  const run = shortId(runId);
  const how = outcome === "coalesced" ? `run ${run}, which was waiting already` : `run ${run}`;
  return ["Woke ", bold(agent), `: ${how}.\nTo watch it: `, suggest(`wakelock logs ${run} -f`)];
}
