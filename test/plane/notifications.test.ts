/** Who is notified through the pool of queues, and who may listen. */
import { expect, test } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import { agent, baseConfig, createWorld } from "../support/world.js";

const local = { kind: "local" } as const;
const threeEnvironments = {
  environments: { local, second: local, third: local },
  agents: Object.fromEntries(
    ["local", "second", "third"].map((environment) => [environment, agent({ environment })]),
  ),
};

async function withTwoQueues(config: ConfigInput = {}) {
  const sent: [queue: number, copies: number][] = [];
  const pool = {
    count: 2,
    send: async (queue: number, copies: number) => void sent.push([queue, copies]),
    signReceive: async (queue: number) => ({ url: `queue ${queue}`, headers: {}, body: "" }),
  };
  const world = await createWorld(config, { notificationQueues: pool });
  sent.length = 0;
  return Object.assign(world, { sent, pool });
}

test("each environment has a queue of its own, and apply names those beyond the pool", async () => {
  const world = await withTwoQueues(threeEnvironments);
  const urls = [];
  for (const name of ["local", "second", "third"]) {
    const runner = await world.connect(name);
    await world.issue({ assignee: name });
    urls.push((await runner.sync()).notifications?.url);
    await runner.start();
  }
  expect(urls).toEqual(["queue 0", "queue 1", undefined]);
  expect(world.sent).toEqual([
    [0, 1],
    [1, 1],
  ]);
  const config = { ...baseConfig, ...threeEnvironments };
  expect((await world.client.applyConfig({ config })).warnings).toEqual([
    expect.stringMatching(/^environments.third: its runners poll.*notificationQueues/),
  ]);
});

test("a cancellation and a new config notify too", async () => {
  const world = await withTwoQueues();
  await world.issue();
  await world.client.cancelRun((await world.start()).id);
  await world.apply({ settings: { lease: "3m" } });
  expect(world.sent).toEqual(Array(3).fill([0, 1]));
});

test.each([{ draining: true }, { shortage: "The disk is full." }])(
  "a runner that takes no work may not listen: %j",
  async (state) => {
    const world = await withTwoQueues();
    expect(await world.runner.sync(state)).not.toHaveProperty("notifications");
  },
);

test.each([
  { runners: 10, volumes: 1, sent: [[0, 1]] },
  { runners: 11, volumes: 1, sent: [] },
  { runners: 3, volumes: 2, sent: [[0, 3]] },
  { runners: 10, volumes: 10, sent: [[0, 10]] },
  { runners: 11, volumes: 11, sent: [] },
])("$runners runners on $volumes volumes are sent $sent", async ({ runners, volumes, sent }) => {
  const world = await withTwoQueues();
  for (let index = 1; index < runners; index++)
    await world.connect("local", index % volumes === 0 ? "box" : `host-${index % volumes}`);
  await world.advance("30s");
  await world.issue();
  expect(world.sent).toEqual(sent);
  // A runner that listened in vain would sync less often than one that polls.
  expect("notifications" in (await world.runner.sync())).toBe(sent.length > 0);
});

test("a pool that fails holds up neither a claim nor a sync", async () => {
  const world = await withTwoQueues();
  world.pool.send = world.pool.signReceive = () => Promise.reject(new Error("Refused"));
  await world.issue();
  expect(await (await world.start()).finish()).toBe(true);
});
