import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { clis } from "../runner/adapters/invoke.js";
import { git } from "../support/scratch.js";
import { until } from "../support/until.js";
import { directly } from "./direct.js";
import { inBackground, quotaRefusal } from "./real-cli.js";

const look = { run: "git status" };
const done = { say: "Added the greeting." };
const isRoot = process.getuid?.() === 0;

/** The way Claude's own instructions have it write a commit message. */
const commit = `git add -A && git commit -m "$(cat <<'EOF'\nAdd a greeting\nEOF\n)"`;

describe.each(clis)("the real %s", (cli) => {
  it("edits and commits by default, and is charged only for what a resumed run adds", async () => {
    const { cwd, run, provider } = await directly(cli);
    const write = { write: join(cwd, "hello.txt"), content: "Hello" };
    const first = await run([write, { run: commit }, done], { recordAs: "success" });
    expect(first).toMatchObject({ ending: { outcome: "succeeded" }, summary: done.say });
    expect(first.usage?.tokens).toBe(330);
    expect(git(cwd, "show", "HEAD:hello.txt")).toBe("Hello");

    const second = await run([{ say: "Again." }], { session: first.session, recordAs: "resumed" });
    expect(provider.requests.at(-1)).toContain(done.say);
    expect(second.session?.id).toBe(first.session?.id);
    expect(second.usage?.tokens).toBe(110);
    expect(second.usage?.costUsd).toBeCloseTo(first.usage!.costUsd / 3, 8);
  });

  it("uses the agent's model", async () => {
    const { run, provider } = await directly(cli);
    await run([done], { agent: { model: "some-model" } });
    expect(JSON.parse(provider.requests[0]!).model).toBe("some-model");
  });

  it("reports a quota refusal with its reset time, and keeps the session", async () => {
    const { run } = await directly(cli);
    const resetAt = (Math.floor(Date.now() / 60_000) + 3 * 24 * 60) * 60_000 + 59_000;
    const { ending, session, usage } = await run([look, quotaRefusal(cli, resetAt)], {
      recordAs: "quota",
    });
    expect(ending).toMatchObject({ outcome: "quota", resetAt });
    expect(session).toBeTruthy();
    expect(usage?.tokens).toBe(110);
  });

  it.each([
    ["auth", { status: 401, error: { type: "authentication_error", message: "Bad key" } }],
    ["transient", { status: 500, error: { type: "api_error", message: "Oops" } }],
    ["failed", { status: 400, error: { type: "invalid_request_error", message: "Bad model" } }],
  ])("ends as %s when refused with %j, and stores no session", async (outcome, refusal) => {
    const { run } = await directly(cli);
    const { ending, session } = await run([refusal], { recordAs: outcome });
    expect(ending.outcome).toBe(outcome);
    expect(session).toBeUndefined();
  });

  it.each([
    [402, "quota"],
    [403, "auth"],
  ])("parks when refused with %i, whatever the message", async (status, outcome) => {
    const { run } = await directly(cli);
    const { ending } = await run([{ status, error: { message: "No. Try again shortly." } }]);
    expect(ending.outcome).toBe(outcome);
  });

  it("tells of a command that it left in the background", async () => {
    const { run } = await directly(cli);
    const script = [inBackground(cli, "sleep 4"), { say: "Waiting." }, done];
    const { unfinished, usage } = await run(script, { recordAs: "background" });
    expect(unfinished).toEqual(cli === "codex" ? [expect.stringContaining("sleep 4")] : undefined);
    expect(usage?.tokens).toBe(cli === "codex" ? 220 : 330);
  });

  it("asks for a fresh start when it does not know the session", async () => {
    const { cwd, run } = await directly(cli);
    const session = { id: crypto.randomUUID(), adapter: cli, cwd, totals: {} };
    const verdict = await run([done], { session, recordAs: "unknown-session" });
    expect(verdict.sessionRejected).toBe(true);
  });

  // Codex reports a command that its sandbox stops at once in another way than a slower one.
  it.each([0, 1])("does not pass off a run of denials as work done, after %i s", async (delay) => {
    const { root, run } = await directly(cli);
    // Codex lets an agent write anywhere under /tmp, where this test's folders are.
    const args = cli === "codex" ? ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"] : [];
    const outside = join(root, "outside.txt");
    const script = [
      { write: outside, content: "x" },
      { run: `sleep ${delay}; touch ${outside}` },
      done,
    ];
    const { ending, log } = await run(script, { agent: { args }, recordAs: "denied" });
    expect(ending).toMatchObject({ outcome: "failed", code: "permission_denied" });
    expect(log.match(/^\[denied\]/gm)).toHaveLength(2);
    expect(existsSync(outside)).toBe(false);
  });

  it("stops at `maxTurns`", async () => {
    const { run } = await directly(cli);
    const { ending, session } = await run([look], { agent: { maxTurns: 2 } });
    expect(ending).toEqual({ outcome: "turn_limit" });
    expect(session).toBeTruthy();
  });

  it("is stopped once it has used the tokens that were left", async () => {
    const { run } = await directly(cli);
    const costly = { ...look, tokens: 400 };
    const remainingBudget = { costUsd: null, tokens: 1_000 };
    const { ending, usage } = await run([costly], { remainingBudget });
    expect(ending).toMatchObject({ code: "budget_exceeded" });
    expect(usage?.tokens).toBeGreaterThan(1_200);
  });

  it("reports what a stopped run used, and does not charge it again", async () => {
    const { start, run, provider } = await directly(cli);
    const first = start([look, "hang"]);
    await until("the second request", () => provider.requests.length === 2);
    first.stop();
    const { usage, session } = await first.ended;
    expect(usage?.tokens).toBe(110);
    expect(usage!.costUsd > 0).toBe(cli === "claude");
    expect((await run([done], { session })).usage).toEqual(usage);
  });

  it("writes outside the workspace with `permissions: full`, or says why not", async () => {
    const { root, run } = await directly(cli);
    const outside = join(root, "outside.txt");
    const { ending } = await run([{ run: `echo full > ${outside}` }, done], {
      agent: { permissions: "full" },
    });
    if (cli === "claude" && isRoot) {
      expect(ending).toMatchObject({ message: expect.stringContaining("as another user") });
    } else {
      expect(readFileSync(outside, "utf8")).toBe("full\n");
    }
  });
});

