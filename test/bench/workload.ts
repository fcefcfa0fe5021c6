/** Ten agents that run a trivial command, and the ways in which the bench gives them work. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../lib/client/client.js";
import type { ConfigInput } from "../../lib/model/config.js";
import { createRepository } from "../support/scratch.js";
import { until } from "../support/until.js";
import { type Command, now, readMarks } from "./commands.js";
import { type Bench, type StoreName, startDev } from "./rig.js";

export const agentCount = 10;

/** Long enough for the last run to be reported, so that the next finds the product idle. */
const restMs: Record<StoreName, number> = { embedded: 30, emulators: 150 };

const agentName = (index: number) => `agent${index % agentCount}`;

export function workloadConfig({ root }: Bench, { argv: command }: Command): ConfigInput {
  const env = { MARKS: join(root, "marks") };
  const agent = { adapter: "process" as const, command, env, maxConcurrentRuns: 1 };
  return {
    environments: { local: { kind: "local", maxConcurrentRuns: agentCount } },
    agents: Object.fromEntries(Array.from({ length: agentCount }, (_, i) => [agentName(i), agent])),
    projects: {
      later: {},
      shared: {
        workspace: { cwd: createRepository(join(root, "shared")) },
        executionWorkspacePolicy: {
          defaultMode: "shared_workspace",
          sharedWorkspaceConcurrency: "exclusive",
        },
      },
    },
  };
}

/** Deals the issues out to the agents, from as many callers as there are agents. */
export async function createIssues(client: Client, count: number, fields = {}) {
  const createFor = async (_: unknown, caller: number) => {
    for (let index = caller; index < count; index += agentCount) {
      await client.createIssue({ title: "Do nothing", assignee: agentName(index), ...fields });
    }
  };
  await Promise.all(Array.from({ length: agentCount }, createFor));
}

/** Does `act`, and waits for that many processes. It asks the product nothing meanwhile. */
export async function marksOf({ root }: Bench, count: number, act: () => Promise<unknown>) {
  const file = join(root, "marks");
  writeFileSync(file, "");
  const askedAt = now();
  await act();
  const all = () => {
    const marks = readMarks(file);
    return marks.length >= count && marks;
  };
  const pace = { everyMs: count === 1 ? 25 : 200, timeoutMs: 60_000 + count * 1_000 };
  return { askedAt, marks: await until(`${count} processes`, all, pace) };
}

export type Workload = Awaited<ReturnType<typeof startWorkload>>;

export async function startWorkload(bench: Bench, store: StoreName, command: Command) {
  const product = await startDev(bench, store, workloadConfig(bench, command));
  const { client, aws } = product;
  const rest = () => sleep(restMs[store]);
  const answeredAt: number[] = [];
  aws?.observe(() => answeredAt.push(now()));

  /** A stretch of time, and the requests to DynamoDB and SQS that were answered in it. */
  const span = (from: number, to: number) => ({
    ms: to - from,
    requests: answeredAt.filter((at) => at >= from && at <= to).length,
  });

  return {
    ...product,

    /** From each `POST /v1/issues` to its process's first mark, one issue at a time. */
    async starts(count: number) {
      const spans = [];
      while (spans.length < count) {
        const { askedAt, marks } = await marksOf(bench, 1, () => createIssues(client, 1));
        spans.push(span(askedAt, marks[0]!.startedAt));
        await rest();
      }
      return spans;
    },

    /** From the first `POST /v1/issues` of a burst to the last process's last mark. */
    async burst(count: number) {
      const { askedAt, marks } = await marksOf(bench, count, () => createIssues(client, count));
      await rest();
      return span(askedAt, marks.at(-1)!.endedAt);
    },

    /** From each process's last mark to the next one's first, with all waiting for one folder. */
    async handOffs(count: number) {
      const { marks } = await marksOf(bench, count + 1, async () => {
        await client.pause({ project: "shared" });
        await createIssues(client, count + 1, { project: "shared" });
        const waiting = () => client.listRuns({ status: "deferred", limit: count + 1 });
        await until("all to wait", async () => (await waiting()).items.length > count);
        await client.resume({ project: "shared" });
      });
      await rest();
      return marks.slice(1).map((mark, index) => span(marks[index]!.endedAt, mark.startedAt));
    },
  };
}
