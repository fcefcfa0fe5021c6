/** AWS's bill, from what the Lambda bundles ask of the emulators while a real runner polls them. */

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { functionVariables } from "../../lib/aws/definitions.js";
import { openAwsStore } from "../../lib/aws/local.js";
import { createClient } from "../../lib/client/client.js";
import { Config } from "../../lib/model/config.js";
import { dayMs } from "../../lib/model/duration.js";
import { QueueName } from "../../lib/model/messages.js";
import { createPlane, defaultSweepEveryMs } from "../../lib/plane/ports/plane.js";
import { createToken } from "../../lib/plane/requests/tokens.js";
import type { Deployment } from "../deploy/deployment.js";
import { hostFunctions } from "../deploy/lambda-host.js";
import type { AwsInput } from "../support/emulators-protocol.js";
import { until } from "../support/until.js";
import { type Counts, printBill, standingCharges } from "./bill.js";
import { bundlesFolder, functionNames } from "./bundles.js";
import { shortRun, shortRunFields } from "./commands.js";
import { createMeter } from "./meter.js";
import { type Bench, onBench } from "./rig.js";
import { createIssues, marksOf, workloadConfig } from "./workload.js";

const targets = { thousandRunsUsd: 0.1, idleMonthUsd: 3 };
const runs = { apart: 10, inBurst: 100 };
const idleSweeps = 2;
/** Runs are charged for what follows them: quick syncs, and the messages and timers of any wait. */
const aftermathMs = { apart: 4_000, inBurst: 100_000 };

export function measureCost() {
  return onBench(async (bench) => {
    const { client, sweep, take } = await deployBundles(bench);
    async function work(count: number, thenMs: number) {
      await marksOf(bench, count, () => createIssues(client, count, shortRunFields));
      await sleep(thenMs);
    }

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

async function deployBundles(bench: Bench) {
  const aws = await bench.emulators();
  const store = await openAwsStore({ endpoint: aws.url, name: "bench" });
  bench.atEnd(store.close);
  const meter = createMeter();
  const calls = { apiCalls: 0, sweeps: 0 };
  aws.observe((exchange) => {
    meter.add(exchange);
    // Every call to the API begins by reading its caller's token, and nothing else reads one.
    const { Key, RequestItems = {} } = exchange.input;
    const keys = Key ? [Key] : Object.values<AwsInput>(RequestItems).flatMap(({ Keys }) => Keys);
    if (keys.some(({ pk }) => pk.S.startsWith("token#"))) calls.apiCalls += 1;
  });

  const urls = QueueName.options.flatMap((name) => [
    [functionVariables.queueUrl(name), store.queueUrls[name].url],
    [functionVariables.deadLetterUrl(name), store.queueUrls[name].deadLetterUrl],
  ]);
  const names = [functionVariables.installation, functionVariables.table];
  const environment = Object.fromEntries([...urls, ...names.map((name) => [name, "bench"])]);
  const functions = functionNames.map((name) => ({
    name,
    environment,
    directory: join(bundlesFolder, name),
    handler: "index.handler",
    sourceQueueUrl: store.queueUrls[name as QueueName]?.url,
  }));
  const lambda = await hostFunctions({ functions } as Deployment, aws.url);
  bench.atEnd(lambda.close);

  const plane = createPlane({ ...store, log: console });
  const { token } = await createToken(plane, { name: "bench", role: "admin" });
  const client = createClient({ url: lambda.url, token });
  await client.applyConfig({ config: Config.parse(workloadConfig(bench, shortRun)) });
  const connection = { WAKELOCK_URL: lambda.url, WAKELOCK_TOKEN: token };
  bench.spawn(["runner", "--environment", "local", "--data", join(bench.root, "data")], connection);
  await until("the runner", async () => (await client.getStatus()).environments[0]?.runners[0]);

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
