/** AWS's bill, from what the Lambda bundles ask of the emulators for a real runner. */

import { setTimeout as sleep } from "node:timers/promises";
import { dayMs } from "../../lib/model/duration.js";
import { defaultSweepEveryMs } from "../../lib/plane/ports/plane.js";
import type { AwsInput } from "../support/emulators-protocol.js";
import { type Counts, printBill, standingCharges } from "./bill.js";
import { shortRun, shortRunFields } from "./commands.js";
import { deployBundles } from "./deployed.js";
import { createMeter } from "./meter.js";
import { type Bench, onBench } from "./rig.js";
import { createIssues, marksOf, workloadConfig } from "./workload.js";

const targets = { thousandRunsUsd: 0.1, idleMonthUsd: 3 };
const runs = { apart: 10, inBurst: 100 };
const idleSweeps = 2;
/** A runner syncs less often once a whole receive has come back empty. */
const settlingMs = 30_000;
/** Runs are charged for what follows them: syncs, and the messages and timers of any wait. */
const aftermathMs = { apart: 4_000, inBurst: 100_000 };

export function measureCost() {
  return onBench(async (bench) => {
    const { client, sweep, take } = await deployMetered(bench);
    async function work(count: number, thenMs: number) {
      await marksOf(bench, count, () => createIssues(client, count, shortRunFields));
      await sleep(thenMs);
    }

    await sleep(settlingMs);
    take();
    for (let count = 0; count < idleSweeps; count++) {
      await Promise.all([sweep(), sleep(defaultSweepEveryMs)]);
    }
    const idle = take();
    for (let count = 0; count < runs.apart; count++) await work(1, aftermathMs.apart);
    const apart = take();
    await work(runs.inBurst, aftermathMs.inBurst);
    const burst = take();

    const { thousandRunsUsd, idleMonthUsd } = targets;
    printBill("1,000 short runs, one at a time", apart, 1_000 / runs.apart, thousandRunsUsd);
    printBill("1,000 short runs, in bursts", burst, 1_000 / runs.inBurst, thousandRunsUsd);
    const inMonth = (30 * dayMs) / (idleSweeps * defaultSweepEveryMs);
    printBill("30 idle days with one runner", idle, inMonth, idleMonthUsd, standingCharges);
  });
}

async function deployMetered(bench: Bench) {
  const aws = await bench.emulators();
  const meter = createMeter();
  const calls = { apiCalls: 0, sweeps: 0 };
  aws.observe((exchange) => {
    meter.add(exchange);
    // Every call to the API begins by reading its caller's token, and nothing else reads one.
    const { Key, RequestItems = {} } = exchange.input;
    const keys = Key ? [Key] : Object.values<AwsInput>(RequestItems).flatMap(({ Keys }) => Keys);
    if (keys.some(({ pk }) => pk.S.startsWith("token#"))) calls.apiCalls += 1;
  });

  const { client, lambda } = await deployBundles(bench, aws, workloadConfig(bench, shortRun));

  let linesTaken = 0;
  return {
    client,
    sweep() {
      calls.sweeps += 1;
      return lambda.sweep();
    },
    /** What has been used since the last call. */
    take(): Counts {
      const lines = lambda.logs().slice(linesTaken);
      linesTaken += lines.length;
      const logs = { logLines: lines.length, logBytes: JSON.stringify(lines).length };
      const counts = { ...meter.take(), ...calls, ...logs };
      Object.assign(calls, { apiCalls: 0, sweeps: 0 });
      return counts;
    },
  };
}
