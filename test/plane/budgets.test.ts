import { expect, test } from "vitest";
import { agent, baseConfig, createWorld, type World } from "../support/world.js";

async function spend(world: World, usage = { costUsd: 0, tokens: 0 }) {
  await world.issue();
  await (await world.start()).finish({ usage });
}

const scopes = {
  installation: (budget: object) => ({ settings: { budget } }),
  "agent:coder": (budget: object) => ({
    agents: { ...baseConfig.agents, coder: agent({ budget }) },
  }),
  "project:iso": (budget: object) => ({
    projects: { iso: { ...baseConfig.projects.iso, budget } },
  }),
};

test.each([
  ["installation", { monthlyUsd: 1 }],
  ["agent:coder", { monthlyTokens: 100 }],
  ["project:iso", { monthlyRuns: 10 }],
] as const)(
  "the budget of %s, %o, warns once at four fifths and defers when it is used up",
  async (scope, budget) => {
    const config = scopes[scope](budget);
    const settings = {
      ...("settings" in config && config.settings),
      webhookUrl: "http://127.0.0.1/hook",
    };
    const world = await createWorld({ ...config, settings });
    const warnings = [];
    for (let count = 0; count < 10; count++) {
      await spend(world, { costUsd: 0.1, tokens: 10 });
      warnings.push(world.posts.filter(({ event }) => event === "budget_warning").length);
    }
    expect(warnings).toEqual([0, 0, 0, 0, 0, 0, 0, 1, 1, 1]);
    expect((await world.client.getStatus()).spend).toContainEqual({
      scope,
      budget,
      costUsd: 1,
      tokens: 100,
      runs: 10,
      state: "blocked",
    });
    expect((await world.run(await world.issue())).deferral).toMatchObject({
      reason: "budget.blocked",
      waitingFor: `budget:${scope}`,
    });
  },
);

test("a new month lets the deferred work go on by itself", async () => {
  const world = await createWorld(scopes.installation({ monthlyRuns: 1 }));
  await spend(world);
  world.skip(`${Date.parse("2026-03-31T23:50:00Z") - world.now()}ms`);
  await world.runner.sync();
  await world.issue();
  await world.advance("9m");
  expect(await world.startAll()).toEqual([]);
  await world.advance("61s");
  expect(await world.startAll()).toHaveLength(1);
});

test("a run counts from its claim, so a burst does not pass a budget of runs", async () => {
  const world = await createWorld(scopes["agent:coder"]({ monthlyRuns: 2 }));
  for (let count = 0; count < 4; count++) await world.issue();
  expect(await world.startAll()).toHaveLength(2);
});

test("a run that is handed back gives its count to one that waits for the budget, at once", async () => {
  const world = await createWorld(scopes["agent:coder"]({ monthlyRuns: 1 }));
  await world.issue();
  const waiting = await world.issue();
  await (await world.start()).finish({ ending: { outcome: "workspace_busy" } });
  expect((await world.start()).issue?.id).toBe(waiting.id);
});

test("a run is told what is left of its tightest budget", async () => {
  const world = await createWorld({
    ...scopes.installation({ monthlyUsd: 50 }),
    ...scopes["agent:coder"]({ monthlyUsd: 5 }),
  });
  await spend(world, { costUsd: 2, tokens: 7 });
  await world.issue();
  expect((await world.start()).remainingBudget).toEqual({ costUsd: 3, tokens: null });
});

test("an alert is posted again until the webhook takes it, and then no more", async () => {
  const world = await createWorld({ settings: { webhookUrl: "http://127.0.0.1/hook" } });
  const accept = world.post;
  world.post = () => Promise.reject(new Error("The webhook answered 502."));
  world.silence();
  await world.advance("4m");
  expect(world.posts).toEqual([]);
  world.post = accept;
  await world.advance("30m");
  expect(world.posts).toMatchObject([
    { event: "runner_offline", environment: "local", id: expect.any(String) },
  ]);
});
