import { expect, test } from "vitest";
import { refusal, reopen } from "../support/quota.js";
import { agent, createWorld, type World } from "../support/world.js";

function quotaForDays(world: World) {
  return refusal(world.now() + 6 * 86_400_000);
}

function changeAccount(world: World) {
  return world.apply({ accounts: { spare: {} }, agents: { coder: agent({ account: "spare" }) } });
}

test("the status lists a parked run until it is resumed", async () => {
  const world = await createWorld();
  await world.issue();
  const run = await world.start();
  await run.finish(quotaForDays(world));
  expect(await world.client.getStatus()).toMatchObject({ parked: [{ id: run.id }], waiting: [] });

  await reopen(world);
  expect((await world.client.getStatus()).parked).toEqual([]);
});

test("runs parked on an account that leaves the config go on, on their agent's new one", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  await (await world.start()).finish(quotaForDays(world));
  await changeAccount(world);
  expect(await world.run(issue)).toMatchObject({ status: "claimed", account: "spare" });
});

test("so does a run that is refused after its account has left the config", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  const run = await world.start();
  await changeAccount(world);
  await run.finish(quotaForDays(world));
  expect(await world.run(issue)).toMatchObject({ status: "claimed", account: "spare" });
});

test("if a removed account's reopening is lost, the command that `why` gives still works", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  await (await world.start()).finish(quotaForDays(world));
  const { get, getMany } = world.table;
  world.table.get = (key) =>
    key.pk === "gate#team" ? Promise.reject(new Error("Down")) : get(key);
  world.table.getMany = (keys) => Promise.all(keys.map(world.table.get));
  await changeAccount(world);
  Object.assign(world.table, { get, getMany });
  expect((await world.client.explainIssue(issue.id)).steps).toMatchObject([
    { command: "wakelock account reopen team" },
  ]);

  await world.client.reopenAccount("team");
  expect(await world.run(issue)).toMatchObject({ status: "claimed", account: "spare" });
  await expect(world.client.reopenAccount("other")).rejects.toMatchObject({ status: 404 });
});

test("why says that an issue is closed, though its run is still parked", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  await (await world.start()).finish(quotaForDays(world));
  await world.client.updateIssue(issue.id, { status: "cancelled" });
  expect((await world.client.explainIssue(issue.id)).steps).toMatchObject([{ reason: "closed" }]);
});
