import type { Client } from "../../client/client.js";
import type { WakeView } from "../../model/wake.js";
import type { WaitOptions } from "../command.js";
import { connect } from "../connect.js";
import { exitCodes } from "../errors.js";
import { readText } from "../input.js";
import { printJson, printResult } from "../output.js";
import { shortId } from "../references.js";
import { bold, type Text } from "../text.js";
import { suggest } from "../views/words.js";
import { prepareWait, type Wait } from "../wait.js";
import { createWatcher, type Watcher } from "../watcher.js";

/** A wake is resolved within moments, and its outcome says more than "accepted" does. */
const outcomePatienceMs = 3_000;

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
  await reportWake(client, wake, options, wait);
}

/** Says what became of a wake, and with `--wait` follows its run. A skipped wake is a failure. */
export async function reportWake(
  client: Client,
  accepted: WakeView,
  options: WaitOptions,
  wait: Wait | undefined,
): Promise<void> {
  const deadline = Date.now() + outcomePatienceMs;
  const wake = await outcomeOf(createWatcher(client), accepted, deadline);
  if (wake.outcome === "skipped") process.exitCode = exitCodes.failed;
  if (!wait || wake.outcome === "skipped") return printResult(options, wake, describeWake);
  const run = await wait(client, async (watcher) => (await outcomeOf(watcher, wake)).runId);
  if (options.json) printJson({ ...(await client.getWake(wake.id)), run });
}

async function outcomeOf(watcher: Watcher, first: WakeView, until = Infinity): Promise<WakeView> {
  let wake = first;
  while (wake.outcome === "pending" && Date.now() < until) {
    await watcher.pause(false);
    wake = await watcher.getWake(first.id);
  }
  return wake;
}

function describeWake({ id, agent, outcome, reason, runId }: WakeView): Text {
  if (outcome === "skipped") return ["Did not wake ", bold(agent), `: ${reason}.`];
  if (!runId) return [`Wake ${id} is stored, and `, bold(agent), " will get it."];
  const run = shortId(runId);
  const how = outcome === "coalesced" ? `run ${run}, which was waiting already` : `run ${run}`;
  return ["Woke ", bold(agent), `: ${how}.\nTo watch it: `, suggest(`wakelock logs ${run} -f`)];
}
