import { describe, expect, it } from "vitest";
import { until } from "../../../support/until.js";
import { commentOf, secret } from "../invoke.js";
import { prompt, run, start } from "./start.js";

const succeeded = { outcome: "succeeded" };

describe("a turn", () => {
  it("gives a transcript, the last message as the summary, the usage and the session", async () => {
    const result = await prompt(async ({ say, run, update }) => {
      say("I will ");
      say("look.");
      await run("echo hello");
      update("agent_thought_chunk", { content: { type: "text", text: "Hmm." } });
      update("from_a_later_version", {});
      say("It says ");
      say("hello.");
      update("usage_update", { used: 9_000, size: 1e6, cost: { amount: 0.25, currency: "USD" } });
      return { stopReason: "end_turn", usage: { totalTokens: 120 } };
    });
    expect(result).toMatchObject({
      ending: succeeded,
      summary: "It says hello.",
      usage: { costUsd: 0.25, tokens: 120 },
      session: { id: "s-1", adapter: "acp" },
      exit: { exitCode: 0 },
      log: "[session] s-1 fake 1.0\nI will look.\n> Run echo hello\n  hello\nIt says hello.\n",
    });
  });

  it("redacts a secret that is split between chunks", async () => {
    const { log, summary } = await prompt(({ say }) => {
      for (const character of `The key is ${process.env.SECRET}.`) say(character);
    });
    expect(summary).toBe("The key is [redacted].");
    expect(log).not.toContain(secret.slice(0, 10));
  });

  it("is stopped at maxTurns tool calls", async () => {
    const { ending } = await prompt(
      async ({ run }) => {
        while ((await run("pwd")) !== "cancelled");
        return { stopReason: "cancelled" };
      },
      { agent: { maxTurns: 2 } },
    );
    expect(ending).toEqual({ outcome: "turn_limit" });
  });

  it("is stopped over budget, by the tokens of each of Gemini CLI's requests", async () => {
    const { ending, usage } = await prompt(
      async ({ update, next }) => {
        for (const used of [60, 60]) update("usage_update", { used, size: 1e6 });
        await next("session/cancel");
        return { stopReason: "cancelled" };
      },
      { as: "gemini", remainingBudget: { costUsd: null, tokens: 100 } },
    );
    expect([ending, usage]).toMatchObject([{ code: "budget_exceeded" }, { tokens: 120 }]);
  });

  it("is cancelled by a stop, whatever the agent then calls it, and is charged", async () => {
    const agent = await start({
      "session/prompt": async ({ run, next, update }) => {
        const cancelled = next("session/cancel");
        await run("echo started");
        await cancelled;
        update("usage_update", { used: 1, size: 1, cost: { amount: 2, currency: "USD" } });
        process.stderr.write(`Asked again: ${await run("pwd")}\n`);
      },
    });
    await until("its first call", () => agent.log().includes("  started"));
    agent.stop();
    const result = await agent.ended;
    expect(result).toMatchObject({
      ending: { outcome: "failed" },
      wasStopped: true,
      exit: { exitCode: 0 },
      usage: { costUsd: 2 },
      session: { id: "s-1" },
    });
    expect(result.log).toContain("Asked again: cancelled");
  });

  it("ends in SIGTERM if the agent ignores the cancellation", async () => {
    const agent = await start(
      {
        "session/prompt": async ({ run, never }) => {
          await run("echo started");
          await never();
        },
      },
      { agent: { stopGrace: "200ms" } },
    );
    await until("its first call", () => agent.log().includes("  started"));
    agent.stop();
    expect(await agent.ended).toMatchObject({ wasStopped: true, exit: { signal: "SIGTERM" } });
  });
});

