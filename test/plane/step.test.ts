import { expect, test } from "vitest";
import { createWorld, type World } from "../support/world.js";

/** The next commit's reply is lost. `land` says when the commit takes effect, if it does. */
function loseReply(world: World, land: "at once" | "never" | "before the next commit") {
  const commit = world.table.commit;
  world.table.commit = async (lost) => {
    world.table.commit = commit;
    if (land === "at once") await commit(lost);
    if (land === "before the next commit") {
      world.table.commit = async (next) => {
        world.table.commit = commit;
        await commit(lost);
        return commit(next);
      };
    }
    throw new Error("Timed out");
  };
}

test.each(["at once", "never", "before the next commit"] as const)(
  "a commit with a lost reply that lands %s takes effect once, with its hints",
  async (land) => {
    const world = await createWorld();
    loseReply(world, land);
    const issue = await world.issue();
    loseReply(world, land);
    await world.comment(issue);
    expect((await world.client.listIssues()).items).toMatchObject([
      { identifier: "ISO-1", commentCount: 1 },
    ]);
    expect(await world.runs()).toMatchObject([{ wakeCount: 1 }, { wakeCount: 1 }]);
  },
);

test("a conflict is tried again, and never taken for a busy resource", async () => {
  const world = await createWorld();
  const issue = await world.client.createIssue({ title: "Work", assignee: "coder" });
  const commit = world.table.commit;
  let conflicts = 30;
  world.table.commit = async (each) => (conflicts-- > 0 ? "conflict" : commit(each));
  await world.advance("20s");
  expect((await world.run(issue)).events.map(({ status }) => status)).toEqual([
    "queued",
    "claimed",
  ]);
});

test("an item in a newer format is refused, and left as it is", async () => {
  const world = await createWorld();
  world.expectsErrors = true;
  const issue = await world.issue({ assignee: null });
  const key = { pk: `issue#${issue.id}`, sk: "-" };
  const id = crypto.randomUUID();
  const item = { ...(await world.table.get(key))!, version: id, format: 2 };
  await world.table.commit({ id, actions: [{ type: "put", item, expected: "anything" }] });

  const update = world.client.updateIssue(issue.id, { title: "Older code" });
  await expect(update).rejects.toMatchObject({
    code: "unknown_format",
    message: expect.stringContaining("Upgrade"),
  });
  expect(await world.table.get(key)).toEqual(item);
});

test("a change of everything at once fits one commit", async () => {
  const world = await createWorld({ settings: { webhookUrl: "http://127.0.0.1/hook" } });
  const parents = [
    await world.issue({ status: "in_review" }),
    await world.issue({ status: "in_review" }),
  ];
  for (const run of await world.startAll()) await run.finish();
  const blocker = await world.issue({ assignee: null });
  const issue = await world.issue({ parent: parents[0]!.id });
  await world.start();
  await world.comment(issue, "@reviewer");
  const changed = await world.client.updateIssue(issue.id, {
    ...{ title: "New", description: "Text", project: "app", assignee: "reviewer", status: "todo" },
    ...{ priority: "critical", parent: parents[1]!.id, blockedBy: [blocker.id] },
  });
  expect(changed).toMatchObject({ project: "app", priority: "critical" });
});
