import { describe, expect, it } from "vitest";
import { invoke } from "./invoke.js";

const init = { type: "system", subtype: "init", session_id: "s-1" };
const quotaText = "You've hit your session limit · resets 2:40pm (America/New_York)";
const inAnHour = Math.floor(Date.now() / 1000) + 3_600;

const assistant = (block: object, message = {}) => ({
  type: "assistant",
  message: { content: [block], ...message },
});
const says = (text: string, message = {}) => assistant({ type: "text", text }, message);
const calls = (name: string) => assistant({ type: "tool_use", name, input: { command: "make" } });
const toolOutput = (content: string) => ({
  type: "user",
  message: { content: [{ type: "tool_result", content, is_error: true }] },
});
const result = (text: string, fields = {}) => ({
  type: "result",
  subtype: "success",
  is_error: false,
  num_turns: 1,
  result: text,
  ...fields,
});
const rateLimit = (info: object) => ({ type: "rate_limit_event", rate_limit_info: info });
const claude = (...events: (object | string)[]) => invoke("claude").print(init, ...events);
const endingOf = async (...events: (object | string)[]) => (await claude(...events).exit()).ending;

describe("the command", () => {
  it("passes on the agent's settings, and the issue only on standard input", () => {
    const { argv, env, stdin } = invoke("claude", {
      agent: { command: ["npx", "claude"], model: "opus", maxTurns: 9, args: ["--effort", "low"] },
      session: { id: "s-1", adapter: "claude", cwd: "/repo", totals: {} },
      remainingBudget: { costUsd: 0.1 + 0.2, tokens: null },
    }).invocation;
    expect(argv.join(" ")).toMatch(
      /^npx claude --permission-mode acceptEdits .* --model opus --max-turns 9 --max-budget-usd 0.3 --resume s-1 --effort low$/,
    );
    expect(argv.join(" ")).not.toContain("greeting");
    expect(stdin).toContain("Add a greeting");
    expect(env).toEqual({ TZ: "UTC", CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS: "0" });
  });

  it.each([
    ["sandbox", "1"],
    ["local", undefined],
    ["plugin", undefined],
  ] as const)("on %s, sets IS_SANDBOX to %s", (kind, value) => {
    const environment = { kind, maxConcurrentRuns: 1 };
    const { invocation } = invoke("claude", { environment, agent: { permissions: "full" } });
    expect(invocation.env.IS_SANDBOX).toBe(value);
  });
});

