/** An agent that misbehaves, or is refused, gets a verdict that says so. */
import { expect, it, onTestFinished, vi } from "vitest";
import { AcpInvocation } from "../../../../lib/runner/adapters/acp/invocation.js";
import type { Handler } from "../../../support/fake-acp.js";
import { specOf } from "../invoke.js";
import { prompt, run } from "./start.js";

const saying = (words: RegExp) => expect.stringMatching(words);
const failed = (words: RegExp) => ({
  outcome: "failed",
  code: "process_failed",
  message: saying(words),
});

// biome-ignore format: a table
it.each<[string, Handler, object]>([
  ["a 429", () => ({ error: { code: 429, message: "Rate limit exceeded. Try again later." } }), { outcome: "quota", resetAt: null }],
  ["a 429 for one model, with a time", () => ({ error: { code: 429, message: "You have exhausted your capacity on this model. Your quota will reset after 2h." } }), { outcome: "quota", resetAt: expect.any(Number), modelOnly: true }],
  ["a quota in an internal error's data", () => ({ error: { code: -32603, message: "Internal error", data: { details: "You exceeded your current quota" } } }), { outcome: "quota" }],
  ["a demand to log in", () => ({ error: { code: -32000, message: "No key" } }), { outcome: "auth", message: saying(/needs a login.*No key/s) }],
  ["a status of 403", () => ({ error: { code: 403, message: "No" } }), { outcome: "auth" }],
  ["a status of 503", () => ({ error: { code: 503, message: "Later" } }), { outcome: "transient" }],
  ["an unknown error", () => ({ error: { code: -32603, message: "Odd" } }), { ...failed(/reported an error.\nOdd/), signature: "Odd" }],
  ["its own limit on turns", () => ({ stopReason: "max_turn_requests" }), { outcome: "turn_limit" }],
  ["a full context", () => ({ stopReason: "max_tokens" }), failed(/out of tokens/)],
  ["the model's refusal", () => ({ stopReason: "refusal" }), failed(/refused to go on/)],
  ["a cancellation that nobody asked for", () => ({ stopReason: "cancelled" }), failed(/unfinished.*"cancelled"/)],
  ["a result of the wrong shape", () => ({ done: true }), failed(/answer to session\/prompt that is not ACP: stopReason/)],
  ["an exit with 0", () => process.exit(0), failed(/exited with code 0 before it finished a turn/)],
  ["a crash", () => { process.stderr.write("Out of cheese\n"); process.exit(3); }, failed(/code 3.*Out of cheese/s)],
  ["an overlong response", () => ({ stopReason: "x".repeat(9 << 20) }), failed(/too long to read/)],
  ["requests whose answers it never reads", ({ send, never }) => {
    process.stdin.pause();
    setInterval(() => send({ id: 1, method: "x".repeat(100_000) }), 1);
    return never();
  }, failed(/without waiting for the answers/)],
  ["words about a quota", ({ say }) => say("Usage limit reached, said the tool."), { outcome: "succeeded" }],
  ["a result with no line feed, and an exit", ({ print, id }) => {
    print(JSON.stringify({ jsonrpc: "2.0", id, result: { stopReason: "end_turn" } }));
    process.exit(0);
  }, { outcome: "succeeded" }],
  ["a result, and no exit", ({ never }) => void never(), { outcome: "succeeded" }],
])("a prompt that is answered with %s", async (_, handler, ending) => {
  expect((await prompt(handler)).ending).toMatchObject(ending);
});

