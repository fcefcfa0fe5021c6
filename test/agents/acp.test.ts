/** The real Gemini CLI and opencode under a whole Wakelock. */
import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Agent, ConfigInput } from "../../lib/model/config.js";
import { install } from "../support/installation.js";
import { git } from "../support/scratch.js";
import { write } from "../support/site.js";
import { startProvider } from "./provider.js";
import {
  type AcpCli,
  acpClis,
  badKey,
  geminiSettings,
  offlineAcpAgent,
  spentQuota,
} from "./real-acp.js";

async function installWith(cli: AcpCli, agent: Partial<Agent> = {}, more: ConfigInput = {}) {
  const provider = await startProvider();
  onTestFinished(provider.close);
  const offline = offlineAcpAgent(cli, provider.url);
  const wl = await install({
    config: {
      environments: { local: { kind: "local" }, sandbox: { kind: "sandbox" } },
      agents: { coder: { ...agent, ...offline, env: { ...offline.env, ...agent.env } } },
      projects: { app: { workspace: { cwd: "app" } } },
      ...more,
    },
  });
  const file = (title: string) =>
    wl.client.createIssue({ title, project: "app", assignee: "coder" });
  const logOf = async (run: { id: string }) => (await wl.client.readLog(run.id)).text;
  return { wl, provider, file, logOf };
}

const sessionOf = (log: string) => /^\[session\] (\S+)/m.exec(log)![1];

/** What each agent reports of that many requests. */
const usageOf = (cli: AcpCli, requests: number) =>
  cli === "gemini"
    ? { tokens: 110 * requests, costUsd: 0 }
    : { costUsd: expect.closeTo(0.11 * requests) };

