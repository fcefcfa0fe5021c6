import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { scratchDirectory } from "../../support/scratch.js";
import { invoke, type SpecOptions } from "./invoke.js";

/** Made on 2026-12-25. */
const id = "01a2ac9a-7809-7df1-97d2-8e0af7822ae5";
const start = [{ type: "thread.started", thread_id: id }, { type: "turn.started" }];
const quotaText = "You’ve hit your usage limit. Try again later.";

const item = (fields: object) => ({ type: "item.completed", item: fields });
const says = (text: string) => item({ type: "agent_message", text });
const ran = (aggregated_output: string, status = "completed") =>
  item({ type: "command_execution", command: "make", aggregated_output, status });
const completed = (input_tokens = 0) => ({ type: "turn.completed", usage: { input_tokens } });
const failed = (message: string) => ({ type: "turn.failed", error: { message } });
const sessionWith = (tokens: number) => ({ id, adapter: "codex", cwd: "/", totals: { tokens } });
const codex = (...events: (object | string)[]) => invoke("codex").print(...start, ...events);

/** A run whose session's file holds these payloads. */
function withRollout(payloads: object[], options?: SpecOptions) {
  const HOME = scratchDirectory();
  const day = join(HOME, ".codex/sessions/2026/12/25");
  mkdirSync(day, { recursive: true });
  const lines = payloads.map((payload) => JSON.stringify({ payload }));
  writeFileSync(join(day, `rollout-2026-12-25T09-48-54-${id}.jsonl`), lines.join("\n"));
  return invoke("codex", options, { env: { HOME } });
}

describe("the command", () => {
  it("lets a resumed agent write its git data, with the options before the subcommand", () => {
    const options = { agent: { model: "m", args: ["--oss"] }, session: sessionWith(0) };
    const { argv } = invoke("codex", options, { writablePaths: ["/base/.git"] }).invocation;
    expect(argv.join(" ")).toMatch(/^codex exec --json .*--sandbox workspace-write /);
    expect(argv.slice(-8).join(" ")).toBe(`--add-dir /base/.git --model m --oss resume ${id} -`);
  });

  it.each([
    [[], '-c sandbox_workspace_write.writable_roots=["/scratch/cache"] --add-dir /home -'],
    [
      ["-c", "sandbox_workspace_write.writable_roots=[]"],
      "--add-dir /home --add-dir /scratch/cache",
    ],
  ])(
    "keeps a folder that ends with the run out of the session, with the args %j",
    (args, words) => {
      const writablePaths = ["/home", "/scratch/cache"];
      const { argv } = invoke("codex", { agent: { args } }, { writablePaths }).invocation;
      expect(argv.join(" ")).toContain(words);
    },
  );

  it.each([
    ["sandbox", "danger-full-access"],
    ["plugin", "workspace-write"],
    ["kubernetes", "workspace-write"],
  ] as const)("on %s, sets Codex's own sandbox to %s", (kind, mode) => {
    const environment = { kind, maxConcurrentRuns: 1 };
    expect(invoke("codex", { environment }).invocation.argv).toContain(mode);
  });

  it("leaves the sandbox to `args` that choose one", () => {
    const { argv } = invoke("codex", { agent: { args: ["--sandbox", "read-only"] } }).invocation;
    expect(argv).not.toContain("workspace-write");
  });
});

