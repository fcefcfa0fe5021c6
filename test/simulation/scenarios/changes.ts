/** Changes that end a wait without releasing the thing waited for, so no hand-off follows. */
import { minuteMs, secondMs } from "../../../lib/model/duration.js";
import type { World } from "../world/world.js";
import { type Scenarios, sceneConfig, setScene } from "./scene.js";

/** The first waiter is `exclusive`, and so keeps waiting. The runs behind it are confined. */
async function behindSilentHolder(
  world: World,
  { waiters, liveHolderSeconds }: { waiters: number; liveHolderSeconds: number },
): Promise<void> {
  const { addRunner, underWay, waiting, until, ledger } = await setScene(world, {
    settings: { staleAfter: "20s" },
    environments: { ...sceneConfig.environments, box: { kind: "sandbox" } },
    agents: { ...sceneConfig.agents, boxed: { adapter: "claude", environment: "box" } },
  });
  await addRunner("box");
  const { agent } = world.cast;
  world.cast.agent = (spec, canInspect) => ({
    ...agent(spec, canInspect),
    isSilent: spec.agentId === "bo",
  });
  const [project, sharedWorkspaceConcurrency] = ["open", "exclusive"] as const;
  await underWay(3_600, { project, assignee: "bo" });
  await underWay(liveHolderSeconds, { project });
  await waiting(1, { project, executionWorkspaceSettings: { sharedWorkspaceConcurrency } });
  for (let count = 0; count < waiters; count++) await waiting(1, { project, assignee: "boxed" });
  await until("only the head still waits", minuteMs, () => ledger.waiting.size === 1);
}

export const changeScenarios = {
  async "a config that moves an agent frees its run from the back of a wait queue"(world) {
    const environments = { ...sceneConfig.environments, away: { kind: "local" } } as const;
    const away = { adapter: "claude", environment: "away" } as const;
    const agents = { ada: away, bo: away };
    const { client, waiting } = await setScene(world, { environments, agents });
    await waiting(1);
    const behind = await waiting(1, { assignee: "bo" });
    const moved = { ...agents, bo: sceneConfig.agents.bo };
    await client.applyConfig({ config: { ...sceneConfig, environments, agents: moved } });
    await behind.reaches("succeeded");
  },

  async "moving a subtree from under a hold frees the runs in it"(world) {
    const { client, work, waiting } = await setScene(world);
    const top = await work(1, { assignee: null });
    await client.holdIssue(top.id);
    const middle = await work(1, { assignee: null, parent: top.id });
    await waiting(1, { parent: top.id });
    const leaf = await waiting(1, { parent: middle.id });
    await client.updateIssue(middle.id, { parent: null });
    await leaf.reaches("succeeded");
  },

  "a holder that goes stale fails each run that cannot wait for it, however far back": (world) =>
    behindSilentHolder(world, { waiters: 30, liveHolderSeconds: 1 }),

  "a live holder that leaves only a stale one fails each run that cannot wait for it": (world) =>
    behindSilentHolder(world, { waiters: 2, liveHolderSeconds: 41 }),

  async "the end of a teardown frees a run that wants the worktree on another volume"(world) {
    const { client, ledger, until, underWay, rest } = await setScene(world, {
      settings: { worktreeRetention: "1s" },
      environments: { ...sceneConfig.environments, far: { kind: "local" } },
      agents: { ...sceneConfig.agents, remote: { adapter: "claude", environment: "far" } },
    });
    (await world.addMachine("far", "other-disk")).start();
    world.cast.errand = () => ({ forMs: 20 * secondMs, result: () => ({ ok: true }) });
    const issue = await underWay(1, { project: "tree" });
    await client.updateIssue(issue.id, { status: "done" });
    await until("the teardown begins", minuteMs, () => {
      return ledger.all("worktree")[0]?.state === "removing";
    });
    await client.updateIssue(issue.id, { status: "todo", assignee: "remote" });
    await issue.reaches("deferred");
    await rest();
  },

  async "a person's run goes on when its blocker closes, though the cutoff skips that wake"(world) {
    const settings = { worktreeExecutionCutoff: "2030-01-01T00:00:00Z" };
    const { client, work, waiting } = await setScene(world, { settings });
    const blocker = await work(1, { assignee: null });
    const blocked = await waiting(1, { blockedBy: [blocker.id] });
    await client.updateIssue(blocker.id, { status: "done" });
    await blocked.reaches("succeeded");
  },
} satisfies Scenarios;
