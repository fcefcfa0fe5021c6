/** The working tree beside the baseline commit and bare spawns, in one run of the bench. */
import { setTimeout as sleep } from "node:timers/promises";
import { baselineName, buildBaseline } from "../support/baseline.js";
import { bareSpawns, shell } from "./commands.js";
import { median, printTable, verdict } from "./figures.js";
import { countExtraForWait, countShortRun } from "./requests.js";
import { type Bench, onBench } from "./rig.js";
import { cpuMsOf, idleMs, memoryOf } from "./usage.js";
import { agentCount, startWorkload } from "./workload.js";

const targets = { requests: 36, inSeries: 24, extraForWait: 20, throughputPercent: 10 };
const counts = { warmUp: 200, burst: 500, bursts: 5 };

/** A figure for the baseline, and one for the working tree. */
type Pair = readonly number[];

function row(Measure: string, [before, now]: Pair, target?: string, isMet?: boolean) {
  const Target = target === undefined ? "" : `${target}: ${verdict(isMet === true)}`;
  return { Measure, [baselineName]: before!, "This tree": now!, Target };
}

const atMost = (measure: string, pair: Pair, most: number) =>
  row(measure, pair, `${most}`, pair[1]! <= most);

export function compareWithBaseline() {
  if (process.platform !== "linux") return console.log("\nThe comparison runs only on Linux.");
  return onBench(async ({ root }) => {
    const baseline = buildBaseline(root);
    await compareRequests([baseline, undefined]);
    await onBench((old) => onBench((current) => compareEmbedded([old, current])), baseline);
  });
}

async function compareRequests(clis: (string | undefined)[]) {
  const runs = [];
  for (const cli of clis) runs.push(await onBench(countShortRun, cli));
  const extras = await Promise.all(clis.map((cli) => onBench(countExtraForWait, cli)));
  const [totals, inSeries] = [runs.map((run) => run.total), runs.map((run) => run.inSeries)];
  printTable("DynamoDB requests, on the emulators", [
    atMost("A short run", totals, targets.requests),
    atMost("Of those, in series", inSeries, targets.inSeries),
    atMost("Extra for a run that waits once", extras, targets.extraForWait),
  ]);
}

async function compareEmbedded(benches: Bench[]) {
  const workloads = await Promise.all(
    benches.map((bench) => startWorkload(bench, "embedded", shell)),
  );
  async function idleMemory(measure: string) {
    await sleep(idleMs);
    const sizes = workloads.map(({ dev }) => memoryOf(dev.pid).RSS);
    return row(measure, sizes, "no more", Math.round(sizes[1]!) <= Math.round(sizes[0]!));
  }
  const memoryAtFirst = await idleMemory("Idle MiB, before any run");

  for (const workload of workloads) await workload.burst(counts.warmUp);
  const bursts = workloads.map((): Record<"runs" | "bare" | "percent" | "cpuMs", number>[] => []);
  // The two take turns, so that a change in the machine's load falls on both.
  for (let count = 0; count < counts.bursts; count++) {
    for (const [index, { dev, burst }] of workloads.entries()) {
      const cpuBeforeMs = cpuMsOf(dev.pid);
      const runs = (1_000 * counts.burst) / (await burst(counts.burst)).ms;
      const cpuMs = (cpuMsOf(dev.pid) - cpuBeforeMs) / counts.burst;
      const bare = (await bareSpawns(benches[index]!.root, shell, counts.burst, agentCount))
        .perSecond;
      bursts[index]!.push({ runs, bare, percent: (100 * runs) / bare, cpuMs });
    }
  }
  const medians = (field: keyof (typeof bursts)[number][number]) =>
    bursts.map((each) => median(each.map((burst) => burst[field])));
  const [percents, least] = [medians("percent"), targets.throughputPercent];
  printTable("The embedded store, with `bash -c`", [
    row("Runs a second", medians("runs")),
    row("Bare spawns a second", medians("bare")),
    row("Percent of bare spawns", percents, `${least}`, percents[1]! >= least),
    row("CPU ms of `dev` for a run", medians("cpuMs")),
    memoryAtFirst,
    await idleMemory(`Idle MiB, after ${counts.warmUp + counts.burst * counts.bursts} runs`),
  ]);
}
