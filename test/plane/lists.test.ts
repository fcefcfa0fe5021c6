/** A list costs what it returns, and the status shows heads and causes however long the lines are. */
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { paginate } from "../../lib/client/client.js";
import type { Run } from "../../lib/model/stored/run.js";
import { kinds } from "../../lib/plane/store/kinds.js";
import { read } from "../../lib/plane/store/read.js";
import { step } from "../../lib/plane/store/step.js";
import { write } from "../contract/stores.js";
import { editItem, editRecord, keyOf, onBothStores, readsOf } from "../support/stored-items.js";
import { createWorld, type World } from "../support/world.js";

const choices = {
  status: ["backlog", "done"],
  project: ["app", "iso"],
  assignee: ["coder", "reviewer"],
} as const;

function combinations(orNone: undefined[] = []) {
  return [...choices.status, ...orNone].flatMap((status) =>
    [...choices.project, ...orNone].flatMap((project) =>
      [...choices.assignee, ...orNone].map((assignee) => ({ status, project, assignee })),
    ),
  );
}

async function fill(world: World, copies: number) {
  const made = [];
  for (let count = 0; count < copies; count++) {
    for (const fields of combinations()) made.unshift(await world.issue(fields));
  }
  return made;
}

async function idsOf({ client }: World, filter: object) {
  const ids = [];
  for await (const { id } of paginate((cursor) =>
    client.listIssues({ ...filter, cursor, limit: 5 }),
  ))
    ids.push(id);
  return ids;
}

/** Leaves the items as the last release writes them: no listings, and no list for an ended run. */
async function asLastRelease(world: World, issues: { id: string }[]) {
  const { table } = world;
  for (const { id } of issues)
    await write(table, { type: "delete", key: keyOf("listing", id), expected: "anything" });
  for (const { id, finishedAt } of await world.runs()) {
    await editItem(table, keyOf("run", id), ({ listed }) => ({
      listed: { ...listed!, names: listed!.names.with(1, finishedAt ? null : "runs:active#0") },
    }));
  }
}

function forgetBackfill({ table }: World) {
  return editRecord(table, keyOf("installation", "current"), (old: object) => ({
    ...old,
    backfill: undefined,
  }));
}

onBothStores((open) => {
  test("each filter of issues reads only its matches, those of the last release included", async () => {
    const world = await open();
    const made = await fill(world, 3);
    await asLastRelease(world, made);
    await forgetBackfill(world);
    const matching = (filter: object) =>
      made
        .filter((issue) =>
          Object.entries(filter).every(
            ([field, value]) => !value || Reflect.get(issue, field) === value,
          ),
        )
        .map(({ id }) => id);
    // The answer is whole before the backfill, which this first call starts.
    expect(await idsOf(world, { assignee: "coder" })).toEqual(matching({ assignee: "coder" }));
    await world.settle();

    for (const filter of combinations([undefined])) {
      const reads = await readsOf(world, async () =>
        expect(await idsOf(world, filter)).toEqual(matching(filter)),
      );
      expect([filter, reads("issue")]).toEqual([filter, matching(filter).length]);
    }
  });

  test("each status of runs reads only its own, those of the last release included", async () => {
    const world = await open();
    for (const ending of [
      { outcome: "succeeded" },
      { outcome: "failed", code: "process_failed", message: "No." },
    ] as const) {
      await world.issue();
      await (await world.start()).finish({ ending });
    }
    await world.issue({ project: "app" });
    await world.start();
    for (let count = 0; count < 3; count++) await world.issue({ project: "app" });
    await asLastRelease(world, []);
    await forgetBackfill(world);
    expect(await world.runs({ status: "failed" })).toHaveLength(1);
    await world.settle();

    const counts = { succeeded: 1, failed: 1, running: 1, deferred: 3, queued: 0, parked: 0 };
    for (const [status, count] of Object.entries(counts)) {
      const reads = await readsOf(world, async () =>
        expect(await world.runs({ status })).toHaveLength(count),
      );
      expect([status, reads("run")]).toEqual([status, count]);
    }
    const reads = await readsOf(world, () => world.runs({ status: "failed", agent: "coder" }));
    expect(reads("run")).toBe(1);
  });
});

