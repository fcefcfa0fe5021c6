import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import {
  type Installation,
  install,
  scripted,
  startInstallation,
  stores,
} from "../support/installation.js";
import { git } from "../support/scratch.js";

const isolated = (cwd: string, workspaceStrategy = {}) => ({
  workspace: { cwd },
  executionWorkspacePolicy: { defaultMode: "isolated_workspace" as const, workspaceStrategy },
});

const leaveTraces = `touch traces ~/session "$XDG_CACHE_HOME/cached"
  echo "$HOME $XDG_CACHE_HOME $TMPDIR" > "$CONTROL/folders"`;

const config: ConfigInput = {
  agents: {
    coder: scripted(
      'git commit --allow-empty -m "By $WAKELOCK_ISSUE_IDENTIFIER"; echo wip > draft',
    ),
    holder: scripted(
      "first_time && git commit --allow-empty -m Parent && mark committed && hold; true",
    ),
    forgetful: scripted(leaveTraces, { isolation: "run" }),
  },
  projects: {
    app: isolated("app", {
      provisionCommand: "echo installed",
      finishCommand: 'echo "finished $WAKELOCK_BRANCH"',
      teardownCommand: 'touch "$WAKELOCK_CHECKOUT/../torn-down-$WAKELOCK_BRANCH"',
    }),
    broken: isolated("broken", { provisionCommand: "echo no lockfile >&2; exit 1" }),
    shared: { workspace: { cwd: "shared" }, executionWorkspacePolicy: {} },
  },
};

function removal(wl: Installation, { identifier }: { identifier: string }) {
  return wl.eventually(`the worktree of ${identifier} to go`, async () => {
    const { items } = await wl.client.listWorkspaces({});
    return items.find((item) => item.issueIdentifier === identifier && item.state === "removed");
  });
}

test.each(stores)(
  "on %s, a worktree is provisioned, finished, and pruned with its work saved",
  async (store) => {
    const wl = await install({ store, config });
    const issue = await wl.client.createIssue({
      title: "../$(touch x) --fix: it.lock",
      assignee: "coder",
      project: "app",
    });
    const run = await wl.run(issue, "succeeded");
    const branch = git(run.cwd!, "branch", "--show-current");
    expect(run.cwd).toBe(join(wl.data, "work/worktrees/app", issue.identifier));
    expect((await wl.client.readLog(run.id)).text).toMatch(
      new RegExp(`^installed$.*^finished ${branch}$`, "ms"),
    );

    await wl.client.updateIssue(issue.id, { status: "done" });
    expect((await wl.cli("workspace", "prune")).code).toBe(0);
    const { savedRef } = await removal(wl, issue);
    const checkout = join(wl.root, "app");
    expect(git(checkout, "show", `${savedRef}:draft`)).toBe("wip");
    expect(git(checkout, "log", "-1", "--format=%s", branch)).toBe(`By ${issue.identifier}`);
    expect([run.cwd!, join(wl.root, `torn-down-${branch}`)].map(existsSync)).toEqual([false, true]);
  },
);

describe("worktrees", () => {
  let wl: Installation;
  beforeAll(async () => {
    wl = await startInstallation({ store: stores[0], config });
  });
  afterAll(() => wl.close());

  const create = (title: string, assignee: string, rest = {}) =>
    wl.client.createIssue({ title, assignee, project: "app", ...rest });

  test("a child waits for its parent's worktree, or branches from it at once", async () => {
    const parent = await create("Parent", "holder");
    const holder = await wl.eventually("the commit", () =>
      wl.marks().find(({ event }) => event === "committed"),
    );
    const reusing = await create("Reuse", "coder", { parent: parent.id });
    const executionWorkspaceSettings = { mode: "isolated_workspace" };
    const own = await create("Own", "coder", { parent: parent.id, executionWorkspaceSettings });

    const { cwd } = await wl.run(own, "succeeded");
    expect(cwd).not.toBe(holder.cwd);
    expect(git(cwd!, "log", "--format=%s")).toBe(`By ${own.identifier}\nParent\nStart`);
    expect((await wl.run(reusing, "workspace_busy")).deferral!.holderRunId).toBe(holder.runId);
    wl.release(holder);
    expect((await wl.run(reusing, "succeeded")).cwd).toBe(holder.cwd);
  });

  test("a provision command that fails blocks the issue with its own words", async () => {
    const issue = await create("Doomed", "coder", { project: "broken" });
    const { notice } = await wl.issue(issue, "blocked");
    expect(notice!.message).toContain("no lockfile");
    expect(notice!.message).not.toMatch(/secret/i);
    expect(wl.starts(issue)).toEqual([]);
  });

  test.each([
    { project: "app", isKept: true },
    { project: "shared", isKept: false },
  ])("isolation: run stays out of the $project checkout, and leaves no home", async (given) => {
    const issue = await create("Forget", "forgetful", { project: given.project });
    const run = await wl.run(issue, "succeeded");
    const checkout = join(wl.root, given.project);
    expect(wl.starts(issue)).toMatchObject([{ cwd: run.cwd }]);
    expect(git(checkout, "status", "--porcelain")).toBe("");
    const folders = readFileSync(join(wl.control, "folders"), "utf8").trim().split(" ");
    expect(folders.map(existsSync)).toEqual([false, false, false]);
    expect(existsSync(join(run.cwd!, "traces"))).toBe(given.isKept);
    if (!given.isKept)
      expect(git(checkout, "log", "--all", "--oneline", "--", "traces")).not.toBe("");
  });
});

test("a worktree goes by itself once its issue has been closed for worktreeRetention", async () => {
  const wl = await install({ config: { ...config, settings: { worktreeRetention: "1s" } } });
  const issue = await wl.client.createIssue({ title: "Brief", assignee: "coder", project: "app" });
  const { cwd } = await wl.run(issue, "succeeded");
  await wl.client.updateIssue(issue.id, { status: "done" });
  await removal(wl, issue);
  expect(existsSync(cwd!)).toBe(false);
});

test("the ephemeral worktree of a killed runner is saved and removed after the retry", async () => {
  const script = "if first_time; then echo unsaved > draft; mark wrote; hold; fi";
  const agents = { coder: scripted(script, { isolation: "run" }) };
  const wl = await install({ config: { ...config, agents }, runner: false });
  const runner = await wl.spawnRunner();
  const issue = await wl.client.createIssue({ title: "Cut", assignee: "coder", project: "shared" });
  const { cwd } = await wl.eventually("the draft", () =>
    wl.marks().find((m) => m.event === "wrote"),
  );
  await runner.kill();
  await wl.spawnRunner();
  await wl.run(issue, "succeeded");
  expect(existsSync(cwd)).toBe(false);
  expect(git(join(wl.root, "shared"), "log", "--all", "--patch")).toContain("+unsaved");
});
