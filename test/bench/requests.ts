/** Counts the DynamoDB requests of `wakelock dev` and its runner, on the emulators. */
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { dueIndex } from "../../lib/aws/definitions.js";
import type { AwsRequest } from "../support/emulators-protocol.js";
import { until } from "../support/until.js";
import { shortRun, shortRunFields } from "./commands.js";
import { median } from "./figures.js";
import { type Bench, startDev } from "./rig.js";
import { marksOf, workloadConfig } from "./workload.js";

const samples = 9;
/** Requests that arrive within this long of the first count as sent side by side. */
const roundMs = 40;
/** After this long with no request, the product has done all that follows from a call. */
const quietMs = 1_500;
const waiters = 5;
/** A waiter's retry message comes back no sooner than this, and then causes another admission. */
const firstRetryMs = 4_500;
/** Long enough for the waiters' retry messages to come back, and their queue's timer to end. */
const windowMs = 60_000;

/** The sweep reads the due index at a fixed pace, whatever the runs do. */
function isCounted({ service, input }: AwsRequest) {
  return service === "dynamodb" && input.IndexName !== dueIndex.indexName;
}

/** While the file `hold` exists, a run's process does not end. */
async function startCounted(bench: Bench) {
  const hold = join(bench.root, "hold");
  const script = `while [ -e "$0" ]; do sleep 0.05; done\n${shortRun.argv.at(-1)}`;
  const command = { ...shortRun, argv: ["bash", "-c", script, hold] };
  const { client, aws } = await startDev(bench, "emulators", workloadConfig(bench, command));
  const counts = { requests: 0, lastAt: 0 };
  aws!.observe((exchange) => {
    if (isCounted(exchange))
      Object.assign(counts, { requests: counts.requests + 1, lastAt: Date.now() });
  });

  async function quiet() {
    await sleep(quietMs);
    await until("the requests to stop", () => Date.now() - counts.lastAt >= quietMs);
  }
  const create = (agent: number, project?: string) =>
    client.createIssue({ title: "Short", assignee: `agent${agent}`, project, ...shortRunFields });
  // The first run also reads the config, which is then kept.
  await marksOf(bench, 1, () => create(0));
  await quiet();
  return { aws: aws!, client, counts, hold, create, quiet };
}

/** The median of short runs, each alone. A round is held back, and then answered together. */
export async function countShortRun(bench: Bench) {
  const { aws, counts, create, quiet } = await startCounted(bench);
  let rounds = 0;
  let round: Promise<void> | undefined;
  aws.delay((request) => {
    if (!isCounted(request)) return undefined;
    round ??= sleep(roundMs).then(() => {
      rounds += 1;
      round = undefined;
    });
    return round;
  });

  const runs = [];
  while (runs.length < samples) {
    [counts.requests, rounds] = [0, 0];
    await marksOf(bench, 1, () => create(0));
    await quiet();
    runs.push({ requests: counts.requests, rounds });
  }
  return {
    total: median(runs.map((run) => run.requests)),
    inSeries: median(runs.map((run) => run.rounds)),
  };
}

/** The same runs in one folder, first in turn and then behind a holder, over equal times. */
export async function countExtraForWait(bench: Bench) {
  const { client, counts, hold, create, quiet } = await startCounted(bench);
  async function requestsOf(areHeld: boolean) {
    counts.requests = 0;
    const window = sleep(windowMs);
    await marksOf(bench, waiters + 1, async () => {
      if (areHeld) writeFileSync(hold, "");
      for (let agent = 0; agent <= waiters; agent++) {
        await create(agent, "shared");
        await (areHeld ? sleep(400) : quiet());
      }
      rmSync(hold, { force: true });
    });
    await window;
    return counts.requests;
  }
  const inTurn = await requestsOf(false);
  const held = await requestsOf(true);
  const { items } = await client.listRuns({ limit: waiters });
  const late = items.filter(
    (run) => Date.parse(run.claimedAt!) - Date.parse(run.createdAt) > firstRetryMs,
  );
  if (late.length > 0) {
    console.log(
      `${late.length} runs waited more than once, so the extra is too high. Use a quieter machine.`,
    );
  }
  return (held - inTurn) / waiters;
}
