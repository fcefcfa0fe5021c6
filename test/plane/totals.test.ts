/** With a budget, admission reads a few totals, and they always come to what the tallies do. */
import { expect, test } from "vitest";
import { recountTotals } from "../../lib/plane/accounts/totals.js";
import { kinds } from "../../lib/plane/store/kinds.js";
import { step } from "../../lib/plane/store/step.js";
import { editItem, keyOf, onBothStores, readsOf } from "../support/stored-items.js";
import { createWorld, type World } from "../support/world.js";

const month = "2026-03";
const budget = (monthlyUsd: number) => ({ settings: { budget: { monthlyUsd } } });

/** Tallies of a dollar each with no total, as the last release writes them. */
async function addTallies(world: World, agent: string, count: number) {
  for (let first = 0; first < count; first += 20) {
    await step(world.plane, async (tx) => {
      for (let slot = first; slot < Math.min(count, first + 20); slot++) {
        const id = `${month}/${agent}::${slot}`;
        tx.put(kinds.tally, { id, agent, project: null, costUsd: 1, tokens: 0, runs: 0 });
      }
    });
  }
}

/** Runs an issue, and gives the dollars that it was told were left. */
async function spend(world: World, costUsd = 0) {
  await world.issue();
  const run = await world.start();
  await run.finish({ usage: { costUsd, tokens: 0 } });
  return run.remainingBudget.costUsd;
}

onBothStores((open) => {
  test("earlier tallies count, and a whole run reads none but its own", async () => {
    const world = await open();
    await addTallies(world, "retired", 100);
    await world.apply(budget(110));
    const reads = await readsOf(world, async () => expect(await spend(world, 4)).toBe(10));
    expect(reads("tally")).toBe(1);
    expect(await spend(world, 6)).toBe(6);
    expect((await world.run(await world.issue())).deferral?.reason).toBe("budget.blocked");
  });
});

test("in a month that has no totals yet, the tallies count, and the totals are made", async () => {
  const world = await createWorld();
  await addTallies(world, "retired", 30);
  const { query } = world.table;
  world.table.query = (search) =>
    search.pk.startsWith("tally#") ? Promise.reject(new Error("Throttled.")) : query(search);
  await world.apply(budget(100));
  world.table.query = query;
  expect(await spend(world, 1)).toBe(70);
  const reads = await readsOf(world, async () => expect(await spend(world)).toBe(69));
  expect(reads("tally")).toBeLessThan(3);
});

test("what is spent while there is no budget counts when there is one again", async () => {
  const world = await createWorld(budget(100));
  await spend(world, 1);
  await world.apply({});
  await spend(world, 2);
  await world.apply(budget(100));
  expect(await spend(world)).toBe(97);
});

test("a charge that lands during a recount is not lost", async () => {
  const world = await createWorld(budget(100));
  await world.issue();
  const run = await world.start();
  const { query } = world.table;
  world.table.query = async (search) => {
    const items = await query(search);
    if (search.pk.startsWith("tally#")) {
      world.table.query = query;
      await run.finish({ usage: { costUsd: 5, tokens: 0 } });
    }
    return items;
  };
  await recountTotals(world.plane, month, "all");
  expect(await spend(world)).toBe(95);
});

test("a charge that was under way when the budget was added counts within two minutes", async () => {
  const world = await createWorld(budget(3));
  await addTallies(world, "late", 3);
  await world.advance("2m");
  expect((await world.run(await world.issue())).deferral?.reason).toBe("budget.blocked");
});

test("charges that an older version made are found by the hourly recount", async () => {
  const world = await createWorld(budget(100));
  await world.advance("2m");
  await addTallies(world, "later", 3);
  await world.advance("61m");
  expect(await spend(world)).toBe(97);
});

test("a damaged total or tally stops no run", async () => {
  const world = await createWorld();
  await addTallies(world, "retired", 3);
  await editItem(world.table, keyOf("tally", month, "retired::0"), () => ({ data: "{" }));
  await world.apply(budget(100));
  await editItem(world.table, keyOf("total", month, "3"), () => ({ data: "{" }));
  expect(await spend(world)).toBe(98);
  expect((await world.client.getStatus()).unreadable).toEqual([expect.stringContaining("tally#")]);
});

test("no item is written by every claim under the installation's budget", async () => {
  const world = await createWorld(budget(100));
  const { commit } = world.table;
  const claims: string[][] = [];
  world.table.commit = (each) => {
    const keys = each.actions.flatMap((action) =>
      action.type === "put" ? `${action.item.pk} ${action.item.sk}` : [],
    );
    if (keys.some((key) => key.startsWith("slot#"))) claims.push(keys);
    return commit(each);
  };
  for (let count = 0; count < 4; count++) await world.issue();
  expect(claims).toHaveLength(4);
  expect(claims[0]!.filter((key) => claims.every((keys) => keys.includes(key)))).toEqual([]);
});
