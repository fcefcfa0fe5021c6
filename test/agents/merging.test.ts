/** The real CLIs get Wakelock's feedback, and act on it with the default permissions. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { type Cli, clis } from "../runner/adapters/invoke.js";
import { install } from "../support/installation.js";
import { addRemote, createRepository, git } from "../support/scratch.js";
import { type Step, startProvider } from "./provider.js";
import { offlineAgent, replaceText } from "./real-cli.js";

/** The shell joins the two words, so a request has "FAIL: no farewell" only if it has the output. */
const verify = { command: "test -e farewell.txt || { echo FAIL: no 'farewell'; exit 1; }" };

/** Runs the command that the prompt advises, word for word. */
const mergeAsAdvised: Step = (request) => ({
  run: /Merge the target into your branch with `([^`]+)`/.exec(request)?.[1] ?? "false",
});

async function installWith(cli: Cli, environment: string, push: boolean) {
  const provider = await startProvider();
  onTestFinished(provider.close);
  const wl = await install({
    config(root) {
      const app = createRepository(join(root, "app"));
      if (push) addRemote(app, join(root, "remote.git"));
      return {
        environments: { local: { kind: "local" }, sandbox: { kind: "sandbox" } },
        agents: { coder: { adapter: cli, environment, ...offlineAgent(cli, provider.url) } },
        projects: { app: { workspace: { cwd: "app" }, verify, merge: { when: "verified", push } } },
      };
    },
  });
  return { wl, provider };
}

describe.each(clis)("the real %s", (cli) => {
  it.each([
    ["local", false],
    ["sandbox", true],
  ])(
    "on %s, with push: %s, mends a failed verification and a conflict in its session",
    async (environment, push) => {
      const { wl, provider } = await installWith(cli, environment, push);
      const app = join(wl.root, "app");
      const issue = await wl.client.createIssue({ title: "Greet", project: "app" });
      const worktree = () =>
        /^worktree (.*)\n.*\nbranch .*APP-1/m.exec(
          git(app, "worktree", "list", "--porcelain"),
        )![1]!;
      const conflicted = () => readFileSync(join(worktree(), "greeting.txt"), "utf8").trimEnd();
      const resolve = replaceText(cli, "greeting.txt", conflicted, "Hello and welcome");

      provider.play(
        () => {
          // The user commits to the same file while the agent works.
          writeFileSync(join(app, "greeting.txt"), "Welcome\n");
          git(app, "add", ".");
          git(app, "commit", "--message", "Welcome");
          if (push) git(app, "push", "origin", "main");
          return { write: "greeting.txt", content: "Hello" };
        },
        { run: "git add -A && git commit -m 'Add a greeting'" },
        { say: "Greeted." },

        { write: "farewell.txt", content: "Goodbye" },
        { run: "git add -A && git commit -m 'Add a farewell'" },
        { say: "Said goodbye." },

        mergeAsAdvised,
        ...resolve,
        { run: "git add greeting.txt && git commit --no-edit" },
        { say: "Kept both." },
      );
      await wl.client.updateIssue(issue.id, { assignee: "coder" });

      const hasEnded = async () => /done|blocked/.test((await wl.client.getIssue(issue.id)).status);
      await wl.eventually("the issue to end", hasEnded, 170_000);
      const runs = await wl.runs(issue);
      const logs = await Promise.all(
        runs.map(async ({ id }) => (await wl.client.readLog(id)).text),
      );
      const log = logs.join("\n");
      expect(runs, log).toMatchObject([
        { status: "failed", error: { code: "verification_failed" } },
        { status: "succeeded", wakeReason: "verification_failed" },
        { kind: "merge", error: { code: "merge_conflict" } },
        { status: "succeeded", wakeReason: "merge_conflict" },
        { kind: "merge", status: "succeeded" },
      ]);
      expect(log).not.toMatch(/^\[denied\]/m);

      // Each piece of feedback follows the session's earlier tool calls and replies.
      expect(provider.requests[2]).not.toContain("FAIL: no farewell");
      expect(provider.requests[3]).toMatch(/Add a greeting.*Greeted\..*FAIL: no farewell/s);
      expect(provider.requests[6]).toMatch(
        /git add -A.*Add a farewell.*Said goodbye\..*conflicts with main.*greeting\.txt/s,
      );
      expect(provider.requests[7]).toContain("CONFLICT (add/add)");
      const sessions = [...log.matchAll(/^\[session\] (\S+)/gm)].map(([, id]) => id);
      expect(sessions).toEqual(Array(3).fill(sessions[0]));

      const target = push ? join(wl.root, "remote.git") : app;
      expect(await wl.client.getIssue(issue.id)).toMatchObject({
        status: "done",
        change: { mergedCommit: git(target, "rev-parse", "main"), verified: true },
      });
      expect(git(target, "show", "main:greeting.txt")).toBe("Hello and welcome");
      expect(git(target, "show", "main:farewell.txt")).toBe("Goodbye");
    },
  );
});