describe.each(acpClis)("the real %s", (cli) => {
  it.each([
    ["local", "edit"],
    ["sandbox", "edit"],
    ["sandbox", "full"],
  ] as const)(
    "on %s, with %s: edits, commits and calls wakelock, and a failed verification resumes it",
    async (environment, permissions) => {
      const verify = { command: "test -e bonjour.txt || { echo French is missing; false; }" };
      const { wl, provider, file, logOf } = await installWith(
        cli,
        { environment, permissions },
        { projects: { app: { workspace: { cwd: "app" }, verify } } },
      );
      provider.play(
        { write: "hello.txt", content: "Hello" },
        { run: "git add -A && git commit -m 'Add a greeting'" },
        { run: "wakelock issue comment APP-1 'Committed it.'" },
        { say: "Added the greeting." },
        { write: "bonjour.txt", content: "Bonjour" },
        { run: "git add -A && git commit -m French" },
        { say: "Added French." },
      );
      const issue = await file("Add a greeting");
      const [first, second] = await wl.settled(2, issue);
      const [log, resumed] = [await logOf(first!), await logOf(second!)];
      expect(first, log).toMatchObject({ summary: "Added the greeting.", usage: usageOf(cli, 4) });
      expect(second, resumed).toMatchObject({
        status: "succeeded",
        wakeReason: "verification_failed",
        summary: "Added French.",
        usage: usageOf(cli, 3),
      });
      expect(log).toMatch(/^> Edit .*hello.txt\n.*^> Run git add -A.*1 file changed/ms);
      expect(sessionOf(resumed)).toBe(sessionOf(log));
      expect(resumed).not.toContain("Added the greeting.");
      expect(provider.requests.at(-1)).toMatch(
        /git commit -m 'Add a greeting'.*French is missing/s,
      );
      expect(`${provider.paths.at(-1)} ${provider.requests.at(-1)}`).toMatch(
        /models\/gemini-2.5-pro:|"model":"chosen"/,
      );

      const { change } = await wl.issue(issue, "in_review");
      expect(change).toMatchObject({ ahead: 2, verified: true });
      expect(git(join(wl.root, "app"), "show", `${change!.branch}:hello.txt`)).toBe("Hello");
      const comments = (await wl.client.listComments(issue.id)).items.map(({ body }) => body);
      expect(comments).toContain("Committed it.");
    },
  );

  it("is denied what edit does not allow, and goes on", async () => {
    const { wl, provider, file, logOf } = await installWith(cli, {
      allow: { commands: ["mkdir"] },
    });
    const outside = join(wl.root, "outside.txt");
    provider.play(
      { run: "touch denied" },
      { write: outside, content: "No" },
      { run: "mkdir allowed" },
      { say: "Did what I could." },
    );
    const [run] = await wl.settled(1, await file("Overreach"));
    expect(run!.summary, await logOf(run!)).toMatch(
      /^Did what I could.*denied:\n- Run touch denied/s,
    );
    const paths = [join(run!.cwd!, "denied"), outside, join(run!.cwd!, "allowed")];
    expect(paths.map((path) => existsSync(path))).toEqual([false, false, true]);
  });

  it("parks on a spent quota, is charged, and then resumes its own session", async () => {
    const { wl, provider, file, logOf } = await installWith(cli);
    provider.play({ run: "git log --format=marker-%s" }, spentQuota(cli));
    const issue = await file("The parked one");
    const parked = await wl.run(issue, "parked");
    expect(parked, await logOf(parked)).toMatchObject({
      account: `${cli}-local`,
      error: { code: "provider_quota_exhausted" },
      usage: usageOf(cli, 1),
    });
    const { state, reopensAt } = await wl.client.getAccount(parked.account!);
    expect(state).toBe("closed");
    // opencode does not pass on the provider's Retry-After.
    if (cli === "gemini") expect(Date.parse(reopensAt!) - Date.now()).toBeGreaterThan(50 * 60_000);

    provider.play({ say: "Carried on." });
    await wl.client.reopenAccount(parked.account!);
    expect(await wl.run(issue, "succeeded")).toMatchObject({
      wakeReason: "provider_quota_exhausted_recovered",
      summary: "Carried on.",
    });
    expect(provider.requests.at(-1)).toContain("marker-Start");
  });

  it("fails over from a bad key, and sends only each account's key", async () => {
    const saved = write(
      homedir(),
      ".local/share/opencode/auth.json",
      '{"mock":{"type":"api","key":"saved-key"}}',
    );
    onTestFinished(() => rmSync(saved));
    const name = cli === "gemini" ? "GEMINI_API_KEY" : "OPENAI_API_KEY";
    const accounts = { a: { env: { [name]: "first-key" } }, b: { env: { [name]: "second-key" } } };
    const { wl, provider, file } = await installWith(cli, { account: ["a", "b"] }, { accounts });
    provider.play(badKey(cli), { say: "Done." });
    const issue = await file("Two keys");
    expect(await wl.run(issue, "succeeded")).toMatchObject({ account: "b" });
    expect((await wl.run(issue, "parked")).error?.code).toBe("provider_auth_failed");
    expect(provider.credentials).toEqual(["first-key", "second-key"]);
  });

  it("is charged for a run that was cancelled, and starts afresh when its session has gone", async () => {
    const { wl, provider, file, logOf } = await installWith(cli);
    provider.play({ run: "git status" }, "hang");
    const issue = await file("Hang");
    await wl.eventually("the second request", () => provider.requests.length === 2);
    await wl.client.cancelRun((await wl.run(issue, "running")).id);
    expect((await wl.run(issue, "cancelled")).usage).toMatchObject(usageOf(cli, 1));

    for (const folder of [".gemini", ".local/share/opencode"])
      rmSync(join(homedir(), folder), { recursive: true, force: true });
    provider.play({ say: "Fresh." });
    await wl.client.createComment(issue.id, { body: "Again." });
    expect(await logOf(await wl.run(issue, "succeeded"))).toMatch(/Starting a fresh one.*Fresh/s);
  });
});

it("a subagent of the real opencode is never left waiting for permission", async () => {
  const input = { description: "Look", prompt: "Look.", subagent_type: "general" };
  for (const permissions of ["edit", "full"] as const) {
    const { wl, provider, file } = await installWith("opencode", { permissions });
    provider.play(
      { tool: "task", input },
      { run: `ls ${wl.control}` },
      { run: "pwd" },
      { say: "Done." },
    );
    const [run] = await wl.settled(1, await file("Delegate"));
    expect(run!.summary).toMatch(/^Done/);
  }
});

it("the real Gemini CLI uses a bound key, though its settings select another login", async () => {
  const settings = { ...geminiSettings, security: { auth: { selectedType: "vertex-ai" } } };
  const env = { SETTINGS: JSON.stringify(settings), GOOGLE_API_KEY: "rival-credential" };
  const { wl, provider, file } = await installWith("gemini", { env });
  provider.play({ say: "Done." });
  await wl.settled(1, await file("Whose key"));
  expect(provider.credentials).toEqual(["dummy-credential"]);
});
