/** The real CLIs under a whole Wakelock. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Agent, WorkspaceMode } from "../../lib/model/config.js";
import { type Cli, clis } from "../runner/adapters/invoke.js";
import { install } from "../support/installation.js";
import { git } from "../support/scratch.js";
import { until } from "../support/until.js";
import { startProvider } from "./provider.js";
import { inBackground, offlineAgent, quotaRefusal } from "./real-cli.js";

const isolated = "isolated_workspace";
const work = [
  { write: "hello.txt", content: "Hello" },
  { run: "git add -A && git commit -m 'Add a greeting'" },
  { run: "wakelock issue comment APP-1 'Committed it.'" },
  { say: "Added the greeting." },
];

async function installWith(
  cli: Cli,
  agent: Partial<Agent> = {},
  defaultMode: WorkspaceMode = isolated,
) {
  const provider = await startProvider();
  onTestFinished(provider.close);
  const offline = offlineAgent(cli, provider.url);
  const args = [...offline.args, ...(agent.args ?? [])];
  const wl = await install({
    config: {
      environments: { local: { kind: "local" }, sandbox: { kind: "sandbox" } },
      agents: { coder: { adapter: cli, ...agent, ...offline, args } },
      projects: { app: { workspace: { cwd: "app" }, executionWorkspacePolicy: { defaultMode } } },
    },
  });
  const file = (title: string) =>
    wl.client.createIssue({ title, project: "app", assignee: "coder" });
  const comments = async (id: string) =>
    (await wl.client.listComments(id)).items.map(({ body }) => body);
  return { wl, provider, file, comments };
}

describe.each(clis)("the real %s", (cli) => {
  it.each([
    ["local", "edit", isolated],
    ["local", "edit", "shared_workspace"],
    ["sandbox", "edit", isolated],
    ["sandbox", "full", isolated],
  ] as const)(
    "on %s, with %s, in %s: edits, commits and calls wakelock, and a comment resumes it",
    async (environment, permissions, mode) => {
      const { wl, provider, file, comments } = await installWith(
        cli,
        { environment, permissions },
        mode,
      );
      provider.play(...work);
      const issue = await file("Add a greeting");
      const [first] = await wl.settled(1, issue);
      const log = (await wl.client.readLog(first!.id)).text;
      expect(first, log).toMatchObject({ status: "succeeded", usage: { tokens: 440 } });
      await wl.issue(issue, "in_review");
      expect(await comments(issue.id), log).toEqual(["Committed it.", "Added the greeting."]);
      const base = join(wl.root, "app");
      const branch = git(first!.cwd!, "branch", "--show-current");
      expect(git(base, "show", `${branch}:hello.txt`), log).toBe("Hello");
      expect(branch === "main").toBe(mode === "shared_workspace");

      provider.play({ run: "git commit --allow-empty -m French" }, { say: "Bonjour." });
      await wl.client.createComment(issue.id, { body: "In French, please." });
      const [, second] = await wl.settled(2, issue);
      expect(second).toMatchObject({ status: "succeeded", usage: { tokens: 220 } });
      const sessionOf = (text: string) => /^\[session\] (\S+)/m.exec(text)![1];
      expect(sessionOf((await wl.client.readLog(second!.id)).text)).toBe(sessionOf(log));
      expect(provider.requests.at(-1)).toMatch(/git add -A.*In French, please/s);
      expect(git(base, "log", "-1", "--format=%s", branch)).toBe("French");
    },
  );

  it("resumes in the workspace's own home, though the data directory is under /tmp", async () => {
    const { wl, provider, file } = await installWith(cli, { isolation: "workspace" });
    provider.play(...work);
    const issue = await file("Add a greeting");
    await wl.settled(1, issue);
    const useCache = cli === "codex" ? 'touch "$XDG_CACHE_HOME/file" && ' : "";
    provider.play({ run: `${useCache}git commit --allow-empty -m French` }, { say: "Bonjour." });
    await wl.client.createComment(issue.id, { body: "In French, please." });
    const [, second] = await wl.settled(2, issue);
    const log = (await wl.client.readLog(second!.id)).text;
    expect(second, log).toMatchObject({ status: "succeeded" });
    expect(provider.requests.at(-1)).toMatch(/git add -A.*In French, please/s);
    expect(git(second!.cwd!, "log", "-1", "--format=%s"), log).toBe("French");
  });

  it("parks on a quota error until the reset time, and then resumes its own issue", async () => {
    const { wl, provider, file, comments } = await installWith(cli);
    const resetAt = (Math.floor(Date.now() / 60_000) + 3 * 24 * 60) * 60_000 + 59_000;
    provider.play({ run: "git log --format=marker-%s" }, quotaRefusal(cli, resetAt));
    const issue = await file("The parked one");
    const parked = await wl.run(issue, "parked");
    expect(parked.error?.code).toBe("provider_quota_exhausted");
    expect(await wl.client.getAccount(parked.account!)).toMatchObject({
      state: "closed",
      reopensAt: new Date(resetAt).toISOString(),
    });
    const other = await file("Another");
    await wl.run(other, "provider_capacity");

    provider.play({ say: "Carried on." });
    const refused = provider.requests.length;
    await wl.client.reopenAccount(parked.account!);
    const resumed = await wl.run(issue, "succeeded");
    await wl.run(other, "succeeded");
    expect(resumed).toMatchObject({
      wakeReason: "provider_quota_exhausted_recovered",
      cwd: parked.cwd,
    });
    const request = provider.requests
      .slice(refused)
      .find((body) => body.includes("The parked one"));
    expect(request).toContain("marker-Start");
    await wl.issue(issue, "in_review");
    expect(await comments(issue.id)).toContain("Carried on.");
  });

  it("is stopped long before it spends ten times the cap, and is charged", async () => {
    const { wl, provider, file } = await installWith(cli, { budget: { monthlyTokens: 10_000 } });
    provider.play({ run: "sleep 1", tokens: 4_000 });
    const run = await wl.run(await file("Spend"), "failed");
    expect(run.error?.code).toBe("budget_exceeded");
    expect(run.usage.tokens).toBeGreaterThan(10_000);
    expect(run.usage.tokens).toBeLessThan(100_000);
    await wl.run(await file("Spend more"), "budget.blocked");
  });

  it("finishes a command that it left in the background", async () => {
    const args = cli === "claude" ? ["--allowedTools", "Bash"] : [];
    const { wl, provider, file } = await installWith(cli, { args });
    const command = "sleep 6; echo ok > outcome.txt";
    // Claude takes another turn when the command ends. Codex kills it, and is resumed.
    const again = cli === "codex" ? [{ run: command }] : [];
    provider.play(inBackground(cli, command), { say: "Waiting." }, ...again, { say: "Green." });
    const [run] = await wl.settled(1, await file("Test"));
    const tokens = 110 * provider.requests.length;
    expect(run).toMatchObject({ status: "succeeded", summary: "Green.", usage: { tokens } });
    expect(readFileSync(join(run!.cwd!, "outcome.txt"), "utf8")).toBe("ok\n");
  });

  it("succeeds before its timeout though it left a server running", async () => {
    const args = cli === "claude" ? ["--allowedTools", "Bash"] : [];
    const { wl, provider, file } = await installWith(cli, { args, timeout: "40s" });
    provider.play(inBackground(cli, "tail -f /dev/null"), { say: "Serving." }, { say: "Done." });
    const issue = await file("Serve");
    await until("the follow-up", () => provider.requests.length > 2);
    const [run] = await wl.settled(1, issue);
    const tokens = 110 * provider.requests.length;
    expect(run).toMatchObject({ status: "succeeded", summary: "Done.", usage: { tokens } });
    expect(provider.requests.at(-1)).toMatch(/Wakelock has stopped them.*tail -f/);
  });

  it("starts afresh, once, when the provider rejects the session's history", async () => {
    const { wl, provider, file } = await installWith(cli);
    provider.play({ run: "git log --format=poison-%s" }, { say: "First." });
    const issue = await file("Poison");
    await wl.settled(1, issue);
    const error = { type: "invalid_request_error", message: "An error that nobody has seen yet" };
    provider.play((body) =>
      body.includes("poison-Start") ? { status: 400, error } : { say: "Fresh." },
    );
    for (const count of [2, 3]) {
      await wl.client.createComment(issue.id, { body: "Again." });
      const run = (await wl.settled(count, issue)).at(-1)!;
      expect(run).toMatchObject({ status: "succeeded", summary: "Fresh.", usage: { tokens: 110 } });
      const { text } = await wl.client.readLog(run.id);
      expect(text.includes("Starting a fresh one"), text).toBe(count === 2);
    }
  });

  it("is charged for a run that was cancelled", async () => {
    const { wl, provider, file } = await installWith(cli);
    provider.play({ run: "git status" }, "hang");
    const issue = await file("Hang");
    await wl.eventually("the second request", () => provider.requests.length === 2);
    await wl.client.cancelRun((await wl.run(issue, "running")).id);
    const { usage } = await wl.run(issue, "cancelled");
    expect(usage.tokens).toBe(110);
    expect(usage.costUsd > 0).toBe(cli === "claude");
  });
});
