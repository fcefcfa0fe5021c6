/** Start, throughput and hand-off, each beside bare spawns of the same command. */
import { bareSpawns, type Command, node, shell } from "./commands.js";
import { median, percentile, printTable, verdict } from "./figures.js";
import { onBench, type StoreName } from "./rig.js";
import { agentCount, startWorkload } from "./workload.js";

const targets = { startTimes: 10, throughputPercent: 10, handOffTimes: 15 };

const counts = {
  embedded: { warmUp: 200, samples: 60, burst: 500 },
  emulators: { warmUp: 50, samples: 30, burst: 100 },
};

export async function measureSpeed(store: StoreName) {
  const results = [await measure(store, shell), await measure(store, node)];
  const rowsOf = (name: keyof (typeof results)[number]) => results.map((result) => result[name]);
  printTable(`New issue to process start, ${store}`, rowsOf("start"));
  printTable(`Runs a second with ${agentCount} agents, ${store}`, rowsOf("throughput"));
  printTable(`Hand-off of a folder, ${store}`, rowsOf("handOff"));
}

function measure(store: StoreName, command: Command) {
  return onBench(async (bench) => {
    const { warmUp, samples, burst } = counts[store];
    const workload = await startWorkload(bench, store, command);
    /** The targets are for the embedded store. On emulators the count says more than the time. */
    const lastColumn = (isMet: boolean, requests: number): Record<string, string | number> =>
      store === "embedded" ? { Target: verdict(isMet) } : { "Round trips": requests };

    async function beside(spans: { ms: number; requests: number }[], mostTimes: number) {
      const { startMs } = await bareSpawns(bench.root, command, samples);
      const times = spans.map(({ ms }) => ms);
      const ratio = median(times) / startMs;
      return {
        Command: command.name,
        "Median ms": median(times),
        "95th percentile": percentile(times, 0.95),
        "Bare spawn ms": startMs,
        Times: ratio,
        ...lastColumn(ratio <= mostTimes, median(spans.map(({ requests }) => requests))),
      };
    }

    await workload.burst(warmUp);
    const start = await beside(await workload.starts(samples), targets.startTimes);
    const handOff = await beside(await workload.handOffs(samples), targets.handOffTimes);
    const { ms, requests } = await workload.burst(burst);
    const bare = await bareSpawns(bench.root, command, burst, agentCount);
    const perSecond = (1_000 * burst) / ms;
    const percent = (100 * perSecond) / bare.perSecond;
    const throughput = {
      Command: command.name,
      Runs: perSecond,
      "Bare spawns": bare.perSecond,
      Percent: percent,
      ...lastColumn(percent >= targets.throughputPercent, requests / burst),
    };
    return { start, handOff, throughput };
  });
}
