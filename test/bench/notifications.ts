/** The time from a new issue to its process on the Lambda bundles, with and without notifications. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { shortRun } from "./commands.js";
import { deployBundles } from "./deployed.js";
import { median, percentile, printTable, verdict } from "./figures.js";
import { onBench } from "./rig.js";
import { marksOf } from "./workload.js";

const targetRatio = 1 / 5;
const samples = 15;
const warmUps = 2;
const pollMs = 5_000;
/** A polling runner syncs more often for a moment after a run, which would flatter it. */
const restMs = 3_000;

/** Each is an environment and its agent. Only the first has a notification queue. */
const modes = ["notifications", "polling"] as const;

export function measureNotifications() {
  return onBench(async (bench) => {
    const env = { MARKS: join(bench.root, "marks") };
    const agent = { adapter: "process", command: shortRun.argv, env } as const;
    const { client } = await deployBundles(bench, await bench.emulators(), {
      environments: Object.fromEntries(modes.map((mode) => [mode, { kind: "local" }])),
      agents: Object.fromEntries(modes.map((mode) => [mode, { ...agent, environment: mode }])),
    });
    async function start(assignee: string) {
      const create = () => client.createIssue({ title: "Do nothing", assignee });
      const { askedAt, marks } = await marksOf(bench, 1, create);
      return marks[0]!.startedAt - askedAt;
    }

    const times = { notifications: [] as number[], polling: [] as number[] };
    for (let index = -warmUps; index < samples; index++) {
      const rest = sleep(restMs + (Math.max(0, index) / samples) * pollMs);
      await sleep(restMs / 2);
      const notified = await start("notifications");
      // The polled issues come at evenly spread points of the runner's period.
      await rest;
      const polled = await start("polling");
      if (index < 0) continue;
      times.notifications.push(notified);
      times.polling.push(polled);
    }

    const ratio = median(times.notifications) / median(times.polling);
    printTable(
      "From a new issue to its process, on the bundles",
      modes.map((With) => ({
        With,
        "Median, ms": median(times[With]),
        "95th percentile": percentile(times[With], 0.95),
        ...(With === "notifications" && { Ratio: ratio, Target: verdict(ratio < targetRatio) }),
      })),
    );
  });
}
