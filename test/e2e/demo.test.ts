import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { countOverlaps, readProcessActivity } from "../../lib/cli/demo/marks.js";
import { createClient } from "../../lib/client/client.js";
import { spawnCli } from "../support/installation-process.js";
import { scratchDirectory } from "../support/scratch.js";

function startDemo(...args: string[]) {
  const [temporary, home] = [scratchDirectory(), scratchDirectory()];
  const env = { TMPDIR: temporary, HOME: home, XDG_STATE_HOME: undefined };
  const demo = spawnCli(["demo", ...args], { cwd: home, env });
  onTestFinished(demo.kill);
  return { demo, leftBehind: () => [...readdirSync(temporary), ...readdirSync(home)] };
}

test("the demo plays every scene with no overlap, serves its dashboard, and leaves nothing", async () => {
  const { demo, leftBehind } = startDemo("--dashboard");
  const [, url = "", token = ""] = await demo.printed(/stays up.*(http:.*)\/#token=(\S+)\n/);

  const { items } = await createClient({ url, token }).listIssues();
  expect(items.map(({ status }) => status).sort()).toEqual([
    "done",
    "done",
    ...Array(10).fill("in_review"),
  ]);
  demo.signal("SIGINT");

  const { code, output } = await demo.finished();
  expect(output).toMatch(
    /APP-2 +waits for app\/.*APP-5 +starts in worktree.*APP-6 +waits to answer.*APP-7 +lost.*parked.*back on its own issue.*merged into main.*fails together.*merged into main.*all 3 commits.*Timeline.*Overlaps: 0/s,
  );
  expect({ code, left: leftBehind() }).toEqual({ code: 0, left: [] });
});

test("an interrupted demo leaves nothing either", async () => {
  const { demo, leftBehind } = startDemo();
  await demo.printed(/APP-1 +starts/);
  demo.signal("SIGINT");
  expect({ code: (await demo.finished()).code, left: leftBehind() }).toEqual({ code: 1, left: [] });
});

test.each([
  ["turns in one folder", "a:x a:x b:x b:x", 0],
  ["two folders at once", "a:x b:y a:x b:y", 0],
  ["two processes in one folder", "a:x b:x a:x b:x", 1],
  ["a survivor that writes after its successors", "a:x b:x b:x c:x a:x", 2],
])("the overlap count of %s", (_what, marks, expected) => {
  const file = join(scratchDirectory(), "marks");
  writeFileSync(file, marks.replace(/(\w):(\w) ?/g, "$1\t0\t$2\n"));
  expect(countOverlaps(readProcessActivity(file))).toBe(expected);
});
