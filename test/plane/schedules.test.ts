import { expect, test } from "vitest";
import { Config } from "../../lib/model/config.js";
import { checkConfig } from "../../lib/model/config-checks.js";
import { nextFiringAt } from "../../lib/model/cron.js";
import { recoverItem } from "../../lib/plane/handlers/recovery.js";
import { createDeliveryWorld } from "../support/delivery.js";
import { keyOf, onBothStores } from "../support/stored-items.js";
import { createWorld, type World } from "../support/world.js";

const issue = { title: "Bump", description: "All of them", project: "iso", assignee: "coder" };
const every = (cron: string) => ({ schedules: { bump: { cron, issue } } });
const tenMinutes = every("*/10 * * * *");
const deliver = (world: World) => recoverItem(world.plane, keyOf("schedule", "bump"));

async function made({ client }: World) {
  const { items } = await client.listIssues();
  return items.reverse().map((each) => `${each.identifier} ${each.createdAt.slice(11, 16)}`);
}

onBothStores((open) => {
  test("a firing creates one issue, however many messages arrive for it", async () => {
    const world = await open(tenMinutes);
    for (const _ of [1, 2]) {
      world.skip("10m");
      await Promise.all([1, 2, 3, 4].map(() => deliver(world)));
      await deliver(world);
      await (await world.start()).finish();
    }
    expect(await made(world)).toEqual(["ISO-1 12:10", "ISO-2 12:20"]);
    expect(await world.client.getIssue("ISO-2")).toMatchObject({
      ...issue,
      author: { type: "system", name: "schedule bump" },
    });
  });
});

test.each([1, 2, 3].flatMap((nth) => [false, true].map((lands) => [nth, lands] as const)))(
  "a crash at a firing's commit %i (which lands: %s) still makes one issue",
  async (nth, lands) => {
    const world = await createWorld(tenMinutes);
    const { commit, getMany } = world.table;
    let commits = 0;
    const crash = () => Promise.reject(new Error("Crashed"));
    world.table.commit = async (each) => {
      if (++commits < nth) return commit(each);
      if (commits === nth && lands) await commit(each);
      world.table.getMany = crash;
      return crash();
    };
    world.skip("10m");
    await deliver(world).catch(() => {});
    expect(commits).toBeGreaterThanOrEqual(nth);
    Object.assign(world.table, { commit, getMany });

    await world.advance("5m");
    expect(await made(world)).toHaveLength(1);
    await world.advance("10m");
    expect((await world.client.getStatus()).schedules).toMatchObject([{ skipped: 1 }]);
  },
);

test("firings are skipped while the last issue runs, is blocked, or has unmerged commits", async () => {
  const world = await createDeliveryWorld({}, tenMinutes);
  const schedule = async () => (await world.client.getStatus()).schedules[0];
  expect(await schedule()).toMatchObject({ nextAt: "2026-03-10T12:10:00.000Z", willSkip: false });
  await world.advance("11m");
  const run = await world.start();
  await world.advance("10m");
  await world.work(run, "a");
  await world.advance("10m");
  await world.client.updateIssue("ISO-1", { status: "blocked" });
  await world.advance("10m");
  expect(await schedule()).toMatchObject({
    lastIssueIdentifier: "ISO-1",
    willSkip: true,
    skipped: 3,
  });

  await world.client.updateIssue("ISO-1", { status: "done" });
  await world.advance("10m");
  expect(await made(world)).toEqual(["ISO-1 12:10", "ISO-2 12:50"]);
  expect(await schedule()).toMatchObject({ nextAt: "2026-03-10T13:00:00.000Z", skipped: 0 });
});

test("after downtime one firing is made up", async () => {
  const world = await createWorld(tenMinutes);
  world.skip("63m");
  await world.advance("1m");
  await world.client.updateIssue("ISO-1", { status: "done" });
  await world.advance("5m");
  expect(await made(world)).toEqual(["ISO-1 13:03"]);
  await world.advance("2m");
  expect(await made(world)).toEqual(["ISO-1 13:03", "ISO-2 13:10"]);
});

test("another apply keeps a firing that is due, a new time replaces it, and removal ends it", async () => {
  const world = await createWorld(tenMinutes);
  world.skip("12m");
  await world.apply({ ...tenMinutes, settings: { staleAfter: "2h" } });
  await world.advance("1m");
  await world.client.updateIssue("ISO-1", { status: "done" });
  await world.apply(every("15,45 * * * *"));
  await world.advance("3m");
  await world.client.updateIssue("ISO-2", { status: "done" });
  await world.advance("10m");
  await world.apply({});
  await world.advance("30m");
  expect(await made(world)).toEqual(["ISO-1 12:12", "ISO-2 12:15"]);
  expect(await world.table.get(keyOf("schedule", "bump"))).toBeUndefined();
});

test.each([
  ["30 2 * * *", "2027-03-27T00:00Z", ["27T01:30", "28T01:00", "29T00:30"]],
  ["30 2,4 * * *", "2027-03-27T12:00Z", ["28T01:00", "28T02:30", "29T00:30"]],
  ["30 2 * * *", "2026-10-24T00:00Z", ["24T00:30", "25T00:30", "26T01:30"]],
  ["30 2,4 * * *", "2026-10-24T12:00Z", ["25T00:30", "25T03:30", "26T01:30"]],
  ["0/30 * * * *", "2026-10-25T00:10Z", ["25T00:30", "25T01:00", "25T01:30", "25T02:00"]],
])("in Berlin, %s from %s fires once for each time through the change", (cron, from, times) => {
  let time = Date.parse(from);
  const firings = times.map(() => {
    // A firing is handled a moment late, and the next is counted from then.
    time = nextFiringAt({ cron, timeZone: "Europe/Berlin" }, time + 700)!;
    return new Date(time).toISOString().slice(8, 16);
  });
  expect(firings).toEqual(times);
});

test.each([
  [{ cron: "0 3 * *" }, "cron", "five fields"],
  [{ cron: "0 0 3 * * * 2030" }, "cron", "five fields"],
  [{ cron: "2030-01-01T03:00" }, "cron", "five fields"],
  [{ cron: "0 25 * * *" }, "cron", "25"],
  [{ cron: "@reboot" }, "cron", "not valid"],
  [{ cron: "0 0 30 2 *" }, "cron", "never fires"],
  [{ timeZone: "Europe/Berlim" }, "timeZone", "IANA"],
  [{ issue: { title: "A", assignee: "nobody" } }, "assignee", "no agent"],
  [{ issue: { title: "A", project: "nothing" } }, "project", "no project"],
])("a schedule with %j is refused", (fields, key, words) => {
  const bump = { cron: " 0 3 * * MON-FRI ", issue: { title: "A" }, ...fields };
  const { errors } = checkConfig(Config.parse({ schedules: { bump } }));
  expect(errors).toMatchObject([
    { path: expect.arrayContaining([key]), message: expect.stringContaining(words) },
  ]);
});