// biome-ignore format: a table
it.each([
  ["exits without reading", ["sh", "-c", "echo 'Unknown argument: acp' >&2; exit 2"], /code 2.*Check the agent's `command`/s],
  ["echoes its input", ["cat"], /Check that its command speaks ACP/],
])("a program that %s fails the run", async (_, command, words) => {
  expect((await run({}, { agent: { command } })).ending).toMatchObject(failed(words));
});

it("another version of the protocol is named", async () => {
  const { ending } = await run({ initialize: () => ({ protocolVersion: 7 }) });
  expect(ending).toMatchObject(failed(/speaks version 7 of ACP/));
});

it("junk and an overlong update go to the run's log, and not to the runner's console", async () => {
  const printed = vi.spyOn(console, "error");
  onTestFinished(() => printed.mockRestore());
  const { summary, log } = await prompt(({ print, send, say }) => {
    print('\x1b[1mWelcome!\x1b[0m\r\n[1, 2]\n{"broken\n{"level":"info"}\n');
    send({ id: 99, result: {} });
    send({ method: "session/update", params: 5 });
    say("x".repeat(9 << 20));
    say("Still here.");
  });
  expect(summary).toBe("Still here.");
  expect(log).toMatch(
    /Welcome!\n\[1, 2\]\n\[broken event\] .*\n\[not ACP\] {"level".*\n\[not ACP\] .*99.*\n\[overlong line\] /,
  );
  expect(log.length).toBeLessThan(3_000);
  expect(printed).not.toHaveBeenCalled();
});

it("a file or terminal method, which was not offered, is refused", async () => {
  const { summary, log } = await prompt(async ({ ask, say, requests }) => {
    const replies = [
      await ask("fs/write_text_file", { path: `${process.cwd()}/a`, content: "" }),
      await ask("terminal/create", { command: "true" }),
      await ask("session/request_permission", {}),
    ];
    say(
      JSON.stringify([requests[0].clientCapabilities, ...replies.map(({ error }) => error.code)]),
    );
  });
  expect(JSON.parse(summary!)).toEqual([{}, -32601, -32601, -32602]);
  expect(log).toContain("[refused] terminal/create, which Wakelock does not offer");
});

it("an agent that never answers a prompt is cancelled, and its run is to be retried", async () => {
  const { ending, exit } = await prompt(
    ({ next }) => next("session/cancel").then(() => undefined),
    { agent: { silenceTimeout: "3s" } },
  );
  expect(ending).toEqual({
    outcome: "transient",
    message: saying(/nothing for 3s.*agents.coder.silenceTimeout/),
  });
  expect(exit.exitCode).toBe(0);
});

it("an agent that prints, and opens no session, is given two minutes", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const states: string[] = [];
  const invocation = new AcpInvocation({
    ...{ spec: specOf("acp"), services: [], resultFile: "/r", env: {}, writablePaths: [] },
    ...{ hasUserHome: true, write() {}, onProgress() {}, redact: (text: string) => text },
    onState: (state) => states.push(state),
  });
  for (const [ms, expected] of [
    [119_000, []],
    [1_000, ["finished"]],
  ] as const) {
    vi.advanceTimersByTime(ms);
    invocation.onOutput("stdout", "Waiting for a login...\n");
    invocation.poll();
    expect(states).toEqual(expected);
  }
  const { ending } = await invocation.readResult({ exitCode: null, signal: "SIGTERM" }, false);
  expect(ending).toMatchObject(failed(/did not open a session within 2m/));
});

it("opencode parks on a quota that only its log shows, and its noise is logged only then", async () => {
  const options = { as: "opencode", agent: { silenceTimeout: "off" } };
  const parked = await prompt(({ next }) => {
    process.stderr.write(
      'Noise\ntimestamp=2026-12-29T05:25:33.593Z level=ERROR run=c55d3d25 message="stream error" providerID=mock small=false agent=build error.error="AI_APICallError: You exceeded your current quota"\n',
    );
    return next("session/cancel").then(() => undefined);
  }, options);
  expect(parked).toMatchObject({ ending: { outcome: "quota" }, log: saying(/\[stderr\] Noise/) });
  const { log } = await prompt(() => void process.stderr.write("Noise\n"), options);
  expect(log).not.toContain("Noise");
});
