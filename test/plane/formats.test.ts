/** A store that was written in each format opens whole, and its unfinished work goes on. */
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { createWorld } from "../support/world.js";

function open(format: number) {
  const copyOf = fileURLToPath(new URL(`fixtures/format-${format}.db`, import.meta.url));
  return createWorld({}, { online: false, copyOf });
}

test("all that format 1 holds can be read", async () => {
  const { client, runs } = await open(1);
  expect(
    (await runs()).map((run) => [run.issueIdentifier, run.deferral?.reason ?? run.status]),
  ).toEqual([
    ["ISO-1", "succeeded"],
    ["ISO-2", "parked"],
    ["APP-1", "running"],
    ["APP-2", "workspace_busy"],
    ["ISO-3", "issue_dependencies_blocked"],
  ]);
  expect(await client.createIssue({ title: "Again", idempotencyKey: "first" })).toMatchObject({
    identifier: "ISO-1",
    status: "done",
    description: "In full",
  });
  expect((await client.listComments("ISO-1")).items).toMatchObject([{ body: "Did it." }]);
  expect((await client.readLog((await runs())[0]!.id)).text).toBe("héllo\n");
  expect((await client.listWorkspaces()).items).toContainEqual(
    expect.objectContaining({ branch: "ISO-1-done", state: "ready" }),
  );
  expect((await client.getAccount("team")).state).toBe("closed");
  expect((await client.getStatus()).spend[0]).toMatchObject({ costUsd: 1.5, tokens: 20, runs: 3 });
  expect((await client.createIssue({ title: "Next", project: "iso" })).identifier).toBe("ISO-4");
});

test("the work that format 1 left unfinished is finished, from its timers alone", async () => {
  const world = await open(1);
  const runner = await world.connect();
  await world.client.updateIssue("ISO-1", { status: "todo" });
  expect((await runner.start()).session?.id).toBe("s1");

  const finished = new Set();
  for (let minutes = 0; minutes < 8; minutes++) {
    await world.advance("1m");
    for (const run of await runner.startAll()) {
      finished.add(run.issue?.title);
      await run.client.updateIssue(run.issue!.id, { status: "done" });
      await run.finish();
    }
  }
  expect(finished).toEqual(new Set(["Parked", "Running", "Waiting", "Blocked", "Only woken"]));
});