describe("the real claude", () => {
  it("waits for a subagent in the background, and is charged for it", async () => {
    const { cwd, run, provider } = await directly("claude");
    const input = { prompt: "The subtask", description: "Help", run_in_background: true };
    const subagent = [{ run: "sleep 4" }, { write: join(cwd, "part.txt"), content: "x" }];
    const reply = (body: string) => {
      const isSubagent = JSON.stringify(JSON.parse(body).messages[0]).includes(input.prompt);
      if (isSubagent) return subagent.shift() ?? { say: "Helped." };
      return body.includes("Helped.") ? done : { say: "Waiting." };
    };
    const { summary, usage } = await run([{ tool: "Agent", input }, reply]);
    expect([summary, usage?.tokens]).toEqual([done.say, 110 * provider.requests.length]);
    expect(existsSync(join(cwd, "part.txt"))).toBe(true);
  });

  it("stops itself once it has spent the dollars that were left", async () => {
    const { run, provider } = await directly("claude");
    const remainingBudget = { costUsd: 0.01, tokens: null };
    const script = [{ ...look, tokens: 2_000 }];
    const { ending, usage } = await run(script, { remainingBudget, recordAs: "over-budget" });
    expect(ending).toMatchObject({ code: "budget_exceeded" });
    expect(usage?.costUsd).toBeLessThan(0.02);
    expect(provider.requests.length).toBeLessThan(10);
  });

  it("runs other commands only if `args` allows them, and can still commit", async () => {
    const { cwd, run } = await directly("claude");
    const script = [{ run: "node -p 40+2" }, { run: "git commit --allow-empty -m Empty" }, done];
    expect((await run(script)).summary).toContain("denied:\n- Bash node -p 40+2");
    const { log } = await run(script, { agent: { args: ["--allowedTools", "Bash(node:*)"] } });
    expect(log).toContain("\n  42\n");
    expect(git(cwd, "rev-list", "--count", "HEAD")).toBe("3");
  });
});

describe("the real codex", () => {
  it.each([false, true])(
    "tells of a subagent unless it waited for it (waited: %s)",
    async (waits) => {
      const { run } = await directly("codex");
      const call = (tool: string, input: object) => ({ tool, input, namespace: "collaboration" });
      const spawn = call("spawn_agent", { task_name: "part", message: "Help", fork_turns: "none" });
      const main = waits ? [call("wait_agent", { timeout_ms: 30_000 })] : [];
      const subagent = [{ run: "sleep 2" }];
      const reply = (body: string) =>
        (body.includes("started by Wakelock") ? main : subagent).shift() ?? done;
      expect((await run([spawn, reply])).unfinished?.length).toBe(waits ? undefined : 1);
    },
  );

  it("fails with advice where its own sandbox cannot start", async () => {
    const { run } = await directly("codex");
    const under = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"];
    const { ending } = await run([look, done], { under });
    expect(ending).toMatchObject({
      code: "permission_denied",
      message: expect.stringContaining("permissions: full"),
    });
  });
});