describe("the verdict", () => {
  it("is success after errors that Codex got over, and refusals that are only quoted", async () => {
    const run = codex({ type: "error", message: "Reconnecting... 1/5 (unexpected status 401)" });
    expect(run.print(ran(quotaText), says(quotaText)).states).toEqual([]);
    expect(run.print(completed()).states).toEqual(["finished"]);
    expect(await run.kill()).toMatchObject({
      ending: { outcome: "succeeded" },
      summary: quotaText,
    });
  });

  it("does not explain a crash by the agent's words, commands or tools", async () => {
    const run = codex(ran(quotaText), says(quotaText))
      .warn("2026-12-25T09:50:06Z ERROR codex_core::tools::router: error=grep 'Quota exceeded'")
      .warn(`Output:\n${quotaText}`)
      .warn("2026-12-25T09:50:06Z ERROR rmcp::transport: 401 Unauthorized");
    expect((await run.exit(1)).ending).toMatchObject({ code: "process_failed" });
  });

  it("prefers the final event to what Codex logged on the way", async () => {
    const logged = "2026-12-25T09:50:06Z ERROR codex_models: unexpected status 401";
    expect((await codex(failed("Bad model")).warn(logged).exit(1)).ending.outcome).toBe("failed");
    const retried = codex({ type: "error", message: quotaText }, failed("Bad model"));
    expect((await retried.exit(1)).ending.outcome).toBe("failed");
    expect((await codex().warn(logged).exit(1)).ending.outcome).toBe("auth");
  });

  it("takes a reset time from the error's own fields", async () => {
    const resets_at = Math.floor(Date.now() / 1000) + 3_600;
    const error = { message: quotaText, type: "usage_limit_reached", resets_at };
    const { ending } = await codex({ type: "turn.failed", error }).exit(1);
    expect(ending).toMatchObject({ outcome: "quota", resetAt: resets_at * 1000 });
  });

  it("is no success without a final event", async () => {
    expect((await codex(says("Done.")).exit(0)).ending).toMatchObject({
      message: "Codex exited with code 0 before it finished a turn.",
    });
  });

  it("tells commands that were declined from commands that failed", async () => {
    const declined = await codex(ran("", "declined"), completed()).exit();
    expect(declined.ending).toMatchObject({ code: "permission_denied" });
    const stopped = await codex(ran("touch: Read-only file system", "failed"), completed()).exit();
    expect(stopped.ending).toMatchObject({ code: "permission_denied" });
    const red = await codex(ran("Permission denied", "failed"), completed()).exit();
    expect(red.ending.outcome).toBe("succeeded");
  });

  it("finds in the session's file the commands that the sandbox stopped in this turn", async () => {
    const [stopped, turn] = [{ output: "touch: Read-only file system" }, { type: "task_started" }];
    const endingWith = async (...payloads: object[]) =>
      (
        await withRollout(payloads)
          .print(...start, completed())
          .exit()
      ).ending;
    expect(await endingWith(turn, stopped)).toMatchObject({ code: "permission_denied" });
    expect(await endingWith(stopped, turn)).toEqual({ outcome: "succeeded" });
  });
});

describe("work that is cut off with the turn", () => {
  const command = { id: "item_0", type: "command_execution", command: "npm test" };
  const started = { type: "item.started", item: command };
  const collab = (tool: string, agents_states = {}) =>
    item({ type: "collab_tool_call", tool, receiver_thread_ids: ["t2"], agents_states });
  const spawned = collab("spawn_agent");

  it.each([
    [["npm test"], [started]],
    [undefined, [started, item({ ...command, status: "completed" })]],
    [["subagent t2"], [spawned]],
    [["subagent t2"], [spawned, collab("wait", { t2: { status: "running" } })]],
    [undefined, [spawned, collab("wait", { t2: { status: "completed" } })]],
    [undefined, [spawned, collab("wait")]],
  ])("is %j (case %#)", async (unfinished, events) => {
    expect((await codex(...events, completed()).exit()).unfinished).toEqual(unfinished);
  });
});

describe("usage", () => {
  it("moves the session's totals on when a refused run is charged what a crash left", async () => {
    const saved = [{ info: { total_token_usage: { input_tokens: 5_000 } } }];
    const run = withRollout(saved, { session: sessionWith(4_000) });
    const { usage, session } = await run.print(...start, failed(quotaText)).exit(1);
    expect([usage?.tokens, session?.totals.tokens]).toEqual([1_000, 5_000]);
  });

  it("is watched in the session's file, and stops a run that goes over", async () => {
    const saved = [{ info: { total_token_usage: { input_tokens: 5_000, output_tokens: 500 } } }];
    const run = (tokens: number) =>
      withRollout(saved, {
        session: sessionWith(4_000),
        remainingBudget: { costUsd: null, tokens },
      }).print(...start, ran(""));
    expect(run(2_000).states).toEqual([]);
    const over = run(1_000);
    expect(over.states).toEqual(["over_limit"]);
    expect(await over.kill()).toMatchObject({
      ending: { code: "budget_exceeded" },
      usage: { tokens: 1_500 },
    });
  });

  it("is charged whole where the total fell, or the session is another", async () => {
    const charged = async (session: ReturnType<typeof sessionWith>) =>
      (
        await invoke("codex", { session })
          .print(...start, completed(300))
          .exit()
      ).usage?.tokens;
    expect(await charged(sessionWith(100))).toBe(200);
    expect(await charged(sessionWith(900))).toBe(300);
    expect(await charged({ ...sessionWith(100), id: "other" })).toBe(300);
  });

  it("keeps the session's totals through a turn that reported none", async () => {
    const run = invoke("codex", { session: sessionWith(900) });
    const { usage, session } = await run.print(...start, ran(""), failed(quotaText)).exit(1);
    expect([usage?.tokens, session?.totals.tokens]).toEqual([0, 900]);
  });
});

it("stops at `maxTurns` tool calls", async () => {
  const run = invoke("codex", { agent: { maxTurns: 2 } }).print(...start, ran(""));
  expect(run.states).toEqual([]);
  expect((await run.print(ran("")).kill()).ending).toEqual({ outcome: "turn_limit" });
});
