/** The commands of review and merge, against the real API. Each test plays the runner. */
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { expect, onTestFinished, test } from "vitest";
import { withProgress } from "../../lib/cli/dev/progress.js";
import type { Inspection } from "../../lib/model/change.js";
import { until } from "../support/until.js";
import { agent, createWorld } from "../support/world.js";
import { against } from "./wakelock.js";

const commit = (digit: string) => digit.repeat(40);
const [base, first, second, merged] = [commit("0"), commit("a"), commit("b"), commit("c")];
const verify = { command: "npm test", attempts: 2 };
const passed = (head = first) => ({ verification: { passed: true, head, output: "" } });
const failed = { verification: { passed: false, head: first, output: "1 test failed" } };
const conflict = { merge: { outcome: "conflict" as const, targetCommit: base, files: ["a.ts"] } };
const nothing = { ahead: 0, filesChanged: 0, insertions: 0, deletions: 0, files: [], commits: [] };

function change(fields: Partial<Inspection> = {}): { change: Inspection } {
  return {
    change: {
      ...{ branch: "work", currentBranch: "work", state: "on_branch", target: "main" },
      ...{ head: first, targetCommit: base, ahead: 1, behind: 0, uncommitted: 0 },
      ...{ filesChanged: 2, insertions: 3, deletions: 1, diffBytes: 0, diffIsCut: false },
      ...{ repositoryId: "repository", remoteId: null, uncommittedFiles: [] },
      commits: [{ id: first, subject: "Do it", author: "coder" }],
      files: [
        { path: "src/a.ts", insertions: 3, deletions: 1 },
        { path: "test/a.test.ts", insertions: null, deletions: null },
      ],
      ...fields,
    },
  };
}

async function setUp(stages = {}) {
  const world = await createWorld(
    {
      agents: { coder: agent(), reviewer: agent() },
      projects: { app: { workspace: { cwd: "/src/app" }, ...stages } },
    },
    { online: false },
  );
  /** While `held` is set, the CLI's requests wait for it. `isListLate` empties the run list. */
  const api = { held: undefined as Promise<void> | undefined, isListLate: false };
  const fetch = async (request: Request) => {
    await api.held;
    if (api.isListLate && new URL(request.url).pathname === "/v1/runs")
      return Response.json({ items: [], nextCursor: null });
    return world.app.fetch(request);
  };
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const cli = against(() => ({ url, token: world.token }));
  const sync = () => world.runner.sync({ capabilities: ["inspect", "verify", "review", "merge"] });
  await sync();

  async function start() {
    const offer = await until("a run to be offered", async () => {
      await world.settle();
      return (await sync()).offered[0];
    });
    const run = (await world.runner.take(offer))!;
    const env = { WAKELOCK_TOKEN: run.token, WAKELOCK_RUN_ID: run.id };
    return { ...run, env: { ...env, WAKELOCK_ISSUE_ID: run.issue!.id } };
  }
  const finish = async (...results: object[]) =>
    (await start()).finish(Object.assign({}, ...results));
  async function land(head = first, verified = true) {
    const run = await start();
    const claim = { leaseId: world.runner.leaseId, claimId: run.claimId, folder: null };
    const candidate = { head, oldTarget: base, commit: merged, verified };
    await world.runnerApi.recordCandidate(run.id, { ...claim, ...candidate });
    await run.finish({ merge: { outcome: "merged", head, commit: merged } });
  }
  const create = () => world.issue({ project: "app" });
  async function worked(fields: Partial<Inspection> = {}, diff = "") {
    await create();
    const run = await start();
    const { leaseId } = world.runner;
    if (diff) await world.runnerApi.appendDiff(run.id, { leaseId, offset: 0, text: diff });
    await run.finish(change({ diffBytes: Buffer.byteLength(diff), ...fields }));
  }
  const createAndWait = (...flags: string[]) =>
    cli(["issue", "create", "Work", "-a", "coder", "--wait", ...flags]);
  return { world, api, cli, start, finish, land, create, worked, createAndWait };
}

test("a piped diff is exact, and a terminal shows its control characters", async () => {
  const { cli, worked } = await setUp();
  const diff = "diff --git a/a b/a\n+é\x1b[8mhidden\r-forged\x1b]0;title\x07\u202e\r\n\n";
  await worked({}, diff);
  const piped = await cli(["diff", "app-1"]);
  expect([piped.code, piped.stdout]).toEqual([0, diff]);
  expect(piped.stderr).toBe(
    "APP-1  work at aaaaaaaa, for main: 1 commit, 2 files, +3 -1\n" +
      "It touches 1 test or build file: test/a.test.ts\n",
  );
  const shown = await cli(["diff", "APP-1"], { columns: 20, env: { NO_COLOR: "1" } });
  expect(shown.stdout).toBe("diff --git a/a b/a\n+é␛[8mhidden␍-forged␛]0;title␇<U+202E>␍\n\n");
  expect((await cli(["diff", "APP-1", "--json"])).json()).toMatchObject({ head: first, diff });
});

