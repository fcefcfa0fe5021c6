/** Helpers that set up and inspect a scenario. Every checker watches it, as it does a seed. */
import assert from "node:assert";
import type { ConfigInput } from "../../../lib/model/config.js";
import { formatDuration, secondMs } from "../../../lib/model/duration.js";
import type { IssueRequest } from "../../../lib/model/issue.js";
import type { Run } from "../../../lib/model/stored/run.js";
import { awaitRest } from "../checks/progress.js";
import { succeedsAfter } from "../world/cast.js";
import type { Call } from "../world/faults.js";
import type { World } from "../world/world.js";

export type Scenarios = Record<string, (world: World) => Promise<void>>;

const roomy = { adapter: "claude", maxConcurrentRuns: 1_000 } as const;
const sharing = (cwd: string, sharedWorkspaceConcurrency: "exclusive" | "auto") => ({
  workspace: { cwd },
  executionWorkspacePolicy: { sharedWorkspaceConcurrency },
});

export const sceneConfig = {
  environments: { local: { kind: "local", maxConcurrentRuns: 1_000 } },
  agents: { ada: roomy, bo: roomy, solo: { adapter: "claude", maxConcurrentRuns: 1 } },
  projects: {
    app: sharing("/src/app", "exclusive"),
    open: sharing("/src/open", "auto"),
    tree: { workspace: { cwd: "/src/tree" } },
  },
} satisfies ConfigInput;

/** Starts one runner. An issue's title is the number of seconds that its runs take. */
export async function setScene(world: World, more: ConfigInput = {}, { runners = 1 } = {}) {
  const { ledger, stage } = world;
  const { time, faults } = stage;
  const client = await world.install({ ...sceneConfig, ...more });
  world.cast.agent = ({ issue }) => succeedsAfter(Number(issue?.title) * secondMs);

  async function until(what: string, withinMs: number, test: () => unknown): Promise<void> {
    const endsAt = time.now + withinMs;
    while (!test()) {
      assert(time.now < endsAt, `Not within ${formatDuration(withinMs)}: ${what}.`);
      await time.sleep(50);
    }
  }

  async function addRunner(environment = "local") {
    const machine = await world.addMachine(environment);
    machine.start();
    const hasLease = () => ledger.all("lease").some(({ host }) => host === machine.name);
    await until("a runner has a lease", 5 * secondMs, hasLease);
    return machine;
  }

  /** Creates an issue, by default for `ada` in the exclusive folder. */
  async function work(seconds: number, fields: Partial<IssueRequest> = {}) {
    const request = { title: String(seconds), assignee: "ada", project: "app", ...fields };
    const { id, identifier } = await client.createIssue(request);
    const runs = () => ledger.all("run").filter(({ issueId }) => issueId === id);
    const reaches = (status: Run["status"], withinMs = 10 * secondMs) =>
      until(`${identifier} has a ${status} run`, withinMs, () =>
        runs().some((run) => run.status === status),
      );
    return {
      id,
      runs,
      reaches,
      run: () => runs()[0]!,
      statuses: () => runs().map((r) => r.status),
    };
  }

  async function underWay(seconds: number, fields: Partial<IssueRequest> = {}) {
    const issue = await work(seconds, fields);
    await until("a process starts", 10 * secondMs, () =>
      world.processes.given.has(issue.run()?.id),
    );
    return issue;
  }

  async function waiting(seconds: number, fields: Partial<IssueRequest> = {}) {
    const issue = await work(seconds, fields);
    await issue.reaches("deferred");
    return issue;
  }

  for (let count = 0; count < runners; count++) await addRunner();
  return {
    ...{ client, ledger, time, faults, until, addRunner, work, underWay, waiting },
    machine: world.machines[0]!,
    rest: () => awaitRest(world),
  };
}

/** Matches a commit that writes a record with this in its JSON. */
export function writing(text: string): (call: Call) => boolean {
  return ({ commit }) =>
    commit?.actions.some((each) => each.type === "put" && each.item.data.includes(text)) ?? false;
}

export function putting(status: Run["status"]): (call: Call) => boolean {
  return writing(`"status":"${status}"`);
}

export function requesting(ending: string): (call: Call) => boolean {
  return ({ kind, target }) => kind === "http" && target.endsWith(ending);
}

export function claimMessageFor(runId: string): (call: Call) => boolean {
  return ({ target }) => target.startsWith(`{"runId":"${runId}"`);
}

export function hiding({ target }: Call): boolean {
  return target.startsWith("hidden ");
}
