/** `npm run soak -- [MINUTES]`: real runners and processes, through the AWS SDK, under faults. */
import { randomInt } from "node:crypto";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, paginate } from "../../lib/client/client.js";
import { minuteMs, toMs } from "../../lib/model/duration.js";
import { isFinal, type RunView } from "../../lib/model/run.js";
import type { FaultName } from "../support/emulators-faults.js";
import { readMarks } from "../support/installation-agent.js";
import type { CliProcess } from "../support/installation-process.js";
import { createRepository } from "../support/scratch.js";
import { printTable } from "./figures.js";
import { type Bench, onBench, startDev } from "./rig.js";
import { breachesOf, unanswered } from "./soak-judge.js";
import { createLoad, persist, runsPerAgent, soakConfig } from "./soak-load.js";

const lease = "10s";
const runnerCount = 3;
/** The share that meets each fault, of the requests that can. */
const faultShares: Partial<Record<FaultName, number>> = {
  throttle: 0.02,
  conflict: 0.05,
  lostReply: 0.02,
  error: 0.01,
  lostMessages: 0.02,
  partialBatch: 0.02,
  unprocessedKeys: 0.05,
};
const people = { count: 4, meanGapMs: 1_000 };
/** Keeps a slow machine from piling up more than it can finish. */
const mostUnanswered = 60;
/** Outlasts all of a run's retries, and a receive whose reply was lost. */
const settleMs = 6 * minuteMs;

const minutes = Number(process.argv[2] ?? 10);
if (!(minutes > 0 && minutes <= 24 * 60)) {
  console.error(
    `"${process.argv[2]}" is no length for a soak. Give up to 1440 minutes, as in 0.5.`,
  );
  process.exit(2);
}

/**
 * Each runner has locks of its own, as if on a machine of its own with the folders on a shared
 * volume. So the control plane and the lease have no operating-system lock to hide behind.
 */
function createFleet(bench: Bench, { url, token }: { url: string; token: string }) {
  const all: CliProcess[] = [];
  function start(index: number) {
    const home = join(bench.root, `runner${index}`);
    const env = { WAKELOCK_URL: url, WAKELOCK_TOKEN: token, WAKELOCK_LOCK_DIR: `${home}-locks` };
    all.push(bench.spawn(["runner", "--environment", "local", "--data", home], env));
    return all.at(-1)!;
  }
  const runners = Array.from({ length: runnerCount }, (_, index) => start(index));
  const harms = { "Runners killed": 0, "Runners frozen": 0 };

  /** For up to two leases, so that half of the time its lease lapses. */
  async function harm(index: number) {
    const runner = runners[index]!;
    if (runner.hasExited()) throw new Error(`A runner exited by itself:\n${runner.output()}`);
    const freezes = Math.random() < 1 / 3;
    harms[freezes ? "Runners frozen" : "Runners killed"] += 1;
    runner.signal(freezes ? "SIGSTOP" : "SIGKILL");
    await sleep(randomInt(2 * toMs(lease)));
    if (freezes) runner.signal("SIGCONT");
    else runners[index] = start(index);
  }
  return { all, harms, harm };
}

async function allRuns(client: Client) {
  const runs: RunView[] = [];
  const page = (cursor?: string) => persist(() => client.listRuns({ cursor }));
  for await (const run of paginate(page)) runs.push(run);
  return runs;
}

async function soak(bench: Bench) {
  const control = join(bench.root, "control");
  mkdirSync(control);
  const config = soakConfig(control, lease, (name) => createRepository(join(bench.root, name)));
  const plane = await startDev(bench, "emulators", config, ["--no-runner"]);
  const { client, aws } = plane;
  const fleet = createFleet(bench, plane);
  const load = createLoad(client);
  const marks = () => readMarks(join(control, "marks"));
  const owed = () => unanswered(load.accepted, marks()).length;

  const faults = Object.entries(faultShares).map(([name, share]) => {
    const when = () => Math.random() < share;
    return { name, ...aws!.inject({ fault: name as FaultName, when, times: Infinity }) };
  });
  const endsAt = Date.now() + minutes * minuteMs;
  async function repeat(meanGapMs: number, act: () => unknown) {
    while (Date.now() < endsAt) {
      await act();
      await sleep(randomInt(2 * meanGapMs));
    }
  }
  const ask = () => owed() < mostUnanswered && load.act();
  const progress = setInterval(() => {
    console.log(`${load.accepted.length} wakes accepted, and ${owed()} not yet answered`);
  }, minuteMs).unref();
  await Promise.all([
    ...Array.from({ length: people.count }, () => repeat(people.meanGapMs, ask)),
    repeat(toMs(lease) / 2, () => fleet.harm(randomInt(runnerCount))),
  ]);

  aws!.clearFaults();
  const calmAt = Date.now();
  const unfinished = async () => (await allRuns(client)).filter(({ status }) => !isFinal(status));
  while (Date.now() < calmAt + settleMs && (owed() > 0 || (await unfinished()).length > 0)) {
    await sleep(2_000);
  }
  clearInterval(progress);

  const runs = await allRuns(client);
  const statuses = [...new Set(runs.map(({ status }) => status))];
  const breaches = {
    ...breachesOf(load.accepted, marks(), runsPerAgent),
    "Runs that never ended": await unfinished(),
    "Dead letters": (await client.listDeadLetters()).items,
  };
  const counts = [
    ["Wakes accepted", load.accepted.length],
    ["Processes started", marks().filter(({ event }) => event === "start").length],
    ...statuses.map((is) => [`Runs ${is}`, runs.filter(({ status }) => status === is).length]),
    ...faults.map(({ name, hits }) => [`Injected: ${name}`, hits()]),
    ...Object.entries(fleet.harms),
    ["Seconds to settle", (Date.now() - calmAt) / 1_000],
    ...Object.entries(breaches).map(([name, cases]) => [name, cases.length]),
  ];
  printTable(
    `A soak of ${minutes} minutes`,
    counts.map(([What, Count]) => ({ What: What!, Count: Count! })),
  );
  if (load.accepted.length > 0 && Object.values(breaches).flat().length === 0) return;

  const file = join(mkdtempSync(join(tmpdir(), "wakelock-soak-")), "evidence.json");
  const logs = [plane.dev, ...fleet.all].map((child) => child.output().split("\n"));
  writeFileSync(file, JSON.stringify({ breaches, runs, marks: marks(), logs }, null, 2));
  console.error(`\nThe soak failed. The breaches, runs, marks and logs are in ${file}.`);
  process.exitCode = 1;
}

await onBench(soak);
