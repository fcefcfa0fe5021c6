import { describe, expect, test } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import { agent, createWorld, type World } from "../support/world.js";

const claude = (model?: string) => ({ adapter: "claude", account: "team", model }) as const;
const agents = { coder: claude("opus"), small: claude("sonnet"), plain: claude() };
const withModels = (more: ConfigInput = {}) => createWorld({ agents, ...more });

function refusal(world: World, modelOnly = true) {
  const resetAt = world.now() + 3_600_000;
  return { ending: { outcome: "quota", resetAt, message: "Opus limit", modelOnly } } as const;
}

async function limitedIssue(world: World, fields = {}) {
  const issue = await world.issue(fields);
  await (await world.start()).finish(refusal(world));
  return issue;
}

describe("a limit on one model", () => {
  test("stops only that model, and says so", async () => {
    const world = await withModels({ settings: { webhookUrl: "http://127.0.0.1/hook" } });
    const parked = await limitedIssue(world);
    expect((await world.run(await world.issue())).deferral?.summary).toBe(
      "model opus on account team to reopen",
    );
    for (const assignee of ["small", "plain"])
      expect((await world.run(await world.issue({ assignee }))).status).toBe("claimed");

    const account = { state: "open", models: [{ model: "opus", state: "closed" }] };
    expect(await world.client.getAccount("team")).toMatchObject(account);
    expect((await world.client.listAccounts()).items).toMatchObject([account]);
    expect((await world.client.explainIssue(parked.id)).steps).toMatchObject([
      {
        message: expect.stringContaining("model opus on account team is out of quota"),
        command: "wakelock account reopen team",
        nextCheckAt: expect.any(String),
      },
    ]);
    expect(world.posts).toMatchObject([{ event: "quota_closed", account: "team", model: "opus" }]);
  });

  test.each(["time", "operator", "hook"])(
    "is lifted by the %s, with one probe first",
    async (by) => {
      const world = await withModels({ accounts: { team: { quotaHook: "./rotate" } } });
      await limitedIssue(world, { model: "arn:aws:bedrock:eu-west-1:1:profile/opus#1" });
      await world.issue({ model: "arn:aws:bedrock:eu-west-1:1:profile/opus#1" });
      if (by === "time") await world.advance("61m");
      if (by === "operator") expect((await world.client.reopenAccount("team")).changed).toBe(true);
      if (by === "hook") {
        const [id] = (await world.runner.sync()).errands;
        const taking = { leaseId: world.runner.leaseId, attemptId: crypto.randomUUID() };
        const { spec } = await world.runnerApi.takeErrand(id!, taking);
        expect(spec).toMatchObject({ account: "team", model: expect.stringMatching(/^arn:.*#1$/) });
        await world.runnerApi.finishErrand(id!, { attemptId: taking.attemptId, ok: true });
      }
      await (await world.start()).finish();
      expect(await world.startAll()).toHaveLength(1);
      expect(await world.client.getAccount("team")).toMatchObject({ state: "open", models: [] });
    },
  );

  test("outlasts a closing of the whole account", async () => {
    const world = await withModels();
    const issue = await limitedIssue(world, { assignee: "plain" });
    await world.issue({ assignee: "small" });
    await (await world.start()).finish({
      ending: { outcome: "quota", resetAt: null, message: "Limit" },
    });
    await world.advance("6m");
    await (await world.start()).finish();
    expect((await world.run(issue)).deferral?.summary).toBe(
      "the default model on account team to reopen",
    );
    await world.advance("55m");
    expect((await world.run(issue)).status).toBe("claimed");
  });

  test("sends only that model to the next account", async () => {
    const account = ["team", "spare"];
    const world = await withModels({
      accounts: { team: {}, spare: {} },
      agents: { coder: { ...claude("opus"), account } },
    });
    expect(await world.run(await limitedIssue(world))).toMatchObject({ account: "spare" });
    expect(await world.run(await world.issue({ model: "sonnet" }))).toMatchObject({
      account: "team",
    });
  });

  test("lets go of a run whose issue gets another model, whether parked, waiting or live", async () => {
    const world = await withModels();
    const live = await world.issue();
    const running = await world.start();
    const issues = [live, await limitedIssue(world), await world.issue()];
    const replies = [];
    for (const { id } of issues)
      replies.push(await world.client.updateIssue(id, { model: "sonnet" }));
    expect(replies[1]).toMatchObject({ wakes: [{ agent: "coder", woken: true }] });
    await running.finish(refusal(world));
    for (const issue of issues)
      expect(await world.run(issue)).toMatchObject({ status: "claimed", model: "sonnet" });
  });

  test("lets go of a parked run whose agent gets another model", async () => {
    const world = await withModels();
    const issue = await limitedIssue(world);
    await world.apply({ agents: { ...agents, coder: claude("sonnet") } });
    expect(await world.run(issue)).toMatchObject({ status: "claimed", model: "sonnet" });
  });
});

describe("an issue's model", () => {
  test("reaches its assignee's runs as the agent's own would, and no other agent's", async () => {
    const world = await withModels();
    const issue = await world.issue({ model: "haiku" });
    expect(issue.model).toBe("haiku");
    const run = await world.start();
    expect(run.agent.model).toBe("haiku");
    await run.finish();

    await world.wake({ agent: "coder", issue: issue.id });
    await (await world.start()).finish();
    await world.client.updateIssue(issue.id, { model: null });
    await world.comment(issue);
    await (await world.start()).finish();
    await world.client.updateIssue(issue.id, { model: "haiku", status: "backlog" });
    await world.comment(issue, "@small look");
    await world.start();
    expect((await world.runs()).map(({ model }) => model)).toEqual([
      "haiku",
      "haiku",
      "opus",
      "sonnet",
    ]);
  });

  test.each(["--dangerously-skip-permissions", "two words", "", "x".repeat(201)])(
    "cannot be %j",
    async (model) => {
      const world = await withModels();
      await expect(world.issue({ model })).rejects.toMatchObject({ status: 400 });
    },
  );

  test("is a person's choice", async () => {
    const world = await withModels();
    const issue = await world.issue();
    const { client } = await world.start();
    const refused = { status: 403, message: "Only a person may choose a model." };
    await expect(client.updateIssue(issue.id, { model: "fable" })).rejects.toMatchObject(refused);
    await expect(client.createIssue({ title: "Part", model: "fable" })).rejects.toMatchObject(
      refused,
    );
  });

  test("is dropped for an agent of another adapter, and the reply says when it has no effect", async () => {
    const others = { script: agent(), fixed: { ...claude(), args: ["--model=opus"] } };
    const world = await withModels({ agents: { ...agents, ...others } });
    const { id } = await world.issue({ model: "haiku" });
    const assign = (assignee: string) => world.client.updateIssue(id, { assignee });
    expect(await assign("small")).not.toHaveProperty("advice");
    expect(await assign("fixed")).toMatchObject({
      model: "haiku",
      advice: expect.stringContaining("args"),
    });
    expect(await assign("script")).toMatchObject({
      model: null,
      advice: expect.stringContaining("dropped"),
    });
    expect((await world.issue({ assignee: "script", model: "haiku" })).advice).toContain(
      "no effect",
    );
  });
});