test("an issue moves between lists with its status, assignee and project", async () => {
  const world = await createWorld();
  const { id } = await world.issue();
  const run = await world.start();
  expect(await idsOf(world, { status: "in_progress", assignee: "coder" })).toEqual([id]);
  expect(await idsOf(world, { status: "todo", assignee: "coder" })).toEqual([]);
  await run.finish();
  expect(await idsOf(world, { status: "in_review", project: "iso" })).toEqual([id]);
  await world.client.updateIssue(id, { status: "done", assignee: "reviewer", project: "app" });
  expect(await idsOf(world, { assignee: "reviewer", project: "app" })).toEqual([id]);
  expect((await readsOf(world, () => idsOf(world, { assignee: "coder" })))("issue")).toBe(0);
});

test("a store that the last release wrote is backfilled", async () => {
  const copyOf = fileURLToPath(new URL("fixtures/format-1.db", import.meta.url));
  const world = await createWorld({}, { online: false, copyOf });
  const lists = async () => [
    await idsOf(world, { assignee: "reviewer", status: "done" }),
    ...(await Promise.all(
      ["succeeded", "parked", "running"].map(async (status) =>
        (await world.runs({ status })).map(({ id }) => id),
      ),
    )),
  ];
  const before = await lists();
  expect(before.map((ids) => ids.length)).toEqual([1, 1, 1, 1]);
  await world.settle();
  const reads = await readsOf(world, async () => expect(await lists()).toEqual(before));
  expect([reads("issue"), reads("run")]).toEqual([1, 3]);
});

test("a backfill goes on after a lost message, and does not undo a change made meanwhile", async () => {
  const world = await createWorld();
  const made = await fill(world, 4);
  await asLastRelease(world, made);
  await world.client.applyConfig({
    config: (await world.client.getConfig()).config,
    reindex: true,
  });
  world.messages.length = 0;

  const { commit } = world.table;
  world.table.commit = async (each) => {
    if (each.actions.length > 20) {
      world.table.commit = commit;
      await world.client.updateIssue(made[0]!.id, { assignee: "coder" });
    }
    return commit(each);
  };
  await world.advance("2m");
  const reads = await readsOf(world, async () =>
    expect(await idsOf(world, { assignee: "coder" })).toHaveLength(17),
  );
  expect(reads("issue")).toBe(17);
});

test("a second pass finds what an older function wrote during the deploy", async () => {
  const world = await createWorld();
  await asLastRelease(world, [await world.issue({ status: "backlog" })]);
  world.skip("15m");
  await idsOf(world, {});
  await world.settle();
  expect(await idsOf(world, { assignee: "coder" })).toHaveLength(1);
});

test("with 2,100 waiters, the status has each line's head and the parked run, and why has a place", async () => {
  const world = await createWorld();
  await world.issue({ assignee: "reviewer" });
  for (let count = 0; count < 2; count++)
    await (await world.start()).finish({
      ending: { outcome: "transient", message: "Overloaded." },
    });
  await world.issue();
  await (await world.start()).finish({
    ending: { outcome: "quota", message: "Used up.", resetAt: null },
  });
  const head = await world.run(await world.issue());
  const held = await world.issue({ status: "backlog" });
  await world.client.holdIssue(held.id);
  await world.wake({ agent: "coder", issue: held.id });

  const model = (await read(world.table, kinds.run, head.id))!;
  const copy = (at: number): Run => ({
    ...model,
    id: crypto.randomUUID(),
    createdAt: at,
    requestedAt: at,
    dueAt: null,
  });
  for (let made = 0; made < 2_100; made += 12) {
    await step(world.plane, async (tx) => {
      for (let count = 0; count < 12; count++) tx.put(kinds.run, copy(tx.now));
    });
  }
  const last = await world.issue();

  const { waiting, parked, truncated } = await world.client.getStatus();
  expect([parked.length, truncated]).toEqual([1, true]);
  expect(waiting.slice(0, 3).map(({ deferral }) => deferral?.reason)).toEqual([
    "retry_backoff",
    "provider_capacity",
    "issue_tree_hold_active",
  ]);
  expect(waiting[1]?.id).toBe(head.id);
  expect((await world.client.explainIssue(last.id)).steps[0]?.placeInLine).toBe(2_102);
});
