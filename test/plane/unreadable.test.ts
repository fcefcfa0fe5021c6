/** What another version stored, or something damaged, can be read around and repaired. */
import { expect, test } from "vitest";
import * as z from "zod";
import { Config } from "../../lib/model/config.js";
import { parseTolerantly } from "../../lib/model/tolerant.js";
import { createToken } from "../../lib/plane/requests/tokens.js";
import { editItem, editRecord, keyOf, onBothStores, storeConfig } from "../support/stored-items.js";
import { agent, baseConfig, createWorld, type World } from "../support/world.js";

const installation = keyOf("installation", "current");

const damages: Record<string, [(world: World) => Promise<unknown>, RegExp]> = {
  "an unknown adapter": [
    ({ table }) => storeConfig(table, { agents: { coder: { adapter: "future" } } }),
    /agents\.coder\.adapter/,
  ],
  "a revision in a newer format": [
    async ({ table }) => editItem(table, await storeConfig(table, {}), () => ({ format: 2 })),
    /has format 2/,
  ],
  "a missing revision": [
    ({ table }) => editRecord(table, installation, (old: object) => ({ ...old, revision: "gone" })),
    /gone is missing/,
  ],
  "an installation that is not JSON": [
    ({ table }) => editItem(table, installation, () => ({ data: "{" })),
    /installation#current - is damaged/,
  ],
};

onBothStores((open) => {
  test("a config with a newer version's keys runs work, and apply removes them", async () => {
    const world = await open();
    const env = { TOKEN: { secret: "T", version: 2 } };
    await storeConfig(world.table, {
      ...baseConfig,
      webhooks: {},
      agents: { ...baseConfig.agents, coder: { ...baseConfig.agents.coder, memory: "8G", env } },
    });
    const unknownKeys = ["agents.coder.env.TOKEN.version", "agents.coder.memory", "webhooks"];
    const stored = await world.client.getConfig();
    expect(stored.unknownKeys?.sort()).toEqual(unknownKeys);
    expect(world.logs).toContainEqual(
      expect.objectContaining({ keys: expect.stringContaining("webhooks") }),
    );
    await world.issue();
    expect((await world.start()).agent.env).toEqual({ TOKEN: { secret: "T" } });

    expect((await world.client.applyConfig({ config: stored.config })).changed).toBe(true);
    expect(await world.client.getConfig()).not.toHaveProperty("unknownKeys");
  });

  test.each(Object.keys(damages))(
    "with %s, calls say what to do, and apply repairs it",
    async (name) => {
      const [damage, cause] = damages[name]!;
      const world = await open();
      world.expectsErrors = true;
      await world.issue();
      await damage(world);
      for (const call of [() => world.client.getStatus(), () => world.runner.sync()]) {
        const error = await call().catch((thrown) => thrown);
        expect(error).toMatchObject({ status: 500, code: "config_unreadable" });
        expect(error.message).toMatch(cause);
        expect(error.message).toContain("wakelock apply");
      }
      await createToken(world.plane, { name: "rescuer", role: "admin" });
      const { revision: ifRevision, problem } = await world.client.getConfig();
      expect(problem).toMatch(cause);
      await expect(world.client.applyConfig({ config: {}, ifRevision })).rejects.toMatchObject({
        code: "would_strand_work",
      });
      await world.client.applyConfig({ config: baseConfig, ifRevision });
      expect((await world.client.getStatus()).live).toHaveLength(1);
    },
  );

  test("lists and the status leave out an item that cannot be read, and name it", async () => {
    const world = await open();
    const { client, table } = world;
    const [good, bad] = [await world.issue(), await world.issue()];
    for (const body of ["one", "two", "three"]) await world.comment(good, body);
    const [badRun] = await world.runs({ issue: bad.id });
    await editItem(table, keyOf("issue", bad.id), () => ({ data: "" }));
    await editItem(table, keyOf("run", badRun!.id), () => ({ format: 2 }));
    await editRecord(table, keyOf("comment", good.id, "00000000000002"), () => ({}));
    await editItem(table, keyOf("gate", "team"), () => ({ format: 1, data: "null" }));

    expect(await client.listIssues({ assignee: "coder" })).toMatchObject({
      items: [{ id: good.id }],
      unreadable: [expect.stringContaining(`issue#${bad.id} - is damaged`)],
    });
    expect((await client.listRuns()).unreadable).toEqual([expect.stringContaining("has format 2")]);
    expect(await client.listComments(good.id, { limit: 2 })).toMatchObject({
      items: [{ body: "one" }],
      nextCursor: "2",
      unreadable: [expect.any(String)],
    });
    const status = await client.getStatus();
    expect(status.live).toMatchObject([{ issueId: good.id }]);
    expect(status.accounts.map(({ id }) => id)).not.toContain("team");
    expect(status.unreadable).toHaveLength(2);
  });
});