test("diff says what it leaves out, and --stat lists the commits and files", async () => {
  const { world, cli, worked, finish, create } = await setUp();
  const left = { uncommitted: 2, uncommittedFiles: ["x\ny"], state: "rebasing" as const };
  await worked({ diffIsCut: true, ...left }, "+a\n");
  await world.client.createComment("APP-1", { body: "More" });
  await finish();
  expect((await cli(["diff", "APP-1"])).stderr).toMatch(
    /cut at 1 MiB.*outdated.*2 uncommitted files.*middle of a rebase/s,
  );
  expect((await cli(["diff", "APP-1", "--stat"])).stdout).toMatch(
    /aaaaaaaa {2}Do it.*src\/a.ts +\+3 -1.*binary +test or build file.*x y\n.*1 not listed/s,
  );
  await create();
  expect(await cli(["diff", "APP-2"])).toMatchObject({ code: 4, stdout: "" });
});

test("a person's verdict names a commit, and a request for changes needs its text", async () => {
  const { cli, worked, start } = await setUp();
  await worked();
  expect((await cli(["review", "approve", "APP-1", "--head", "bbbbbbb"])).code).toBe(6);
  expect((await cli(["review", "request-changes", "APP-1"])).code).toBe(2);
  expect(await cli(["review", "approve", "APP-1", "--head", "aaaaaaa"])).toMatchObject({
    stdout: "Approved APP-1 at aaaaaaaa.\n",
    stderr: "To merge it: wakelock merge APP-1\n",
  });
  await cli(["review", "request-changes", "APP-1", "-"], { stdin: "Add a test\r\n" });
  expect((await start()).wakeReason).toBe("changes_requested");
  expect((await cli(["issue", "show", "APP-1"])).stdout).toMatch(
    /approved aaaaaaaa.*requested changes to aaaaaaaa.*Add a test/s,
  );
});

test("inside a run, review takes the run's issue, and advice is printed", async () => {
  const { cli, create, start } = await setUp({ review: { agent: "reviewer" } });
  await create();
  const coder = await start();
  const done = await cli(["issue", "update", "--status", "done"], coder);
  expect(done.stderr).toContain("The status changes once this run has ended");
  await coder.finish(change());
  const reviewer = await start();
  expect((await cli(["issue", "list"])).stdout).toMatch(/in_review +review stage +coder +\+3 -1/);
  expect((await cli(["status"])).stdout).toContain("reviewer (review)");
  expect((await cli(["merge", "APP-1"], reviewer)).code).toBe(5);
  expect((await cli(["review", "request-changes", "Add a test"], reviewer)).code).toBe(0);
  await reviewer.finish(change());
  expect((await start()).wakeReason).toBe("changes_requested");
});

test("merge queues the others when one is refused, and its run reads as a merge", async () => {
  const { world, cli, worked, start } = await setUp();
  await worked({ uncommitted: 1 });
  expect((await cli(["merge", "APP-1", "APP-9", "--head", first])).code).toBe(2);
  expect(await cli(["merge", "APP-9", "APP-1"])).toMatchObject({
    code: 4,
    stdout: "Queued APP-1 at aaaaaaaa to be merged into main.\n",
    stderr: expect.stringMatching(/APP-9.*1 uncommitted file will not be merged/s),
  });
  expect((await cli(["merge", "APP-1", "--timeout", "50ms"])).code).toBe(7);
  await start();
  expect((await cli(["run", "list"])).stdout).toMatch(/APP-1 +\(merge\) +running/);
  expect((await cli(["why", "APP-1"])).stdout).toContain("has been merging");
  const lines: string[] = [];
  const progress = withProgress({ ...world.plane.log, info: (line) => lines.push(line) });
  for (const { message, ...fields } of world.logs) progress.info(message, fields);
  expect(lines).toContain("APP-1    merge running");
});

test("merge --wait exits with 0 only if all were merged", async () => {
  const { cli, worked, land, finish } = await setUp();
  await worked();
  await worked({ head: second });
  const both = cli(["merge", "APP-1", "APP-2", "--wait"]);
  await both.printed(/Queued APP-2/);
  await land(first, false);
  await finish({ merge: { outcome: "refused", message: "main is protected" } });
  const { code, stdout } = await both;
  expect(code).toBe(1);
  expect(stdout).toContain("✓ APP-1: merged into main as cccccccc, unverified.");
  expect(stdout).toMatch(/✗ APP-2 was not merged.*main is protected/s);
  expect((await cli(["issue", "list"])).stdout).toMatch(/APP-1 .*merged, unverified/);
  expect((await cli(["merge", "APP-1", "--wait"])).code).toBe(0);
});

