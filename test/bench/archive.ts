/** Issues go from SQLite to DynamoDB and back, by the built `export` and `import`. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { printTable, verdict } from "./figures.js";
import { type Bench, onBench, type StoreName, startDev } from "./rig.js";

const sizes = [1_000, 10_000];
const callers = 10;
const targetTimes = 1.5;

/** Loaded before the command, it writes the process's peak RSS in KiB as the process exits. */
const peakProbe = `process.on("exit", () =>
  require("fs").writeFileSync(process.env.PEAK_FILE, String(process.resourceUsage().maxRSS)));`;

type Dev = Awaited<ReturnType<typeof startDev>>;

function onDev<T>(store: StoreName, work: (dev: Dev) => Promise<T>) {
  const config = { projects: { app: {} } };
  return onBench(async (bench) => work(await startDev(bench, store, config, ["--no-runner"])));
}

async function fill({ client }: Dev, count: number) {
  const fillShare = async () => {
    for (let made = 0; made < count / callers; made++) {
      const fields = { title: `Issue ${made}`, project: "app", description: "Text. ".repeat(80) };
      const { id } = await client.createIssue(fields);
      await client.createComment(id, { body: "A comment. ".repeat(20) });
    }
  };
  await Promise.all(Array.from({ length: callers }, fillShare));
}

/** Returns the command's peak memory, in MiB. */
async function run({ root, spawn }: Bench, { url, token }: Dev, ...args: string[]) {
  const [probe, peak] = [join(root, "probe.cjs"), join(root, "peak")];
  writeFileSync(probe, peakProbe);
  const env = { WAKELOCK_URL: url, WAKELOCK_TOKEN: token, PEAK_FILE: peak };
  const { code, output } = await spawn(args, { ...env, NODE_OPTIONS: `-r ${probe}` }).finished();
  if (code !== 0) throw new Error(`wakelock ${args.join(" ")} failed:\n${output}`);
  return Number(readFileSync(peak, "utf8")) / 1024;
}

function roundTrip(count: number) {
  return onBench(async (bench) => {
    const first = await onDev("embedded", async (dev) => {
      await fill(dev, count);
      return run(bench, dev, "export", "first");
    });
    const move = (store: StoreName, from: string, to: string) =>
      onDev(store, async (dev) => [
        await run(bench, dev, "import", from),
        await run(bench, dev, "export", to),
      ]);
    const [there, back] = [
      await move("emulators", "first", "second"),
      await move("embedded", "second", "third"),
    ];
    const [before, after] = ["first", "third"].map((name) =>
      readFileSync(join(bench.root, name), "utf8").replace(/.*/, ""),
    );
    const issues = after!.match(/^\{"type":"issue"/gm)?.length;
    if (before !== after || issues !== count) throw new Error(`${count} issues came back changed.`);
    console.log(`${count} issues came back unchanged.`);
    return [first, ...there, ...back];
  });
}

export async function measureArchive() {
  const [few, many] = [await roundTrip(sizes[0]!), await roundTrip(sizes[1]!)];
  const names = [
    "Export from SQLite",
    "Import to DynamoDB",
    "Export from DynamoDB",
    "Import to SQLite",
  ];
  const rows = names.map((Command, index) => {
    const Times = many[index]! / few[index]!;
    const peaks = { "1,000 issues": few[index]!, "10,000 issues": many[index]! };
    return { Command, ...peaks, Times, Target: verdict(Times <= targetTimes) };
  });
  printTable("The command's peak memory, in MiB", rows);
}