describe("the verdict", () => {
  it("is success when the transcript only quotes a refusal", async () => {
    const quoted = [calls("Bash"), toolOutput("Invalid API key"), says(quotaText)];
    expect(await endingOf(...quoted, result(quotaText))).toEqual({ outcome: "succeeded" });
  });

  it.each([
    ["a crash", []],
    ["an error", [result(quotaText, { is_error: true, subtype: "error_during_execution" })]],
    ["an event that was cut short", [JSON.stringify(says(quotaText)).slice(0, -9)]],
  ])("does not explain %s by the agent's words or a tool's output", async (_what, last) => {
    const ending = await endingOf(toolOutput("Invalid API key"), says(quotaText), ...last);
    expect(ending).toMatchObject({ outcome: "failed", code: "process_failed" });
  });

  it.each([
    ["an error with the subtype success", [result(quotaText, { is_error: true })]],
    ["a plain line", [`\u001b[31m${quotaText}\u001b[0m\r`]],
    ["a result of no turns", [result(quotaText, { num_turns: 0 })]],
    ["a made-up message", [says(quotaText, { model: "<synthetic>" }), result(quotaText)]],
    ["a rejection and its echo", [rateLimit({ status: "rejected" }), result(quotaText)]],
  ])("is quota for %s", async (_what, events) => {
    expect(await endingOf(...events)).toMatchObject({ outcome: "quota", message: quotaText });
  });

  it("reads a refusal on standard error", async () => {
    const { ending } = await claude().warn("Not logged in · Please run /login").exit(1);
    expect(ending.outcome).toBe("auth");
  });

  it.each([inAnHour, inAnHour * 1000, new Date(inAnHour * 1000).toISOString()])(
    "prefers the structured time %s to the message",
    async (resetsAt) => {
      for (const text of [quotaText, "API Error: 429"]) {
        const events = [
          rateLimit({ status: "rejected", resetsAt }),
          result(text, { is_error: true }),
        ];
        expect(await endingOf(...events)).toMatchObject({ resetAt: inAnHour * 1000 });
      }
    },
  );

  it.each([
    [{ status: "allowed", overageStatus: "rejected" }],
    [{ status: "allowed_warning", resetsAt: inAnHour }],
    [{ status: "rejected", isUsingOverage: true }],
  ])("takes %j for healthy", async (info) => {
    const ending = await endingOf(rateLimit(info), result("Bad model", { is_error: true }));
    expect(ending.outcome).toBe("failed");
  });

  it("forgets a refusal once the provider has answered", async () => {
    const events = [rateLimit({ status: "rejected" }), "Invalid API key", says("Working.")];
    expect((await endingOf(...events)).outcome).toBe("failed");
  });

  it("goes by the status where the message is unknown", async () => {
    const ending = await endingOf(result("Nope", { is_error: true, api_error_status: 503 }));
    expect(ending).toEqual({ outcome: "transient", message: "Nope" });
  });

  it("is the turn limit when Claude reaches it", async () => {
    const ending = await endingOf(result("", { is_error: true, subtype: "error_max_turns" }));
    expect(ending).toEqual({ outcome: "turn_limit" });
  });

  it("names the denials of a run that did other work in its summary", async () => {
    const permission_denials = [{ tool_name: "Bash", tool_input: { command: "make" } }];
    const last = result("Done.", { permission_denials });
    expect((await claude(calls("Edit"), calls("Bash"), last).exit()).summary).toBe(
      "Done.\n\nTool calls that were denied:\n- Bash make",
    );
    expect((await endingOf(calls("TodoWrite"), calls("Bash"), last)).outcome).toBe("failed");
  });
});

describe("the end of a run", () => {
  it("comes with the result, and the success stands though the tree is killed", async () => {
    const run = claude(result("Done."), "a server's noise: 401 Unauthorized");
    expect(run.states).toEqual(["finished"]);
    expect((await run.kill()).ending).toEqual({ outcome: "succeeded" });
  });

  it.each([
    ["a result of no turns", result("Old task ended.", { num_turns: 0 })],
    ["a retry", { type: "system", subtype: "api_retry", error: "rate_limit", error_status: 429 }],
  ])("does not come with %s: the real work goes on", async (_what, event) => {
    const run = claude(event);
    expect(run.states).toEqual([]);
    expect(await run.print(says("Done."), result("Done.")).exit()).toMatchObject({
      ending: { outcome: "succeeded" },
      summary: "Done.",
    });
  });

  it("is no success, and stores no session, with only a result of no turns", async () => {
    const { ending, session } = await claude(result("", { num_turns: 0 })).exit();
    expect(ending.outcome).toBe("failed");
    expect(session).toBeUndefined();
  });
});

