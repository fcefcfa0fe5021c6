/**
 * The control plane behind its real API, on SQLite, with a clock that the test moves. The test
 * plays the runner, so no process starts. Nothing is delivered until `settle` or `advance`. A test
 * fails if a function makes a call that its IAM role would not allow.
 * Its runners have no `capabilities` unless they are given, as those of release 0.1.0 have none.
 * `copyOf` names a store's file to start from, and `onTable` is a table to use in place of SQLite's.
 */
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { createApi } from "../../lib/api/app.js";
import { createClient, paginate } from "../../lib/client/client.js";
import { createRunnerClient } from "../../lib/client/runner-client.js";
import { openEmbeddedStore } from "../../lib/embedded/store.js";
import type { ConfigInput } from "../../lib/model/config.js";
import { toMs } from "../../lib/model/duration.js";
import type { IssueRequest } from "../../lib/model/issue.js";
import type { LogFields } from "../../lib/model/log.js";
import type { RunResult, RunSpec } from "../../lib/model/protocol.js";
import { formatToken, hashToken } from "../../lib/model/token.js";
import {
  createClaimHandler,
  createRecoveryHandler,
  createWakeHandler,
} from "../../lib/plane/handlers/handlers.js";
import { sweep } from "../../lib/plane/handlers/sweep.js";
import { createPlane, type Plane } from "../../lib/plane/ports/plane.js";
import type { Table } from "../../lib/plane/ports/table.js";
import { createToken } from "../../lib/plane/requests/tokens.js";
import { asFunction } from "./as-function.js";
import { createManualQueue } from "./manual-queue.js";
import { scratchDirectory } from "./scratch.js";

type AgentInput = NonNullable<ConfigInput["agents"]>[string];

export function agent(extra: Partial<AgentInput> = {}): AgentInput {
  return { adapter: "process", command: ["true"], ...extra };
}

export const exclusiveProject = {
  workspace: { cwd: "/src/app" },
  executionWorkspacePolicy: {
    defaultMode: "shared_workspace",
    sharedWorkspaceConcurrency: "exclusive",
  },
} as const;

/** `app` is one exclusive folder, and `iso` has a worktree for each issue. */
export const baseConfig = {
  accounts: { team: {} },
  agents: {
    coder: agent({ account: "team", canDelegateTo: ["reviewer"] }),
    reviewer: agent({ canDelegateTo: ["coder"] }),
  },
  projects: { app: exclusiveProject, iso: { workspace: { cwd: "/src/iso" } } },
} satisfies ConfigInput;

export type World = Awaited<ReturnType<typeof createWorld>>;