test.each([
  { flags: ["--auto"], code: 0 },
  { flags: [], code: 1 },
])("merge --wait $flags exits with $code after a mended conflict", async ({ flags, code }) => {
  const { cli, worked, land, finish } = await setUp();
  await worked();
  const merging = cli(["merge", "APP-1", "--wait", "--json", ...flags]);
  await finish(conflict);
  await merging.printed(/in_progress/);
  await finish(change({ head: second }));
  if (code === 0) await land(second);
  const result = await merging;
  expect([result.code, result.json().items[0].merged]).toEqual([code, code === 0]);
  expect(/add\s+--auto/.test(result.stderr)).toBe(code === 1);
});

test("merge --wait does not take an earlier merge for the one that was cancelled", async () => {
  const { world, cli, worked, land, finish } = await setUp();
  await worked();
  await world.client.mergeIssue("APP-1", {});
  await land();
  await world.client.updateIssue("APP-1", { status: "todo" });
  await finish(change({ head: second }));
  await world.client.updateIssue("APP-1", { status: "done" });
  const merging = cli(["merge", "APP-1", "--wait"]);
  await merging.printed(/waiting for merge/);
  await world.client.cancelRun((await world.client.getIssue("APP-1")).pendingRunIds[0]!);
  expect((await merging).code).toBe(1);
});

test("--wait follows feedback, the review and the merge", async () => {
  const stages = { verify, review: { agent: "reviewer" }, merge: { when: "approved" } };
  const { createAndWait, finish, start, land } = await setUp(stages);
  const waiting = createAndWait();
  await finish(change(), failed);
  await finish(change(), passed());
  for (const verdict of ["request_changes", "approve"] as const) {
    const reviewer = await start();
    await waiting.printed(new RegExp(`${reviewer.id.slice(0, 8)}: reviewer's review started`));
    await reviewer.client.createReview("APP-1", { verdict, body: "Looked" });
    await reviewer.finish(change());
    if (verdict !== "approve") await finish(change(), passed());
  }
  await land();
  const { code, stderr } = await waiting;
  expect([code, stderr.match(/Run \w+ (succeeded|failed)/g)?.length]).toEqual([0, 6]);
  expect(stderr).toMatch(/merged into main as cccccccc, verified\nAPP-1 is done/);
});

test.each([false, true])(
  "--wait reports a merge that failed between two polls (the list lags: %s)",
  async (isListLate) => {
    const { api, createAndWait, start, finish } = await setUp({
      verify,
      merge: { when: "verified" },
    });
    const waiting = createAndWait("--json");
    const coder = await start();
    await waiting.printed(/coder started/);
    let release = () => {};
    Object.assign(api, { isListLate, held: new Promise<void>((resolve) => (release = resolve)) });
    await coder.finish({ ...change(), ...passed() });
    await finish({ merge: { outcome: "refused", message: "main is protected" } });
    release();
    const { code, json } = await waiting;
    expect([code, json().run.kind]).toEqual([1, "merge"]);
  },
);

test("comment --wait follows the run that reads the comment, and not the live one", async () => {
  const { world, cli, create, start, finish } = await setUp();
  await create();
  const live = await start();
  const waiting = cli(["issue", "comment", "APP-1", "More", "--wait", "--json"]);
  await until("the comment", async () => (await world.client.getIssue("APP-1")).commentCount);
  await live.finish();
  await finish({ summary: "Did more" });
  const { code, json } = await waiting;
  expect(code).toBe(0);
  expect(json()).toMatchObject({ body: "More", gaveUp: false, run: { summary: "Did more" } });

  await world.client.updateIssue("APP-1", { status: "done" });
  expect(await cli(["issue", "comment", "APP-1", "Thanks", "--wait"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("woke nobody"),
  });
});

test.each([
  { flags: [], code: 0 },
  { flags: ["--fail-if-blocked"], code: 8 },
])("an agent that gives up makes --wait $flags exit with $code", async ({ flags, code }) => {
  const { createAndWait, start } = await setUp();
  const waiting = createAndWait("--json", ...flags);
  const run = await start();
  await run.client.updateIssue("APP-1", { status: "blocked" });
  await run.finish({ summary: "Which database?" });
  const result = await waiting;
  expect([result.code, result.json().gaveUp]).toEqual([code, true]);
  expect(result.stderr).toContain("Which database?");
});

test("status lists what needs a person once, with its text and command", async () => {
  const { world, cli, worked, create, start } = await setUp();
  await worked(nothing);
  await create();
  const run = await start();
  await run.client.updateIssue("APP-2", { status: "blocked" });
  await run.finish({ summary: "Which one?\x1b]0;title\x07\n\nA or B" });
  await world.issue({ project: "app", assignee: undefined, status: "blocked", title: "Later" });
  expect((await cli(["status"])).stdout).toContain(`Needs a person (2)
  APP-2  question  Work
    Which one?␛]0;title␇

    A or B
    wakelock issue comment APP-2 "ANSWER"
  APP-1  review  Work
    Nothing changed.
    wakelock issue show APP-1

Blocked
  APP-3  Later
`);
  expect((await cli(["issue", "show", "APP-1"])).stdout).toMatch(/Work +nothing changed\n/);
  expect((await cli(["issue", "list"])).stdout).toMatch(/APP-1 .*nothing changed/);
});
