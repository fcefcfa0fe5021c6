/** What grows with use: memory, and the cost of a run as history and open issues pile up. */

import { setTimeout as sleep } from "node:timers/promises";
import { paginate } from "../../lib/client/client.js";
import { until } from "../support/until.js";
import { shell } from "./commands.js";
import { median, printTable, verdict } from "./figures.js";
import { createMeter } from "./meter.js";
import { onBench, type StoreName } from "./rig.js";
import { idleMs, memoryOf } from "./usage.js";
import { agentCount, createIssues, startWorkload, type Workload } from "./workload.js";

const targets = { idleMebibytes: 150, costTimes: 1.5 };
const memoryRuns = { each: 2_000, all: 20_000, inBurst: 500 };

/** Long enough to take the samples in. A waiting run is checked ever more seldom, so one comes. */
const lullMs = 15_000;
const samples = 11;
const fewest: Record<StoreName, number> = { embedded: 100, emulators: 10 };

export function measureMemory() {
  if (process.platform !== "linux") return console.log("\nMemory is measured only on Linux.");
  return onBench(async (bench) => {
    const workload = await startWorkload(bench, "embedded", shell);
    async function whenIdle(runs: number) {
      await sleep(idleMs);
      const memory = memoryOf(workload.dev.pid);
      const Target = verdict(memory.RSS <= targets.idleMebibytes);
      return { Runs: runs, State: "idle", ...memory, Target };
    }

    const rows: Record<string, string | number>[] = [await whenIdle(0)];
    for (let runs = memoryRuns.inBurst; runs <= memoryRuns.all; runs += memoryRuns.inBurst) {
      await workload.burst(memoryRuns.inBurst);
      if (runs % memoryRuns.each !== 0) continue;
      console.log(`${runs} of ${memoryRuns.all} runs`);
      rows.push({ Runs: runs, State: "just busy", ...memoryOf(workload.dev.pid) });
      if (runs === memoryRuns.each || runs === memoryRuns.all) rows.push(await whenIdle(runs));
    }
    printTable("Memory of wakelock dev with its guard, in MiB", rows);
  });
}

const piles = {
  /** A round at a time, since a long wait queue would be slow to clear on the emulators. */
  async "Finished runs"(workload: Workload, count: number) {
    for (let made = 0; made < count; made += agentCount) await workload.burst(agentCount);
  },
  /** The dearest kind: each is in its agent's inbox, and has a run that is deferred. */
  async "Open issues"({ client }: Workload, count: number) {
    await client.pause({ project: "later" });
    await createIssues(client, count, { project: "later" });
    // The waiters' own checks are no part of a new run's cost.
    async function isLull() {
      const soon = Date.now() + lullMs;
      const waiters = paginate((cursor) => client.listRuns({ status: "deferred", cursor }));
      let calm = 0;
      for await (const { deferral } of waiters) {
        if (Date.parse(deferral!.nextCheckAt) < soon) return false;
        calm++;
      }
      return calm >= count;
    }
    await until("a lull in the waiters' checks", isLull, { everyMs: 2_000, timeoutMs: 600_000 });
  },
};

export async function measureScale(store: StoreName) {
  const rows = [];
  for (const [name, pile] of Object.entries(piles)) {
    // The runs that are measured add to the pile.
    const [few, many] = [fewest[store], 10 * (fewest[store] + samples)];
    const costs = await onBench(async (bench) => {
      const workload = await startWorkload(bench, store, shell);
      const cost = costOfRun(workload);
      // Or the later figure would gain from the compiler's warming up.
      if (name === "Open issues") await workload.burst(few);
      await pile(workload, few);
      const before = await cost();
      await pile(workload, many - few);
      return { before, after: await cost() };
    });
    const times = costs.after / costs.before;
    rows.push({
      Of: name,
      Few: few,
      "Cost with few": costs.before,
      Many: many,
      "Cost with many": costs.after,
      Times: times,
      Target: verdict(times <= targets.costTimes),
    });
  }
  const unit = store === "embedded" ? "ms from issue to process" : "DynamoDB units";
  printTable(`Median cost of a run, in ${unit}, ${store}`, rows);
}

/** A median, because leases and wait queues are looked at now and then, whatever else goes on. */
function costOfRun({ aws, starts }: Workload) {
  if (!aws) return async () => median((await starts(samples)).map(({ ms }) => ms));
  const meter = createMeter();
  aws.observe(meter.add);
  return async () => {
    const units = [];
    while (units.length < samples) {
      meter.take();
      await starts(1);
      const { readUnits, writeUnits, indexUnits } = meter.take();
      units.push(readUnits + writeUnits + indexUnits);
    }
    return median(units);
  };
}