export async function createWorld(
  overrides: ConfigInput = {},
  {
    online = true,
    copyOf = "",
    onTable = undefined as Table | undefined,
    capabilities = undefined as string[] | undefined,
    notificationQueues = undefined as Plane["notificationQueues"],
  } = {},
) {
  let time = Date.parse("2026-03-10T12:00:00Z");
  const now = () => time;
  const file = join(scratchDirectory(), "store.db");
  if (copyOf) copyFileSync(copyOf, file);
  const store = openEmbeddedStore(file, { now });
  const manual = createManualQueue(now);
  const logs: ({ level: string; message: string } & LogFields)[] = [];
  const [metrics, posts] = [[] as string[], [] as unknown[]];
  const at = (level: string) => (message: string, fields?: LogFields) =>
    logs.push({ ...fields, level, message });
  const table = { ...(onTable ?? store.table) };
  const plane = createPlane({
    ...{ table, queue: manual.queue, now, notificationQueues, sleep: async () => {} },
    log: { info: at("info"), warn: at("warn"), error: at("error") },
    count: (metric) => metrics.push(metric),
    post: (...args) => world.post(...args),
  });
  const denied: string[] = [];
  const sweeper = asFunction(plane, "sweep", denied);
  const handlers = {
    wake: createWakeHandler(asFunction(plane, "wake", denied)),
    claim: createClaimHandler(asFunction(plane, "claim", denied)),
    recovery: createRecoveryHandler(asFunction(plane, "recovery", denied)),
  };
  const app = createApi(asFunction(plane, "api", denied));
  const options = (token: string) => ({
    url: "http://localhost",
    token,
    fetch: async (url: string, init: RequestInit) => app.request(url, init),
  });
  const { token } = await createToken(plane, { name: "tester", role: "admin" });
  const [client, runnerApi] = [createClient(options(token)), createRunnerClient(options(token))];
  const runners = new Set<ReturnType<typeof createRunner>>();

  function createRunner(environment: string, volume: string, able = capabilities) {
    const leaseId = crypto.randomUUID();
    const site = { environment, leaseId, host: "box", volume, root: "/data", realPaths: {} };
    const sync = (extra = {}) =>
      runnerApi.sync({
        protocol: 1,
        ...site,
        draining: false,
        running: [],
        capabilities: able,
        ...extra,
      });
    const tokenOf = ({ runId }: { runId: string }) =>
      formatToken({ kind: "wlr", id: runId }, "a".repeat(32));

    async function take({ runId, claimId }: { runId: string; claimId: string }) {
      const { spec } = await runnerApi.startRun(runId, {
        leaseId,
        claimId,
        tokenHash: hashToken(tokenOf({ runId })),
      });
      return spec && started(spec);
    }
    function started(spec: RunSpec) {
      async function finish(result: Partial<RunResult> = {}) {
        const report = {
          ending: { outcome: "succeeded" } as const,
          ...result,
          leaseId,
          claimId: spec.claimId,
        };
        const { accepted } = await runnerApi.finishRun(spec.runId, report);
        await settle();
        return accepted;
      }
      return {
        ...spec,
        id: spec.runId,
        token: tokenOf(spec),
        client: createClient(options(tokenOf(spec))),
        finish,
        leaseId,
      };
    }
    /** Starts all that is on offer. */
    async function startAll() {
      await settle();
      const runs = [];
      for (const offer of (await sync()).offered) runs.push(await take(offer));
      return runs.filter((run) => run !== null);
    }
    async function start() {
      const runs = await startAll();
      expect(runs).toHaveLength(1);
      return runs[0]!;
    }
    return { leaseId, sync, take, startAll, start };
  }

  async function settle() {
    for (let count = 0; await manual.deliver(handlers); count++) {
      if (count > 20_000) throw new Error("The queues never went quiet.");
    }
  }

  /** Moves the clock, with a sweep each minute and a sync from each runner that is `online`. */
  async function advance(duration: string) {
    const end = time + toMs(duration);
    while (time < end) {
      await sweep(sweeper);
      const next = Math.min(end, time + 60_000);
      await settle();
      while (time < next) {
        time = Math.max(time, Math.min(next, ...manual.messages.map(({ at }) => at)));
        await settle();
      }
      for (const runner of runners) await runner.sync();
    }
  }

  async function connect(environment = "local", volume = "box", able = capabilities) {
    const runner = createRunner(environment, volume, able);
    await runner.sync();
    runners.add(runner);
    return runner;
  }

  async function runs(query = {}) {
    const all = [];
    for await (const run of paginate((cursor) => client.listRuns({ ...query, cursor })))
      all.unshift(run);
    return all;
  }

  const apply = async (config: ConfigInput, force = false) => {
    await client.applyConfig({ config: { ...baseConfig, ...config }, force });
    await settle();
  };
  if (!copyOf) await apply(overrides);
  const runner = online ? await connect() : createRunner("local", "box");

  const world = {
    ...{ plane, table, handlers, app, token, client, runnerApi, options, logs, metrics, posts },
    ...{ messages: manual.messages, dead: manual.dead, now, settle, advance, apply, connect, runs },
    file,
    runner,
    start: runner.start,
    startAll: runner.startAll,
    /** Stops syncing for a runner, as if it had died. */
    silence: (silenced = runner) => runners.delete(silenced),
    /** Moves the clock with nothing else happening. */
    skip(duration: string) {
      time += toMs(duration);
    },
    post: async (_url: string, body: unknown) => void posts.push(body),
    /** Set by a test that makes things fail. */
    expectsErrors: false,
    /** Assigned to `coder` in project `iso`, unless `fields` says otherwise. */
    async issue(fields: Partial<IssueRequest> = {}) {
      const issue = await client.createIssue({
        title: "Work",
        assignee: "coder",
        project: "iso",
        ...fields,
      });
      await settle();
      return issue;
    },
    /** The issue's latest run, once the queues are quiet. */
    async run(issue: { id: string }) {
      await settle();
      return (await runs({ issue: issue.id })).at(-1)!;
    },
    async wake(request: Parameters<typeof client.createWake>[0]) {
      const { id } = await client.createWake(request);
      await settle();
      return client.getWake(id);
    },
    async comment(issue: { id: string }, body = "More") {
      await client.createComment(issue.id, { body });
      await settle();
    },
  };
  // Each commit moves the clock a little, so that records made one after another differ in age.
  const commit = table.commit;
  table.commit = (each) => {
    time += 1;
    return commit(each);
  };
  onTestFinished(() => {
    store.close();
    expect(denied).toEqual([]);
    if (!world.expectsErrors) expect(logs.filter(({ level }) => level === "error")).toEqual([]);
  });
  return world;
}