describe("a denial", () => {
  it("is listed in the summary, and the prompt says what is allowed", async () => {
    const { summary } = await prompt(
      async ({ run, say, text }) => {
        const answers = [await run("touch a"), await run("rm a")];
        say(`${answers} ${/start with one of these: .*git commit.*touch\./.test(text)}`);
      },
      { agent: { allow: { commands: ["touch"] } } },
    );
    expect(summary).toBe("allow_once,reject_once true\n\nTool calls that were denied:\n- Run rm a");
  });

  it("of every call fails the run", async () => {
    const { ending } = await prompt(async ({ run, say }) => say(await run("make")));
    expect(ending).toMatchObject({
      code: "permission_denied",
      message: expect.stringMatching(/allow: .*- Run make/s),
    });
  });

  it("at which the agent ends its turn is followed by a request to go on", async () => {
    const { ending, summary } = await prompt(async ({ run, say, text }) => {
      if (!text.startsWith("Wakelock denied")) return void (await run("make"));
      await run("pwd");
      say("I did without.");
    });
    expect([ending, summary]).toEqual([succeeded, expect.stringMatching(/^I did without/)]);
  });

  it("that the agent keeps asking for fails the run", async () => {
    const { ending, log } = await prompt(
      async ({ run }) => void [await run("pwd"), await run("make")],
    );
    expect(ending).toMatchObject({ code: "permission_denied" });
    expect(log.match(/^\[denied\]/gm)).toHaveLength(6);
  });
});

describe("a stored session", () => {
  const comments = [commentOf("Seen before.", false), commentOf("Just now.", true)];

  it("is loaded without its replay, gets only new comments, and is charged the difference", async () => {
    const result = await prompt(
      ({ say, text, update }) => {
        update("usage_update", { used: 1, size: 1, cost: { amount: 1.5, currency: "USD" } });
        say(`${text.includes("Seen before.")} ${text.includes("Just now.")}`);
      },
      { totals: { costUsd: 1 }, comments },
    );
    expect(result).toMatchObject({
      log: "[session] old fake 1.0\nfalse true\n",
      usage: { costUsd: 0.5 },
      session: { id: "old", totals: { costUsd: 1.5 } },
    });
  });

  it("is resumed rather than loaded where the agent can do both", async () => {
    const { summary } = await run(
      {
        initialize: () => ({
          protocolVersion: 1,
          agentCapabilities: { loadSession: true, sessionCapabilities: { resume: {} } },
        }),
        "session/resume": () => ({}),
        "session/prompt": ({ say, requests }) => say(requests[1].method),
      },
      { totals: {} },
    );
    expect(summary).toBe("session/resume");
  });

  // biome-ignore format: a table
  it.each([
    ["an internal error", () => ({ error: { code: -32603, message: "Internal error" } })],
    ["a server error", () => ({ error: { code: 500, message: "Server error" } })],
    ["a demand to log in", () => ({ error: { code: -32000, message: "Authentication required" } })],
    ["a crash", () => process.exit(1)],
  ])("is dropped after %s, and the fresh one gets every comment", async (_, load) => {
    const result = await run(
      { "session/load": load, "session/prompt": ({ say, text }) => say(`${text.includes("Seen before.")}`) },
      { totals: {}, comments },
    );
    expect(result).toMatchObject({ ending: succeeded, summary: "true", session: { id: "s-1" } });
    expect(result.log.match(/Starting a fresh one/g)).toHaveLength(1);
  });

  it("is kept when the agent is logged out", async () => {
    const refuse = () => ({ error: { code: -32000, message: "Authentication required" } });
    const result = await run({ "session/load": refuse, "session/new": refuse }, { totals: {} });
    expect(result).toMatchObject({ ending: { outcome: "auth" }, session: { id: "old" } });
  });

  it("is not kept for an agent that cannot resume one", async () => {
    const result = await run({ initialize: () => ({ protocolVersion: 1 }) }, { totals: {} });
    expect(result).toMatchObject({ ending: succeeded, session: null });
  });
});

describe("the model", () => {
  const agent = { model: "large" };
  const echo = ({ say, requests }) => say(JSON.stringify(requests[2]));

  it("is set through the session's config option", async () => {
    const { summary } = await run(
      {
        "session/new": () => ({
          sessionId: "s-1",
          configOptions: [{ id: "m", category: "model" }],
        }),
        "session/set_config_option": () => ({}),
        "session/prompt": echo,
      },
      { agent },
    );
    expect(JSON.parse(summary!)).toMatchObject({ configId: "m", value: "large" });
  });

  it("fails the run, before any prompt, if it cannot be set", async () => {
    const { ending, log } = await run({}, { agent });
    expect(ending).toMatchObject({
      message: expect.stringContaining('not accept the model "large"'),
    });
    expect(log).not.toContain("Done.");
  });
});