describe("background tasks", () => {
  const system = (subtype: string, fields = {}) => ({ type: "system", subtype, ...fields });
  const task = { task_id: "b1", description: "npm test" };
  const listed = (...tasks: object[]) => system("background_tasks_changed", { tasks });
  const ended = (status: string) => system("task_notification", { task_id: "b1", status });

  it.each([
    ["a list", listed(task), listed()],
    ["single events", system("task_started", task), ended("completed")],
  ])(
    "are waited for when told by %s, and the last answer is the summary",
    async (_how, start, end) => {
      const run = claude(start, result("Waiting."), end);
      expect(run.states).toEqual(["waiting"]);
      run.print(init, says("Green."), result("Green."));
      expect(run.states).toEqual(["waiting", "working", "finished"]);
      const { summary, unfinished } = await run.exit();
      expect([summary, unfinished]).toEqual(["Green.", undefined]);
    },
  );

  it.each([
    ["Claude's own housekeeping", [listed({ ...task, ambient: true }), result("Done.")]],
    [
      "a task that the agent stopped",
      [listed(task), ended("stopped"), says("Done."), result("Done.")],
    ],
    ["a turn that failed", [listed(task), result(quotaText, { is_error: true })]],
  ])("are not waited for after %s", async (_what, events) => {
    const run = claude(...events);
    expect(run.states).toEqual(["finished"]);
    expect((await run.exit()).unfinished).toBeUndefined();
  });

  it.each([
    ["leaves running", [listed(task), result("Waiting.")]],
    [
      "stops after the last turn",
      [listed(task), says("Waiting."), ended("stopped"), listed(), result("Waiting.")],
    ],
  ])("are unfinished when Claude %s", async (_what, events) => {
    expect((await claude(...events).exit()).unfinished).toEqual(["npm test"]);
  });

  it("do not let the first result stand for a later turn that dies or is stopped", async () => {
    const events = [listed(task), result("Waiting."), listed(), init];
    expect((await claude(...events).kill()).ending.outcome).toBe("failed");
    const stopped = await claude(...events.slice(0, 2)).stop();
    expect([stopped.wasStopped, stopped.summary]).toEqual([true, undefined]);
  });

  it("count a denial once, though each result lists it", async () => {
    const permission_denials = [{ tool_name: "Bash", tool_use_id: "t1" }];
    const last = result("Done.", { permission_denials });
    const ending = await endingOf(calls("Edit"), calls("Bash"), last, init, last);
    expect(ending.outcome).toBe("succeeded");
  });
});

describe("usage", () => {
  it("is reported as it grows, with totals that leave the next run exactly the rest", () => {
    const session = {
      id: "s-1",
      adapter: "claude",
      cwd: "/repo",
      totals: { costUsd: 1, tokens: 1_000 },
    };
    const run = invoke("claude", { session }).print(init);
    const last = () => [run.reports.at(-1)?.usage, run.reports.at(-1)?.session?.totals];
    expect(last()).toEqual([{ costUsd: 0, tokens: 0 }, undefined]);
    run.print(says("a", { id: "m1", usage }));
    expect(last()).toEqual([
      { costUsd: 0, tokens: 400 },
      { costUsd: 1, tokens: 1_400 },
    ]);
    const modelUsage = { opus: { costUSD: 1.5, inputTokens: 1_450 } };
    run.print(
      result("a", { total_cost_usd: 1.5, modelUsage }),
      init,
      says("b", { id: "m2", usage }),
    );
    expect(last()).toEqual([
      { costUsd: 0.5, tokens: 850 },
      { costUsd: 1.5, tokens: 1_850 },
    ]);
  });

  const usage = { input_tokens: 100, cache_read_input_tokens: 250, output_tokens: 50 };

  it("counts each message once, and stops the run when the tokens are gone", async () => {
    const run = invoke("claude", { remainingBudget: { costUsd: null, tokens: 500 } });
    run.print(init, says("a", { id: "m1", usage }), says("b", { id: "m1", usage }));
    expect(run.states).toEqual([]);
    expect(run.print(says("c", { id: "m2", usage })).states).toEqual(["over_limit"]);
    expect(await run.kill()).toMatchObject({
      ending: { outcome: "failed", code: "budget_exceeded" },
      usage: { tokens: 800 },
      session: { id: "s-1" },
    });
  });

  it("is charged whole by a version that counts each run from zero", async () => {
    const totals = { costUsd: 0.2, tokens: 100 };
    const run = invoke("claude", { session: { id: "s-1", adapter: "claude", cwd: "/", totals } });
    const verdict = await run.print(result("Done.", { total_cost_usd: 0.5, usage })).exit();
    expect(verdict.usage).toEqual({ costUsd: 0.5, tokens: 400 });
  });
});
