/** What a merge adds to its git and verify commands, with few merges waiting and with many. */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Client, paginate } from "../../lib/client/client.js";
import type { ConfigInput } from "../../lib/model/config.js";
import { createRepository } from "../support/scratch.js";
import { until } from "../support/until.js";
import { now, readMarks, shell } from "./commands.js";
import { median, printTable, sum, verdict } from "./figures.js";
import { type Bench, onBench, type StoreName, startDev } from "./rig.js";

const targetTimes = 1.5;
/** The merges that are timed in each queue. The short queue has only these, and one before them. */
const samples = 7;
const longQueue: Record<StoreName, number> = { embedded: 60, emulators: 30 };
const pace = { everyMs: 200, timeoutMs: 300_000 };

type Span = Record<"startedAt" | "endedAt", number>;

function mergeConfig({ root }: Bench): ConfigInput {
  const command = ["sh", "-c", 'touch "$WAKELOCK_RUN_ID" && git add . && git commit -m Work'];
  const hold = `while [ -e "${root}/hold" ]; do sleep 0.1; done`;
  const env = { MARKS: join(root, "marks") };
  return {
    agents: { coder: { adapter: "process", command, env, maxConcurrentRuns: 4 } },
    projects: {
      app: {
        workspace: { cwd: createRepository(join(root, "app")) },
        verify: { command: `${hold}; exec bash -c '${shell.argv.at(-1)}'` },
        merge: {},
      },
    },
  };
}

/** When each git process ran, by its own trace. */
function readGitSpans(file: string): Span[] {
  const lines = readFileSync(file, "utf8").split("\n").slice(0, -1);
  const exits = lines.filter((line) => line.startsWith('{"event":"atexit"'));
  return exits.map((line) => {
    const { time, t_abs: seconds } = JSON.parse(line);
    // `Date` would drop the microseconds.
    const endedAt = Date.parse(`${time.slice(0, 19)}Z`) + 1_000 * Number(time.slice(19, -1));
    return { startedAt: endedAt - 1_000 * seconds, endedAt };
  });
}

/** How much of `period` has at least one of `spans`. They overlap, since git starts other gits. */
function coveredMs(spans: readonly Span[], period: Span) {
  let reached = period.startedAt;
  const parts = spans
    .toSorted((a, b) => a.startedAt - b.startedAt)
    .map(({ startedAt, endedAt }) => {
      const [from, to] = [Math.max(startedAt, reached), Math.min(endedAt, period.endedAt)];
      reached = Math.max(reached, to);
      return Math.max(0, to - from);
    });
  return sum(parts);
}

async function countOf(list: (cursor?: string) => Promise<{ items: unknown[]; cursor?: string }>) {
  let count = 0;
  for await (const _ of paginate(list)) count++;
  return count;
}

async function createChanges(client: Client, count: number) {
  const ids: string[] = [];
  while (ids.length < count) {
    ids.push((await client.createIssue({ title: "Add", project: "app", assignee: "coder" })).id);
  }
  const ready = () => countOf((cursor) => client.listIssues({ status: "in_review", cursor }));
  await until("the changes", async () => (await ready()) === count, pace);
  return ids;
}

export function measureMerges(store: StoreName) {
  return onBench(async (bench) => {
    const [hold, marks, trace] = ["hold", "marks", "trace"].map((name) => join(bench.root, name));
    const { client, aws } = await startDev(bench, store, mergeConfig(bench));
    const answeredAt: number[] = [];
    aws?.observe(() => answeredAt.push(now()));
    // All worktrees are made first, so that git has as many to list for either queue.
    const short = samples + 1;
    const changes = await createChanges(client, 2 * short + longQueue[store]);
    // Git reads this setting only from the user's config, and `dev` has the root as its XDG_CONFIG_HOME.
    mkdirSync(join(bench.root, "git"));
    writeFileSync(join(bench.root, "git/config"), `[trace2]\n\teventTarget = ${trace}\n`);

    /** The first merge is held in `verify` until all the others wait for their target. */
    async function timeQueue(length: number) {
      const ids = changes.splice(0, length);
      for (const file of [hold, marks, trace]) writeFileSync(file, "");
      for (const id of ids) await client.mergeIssue(id, {});
      const waiting = () => countOf((cursor) => client.listRuns({ status: "deferred", cursor }));
      await until("the queue", async () => (await waiting()) === length - 1, pace);
      rmSync(hold);
      await until("the merges", () => readMarks(marks).length > samples, pace);
      if (length === short) {
        const isMerged = async () => (await client.getIssue(ids.at(-1)!)).status === "done";
        await until("the last merge", isMerged, pace);
      }

      const verifications = readMarks(marks).slice(0, samples + 1);
      const commands = [...verifications, ...readGitSpans(trace)];
      const merges = verifications.slice(1).map(({ endedAt }, index) => {
        const startedAt = verifications[index]!.endedAt;
        const commandsMs = coveredMs(commands, { startedAt, endedAt });
        const requests = answeredAt.filter((at) => at > startedAt && at <= endedAt).length;
        return { commandsMs, addedMs: endedAt - startedAt - commandsMs, requests };
      });
      const of = (field: keyof (typeof merges)[number]) =>
        median(merges.map((each) => each[field]));
      return {
        Queue: length,
        "Git and verify, ms": of("commandsMs"),
        "Added, ms": of("addedMs"),
        "Added, times those": of("addedMs") / of("commandsMs"),
        ...(aws && { "Round trips": of("requests") }),
      };
    }

    // Or the long queue would gain from the compiler's warming up.
    await timeQueue(short);
    const [few, many] = [await timeQueue(short), await timeQueue(longQueue[store])];
    const times = many["Added, ms"] / few["Added, ms"];
    const growth = { "Times the short queue's": times, Target: verdict(times <= targetTimes) };
    printTable(`A merge, on the ${store === "embedded" ? "embedded store" : store}`, [
      few,
      { ...many, ...growth },
    ]);
  });
}
