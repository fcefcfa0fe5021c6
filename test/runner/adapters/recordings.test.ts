/** Replays what the real CLIs printed. `RECORD=1 npm run test:agents` records it again. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { type Cli, clis, invoke, type SpecOptions } from "./invoke.js";

function recording(cli: Cli, name: string) {
  const file = join(import.meta.dirname, "fixtures", `${cli}-${name}.json`);
  const { exitCode, stdout, stderr } = JSON.parse(readFileSync(file, "utf8"));
  return { exitCode, stdout: stdout.join("\n"), stderr: stderr.join("\n") };
}

async function replay(cli: Cli, name: string, options?: SpecOptions & { exitCode?: number }) {
  const recorded = recording(cli, name);
  const run = invoke(cli, options);
  for (const stream of ["stderr", "stdout"] as const) {
    for (const piece of recorded[stream].match(/.{1,97}/gsu) ?? []) {
      run.invocation.onOutput(stream, piece);
    }
  }
  return { ...(await run.exit(options?.exitCode ?? recorded.exitCode)), log: run.log() };
}

describe.each(clis)("%s", (cli) => {
  it("gives the summary, the usage and the session of a success", async () => {
    expect(await replay(cli, "success")).toMatchObject({
      ending: { outcome: "succeeded" },
      summary: "Added the greeting.",
      usage: { tokens: 330 },
      session: { adapter: cli, cwd: "/repo", id: expect.stringMatching(/^[\da-f-]{36}$/) },
    });
  });

  it("logs a transcript rather than JSON", async () => {
    const { log } = await replay(cli, "success");
    expect(log).toMatch(/^> (Write|Edit) \/repo\/hello.txt/m);
    expect(log).toMatch(/^> (Bash|Run) .*git add -A/m);
    expect(log).toMatch(/^ +1 file changed/m);
    expect(log.match(/Added the greeting/g)).toHaveLength(1);
    expect(log).not.toContain('"type"');
  });

  it("charges a resumed session only the difference of its cumulative usage", async () => {
    const first = await replay(cli, "success");
    const second = await replay(cli, "resumed", { session: first.session });
    expect(second.usage?.tokens).toBe(110);
    expect(second.usage?.costUsd).toBeCloseTo(first.usage!.costUsd / 3, 8);
    expect(second.session?.totals.tokens).toBe(440);
  });

  it("parks until the provider's reset time", async () => {
    vi.setSystemTime("2026-01-01");
    onTestFinished(() => void vi.useRealTimers());
    const { stdout } = recording(cli, "quota");
    const printed = /again at (.*?)[a-z]{2}(,.*?M)/.exec(stdout);
    const stated = printed
      ? Date.parse(`${printed[1]}${printed[2]} UTC`) + 59_000
      : Number(/"resetsAt":(\d+)/.exec(stdout)![1]) * 1000;
    expect((await replay(cli, "quota")).ending).toMatchObject({
      outcome: "quota",
      resetAt: stated,
    });
  });

  it.each(["quota", "auth", "transient", "failed"])(
    "ends as %s when refused, even if it exits 0",
    async (outcome) => {
      const { ending, summary } = await replay(cli, outcome, { exitCode: 0 });
      expect(ending.outcome).toBe(outcome);
      expect(summary).toBeUndefined();
    },
  );

  it("stores a session only after a real turn", async () => {
    expect((await replay(cli, "auth")).session).toBeUndefined();
    expect((await replay(cli, "quota")).session).toBeTruthy();
  });

  it("asks for one fresh start when the stored session is unknown", async () => {
    const session = { id: "gone", adapter: cli, cwd: "/repo", totals: { tokens: 500 } };
    expect(await replay(cli, "unknown-session", { session })).toMatchObject({
      sessionRejected: true,
      session: null,
      usage: { tokens: 0 },
    });
    expect((await replay(cli, "unknown-session")).sessionRejected).toBeUndefined();
  });

  it("fails a run whose every tool call was denied, and shows the denials", async () => {
    const { ending, log } = await replay(cli, "denied");
    expect(ending).toMatchObject({
      code: "permission_denied",
      message: expect.stringMatching(/^- (Write \/outside.txt|patch rejected)/m),
    });
    expect(log).toContain("[denied] ");
  });
});

it("takes Claude's answer after its background command for the summary, and charges both turns", async () => {
  const { summary, usage, unfinished } = await replay("claude", "background");
  expect([summary, usage?.tokens, unfinished]).toEqual(["Added the greeting.", 330, undefined]);
});

it("names the command that Codex killed when its turn ended", async () => {
  const { unfinished } = await replay("codex", "background");
  expect(unfinished).toEqual([expect.stringContaining("sleep 4")]);
});

it("fails a run that Claude stopped for its budget, and charges it", async () => {
  const { ending, usage } = await replay("claude", "over-budget");
  expect(ending).toMatchObject({ outcome: "failed", code: "budget_exceeded" });
  expect(usage?.costUsd).toBeGreaterThan(0.01);
});