test("an installation in a newer format is not replaced", async () => {
  const world = await createWorld();
  world.expectsErrors = true;
  await editItem(world.table, installation, () => ({ format: 2 }));
  await expect(world.apply({}, true)).rejects.toMatchObject({ code: "unknown_format" });
});

test("unknown keys are left out in lists and unions too, and a wrong value is still refused", () => {
  const [one, two] = [
    z.strictObject({ a: z.number() }),
    z.strictObject({ a: z.number(), b: z.number() }),
  ];
  const schema = z.array(z.union([one, two]));
  expect(parseTolerantly(schema, [{ a: 1, b: 2, c: 3 }])).toMatchObject({
    data: [{ a: 1, b: 2 }],
    unknownKeys: ["0.c"],
  });
  expect(parseTolerantly(schema, [{ a: "1", c: 3 }]).success).toBe(false);
});

test("a config that sets no new key is stored with only the keys that 0.1.0 reads", () => {
  const config = Config.parse({
    settings: { budget: {} },
    environments: { local: { kind: "local" } },
    accounts: { team: {} },
    agents: { coder: agent() },
    projects: {
      app: {
        workspace: {},
        executionWorkspacePolicy: { workspaceStrategy: {} },
        services: { web: { command: "serve" } },
        github: { repo: "a/b", assignee: "coder" },
      },
    },
  });
  const keysOf = (value: unknown): string[] =>
    value instanceof Object && !Array.isArray(value)
      ? Object.entries(value).flatMap(([key, inner]) => [key, ...keysOf(inner)])
      : [];
  // A key with a default would be stored, and 0.1.0 refuses a config with a key that it does not know.
  const known = `settings lease staleAfter enableIsolatedWorkspaces enableIsolatedWorkspacesByDefault
    worktreeRetention retention logRetention unattendedRunsPerIssue unattendedRunsPerFamily budget
    environments local kind maxConcurrentRuns accounts team agents coder adapter command args
    environment isolation canDelegateTo permissions timeout stopGrace env projects app workspace
    executionWorkspacePolicy workspaceStrategy type branchTemplate commandTimeout trust services web
    readyTimeout github repo label assignee apiUrl pollEvery`;
  expect(new Set(keysOf(config))).toEqual(new Set(known.split(/\s+/)));
});

test("a fault in a request, a message or a hint is logged with its stack and cause", async () => {
  const world = await createWorld();
  world.expectsErrors = true;
  const fail = () => Promise.reject(new Error("No answer.", { cause: new Error("ECONNRESET") }));
  const { send } = world.plane.queue;
  world.plane.queue.send = fail;
  await world.issue();
  world.plane.queue.send = send;
  await world.client.createWake({ agent: "coder" });
  world.table.get = world.table.getMany = fail;
  await world.settle();
  await expect(world.client.getStatus()).rejects.toMatchObject({ status: 500 });
  for (const message of [
    "A message was not sent. A timer will make up for it",
    "Message failed",
    "Request failed",
  ]) {
    expect(world.logs.find((line) => line.message === message)).toMatchObject({
      cause: "ECONNRESET",
      stack: expect.stringMatching(/unreadable\.test\.ts.*Caused by: Error: ECONNRESET/s),
    });
  }
});
