import fc from "fast-check";
import { expect, it } from "vitest";
import { RunResult } from "../../../lib/model/protocol.js";
import { clis, invoke, secret } from "./invoke.js";

const says = (text: string) => ({ type: "item.completed", item: { type: "agent_message", text } });
const completed = { type: "turn.completed" };

it("drops the rest of a line too long for any string, says so, and reads on", async () => {
  const run = invoke("codex");
  const mebibyte = "usage limit reached ".padEnd(2 ** 20, "x");
  for (let count = 0; count < 2_048; count += 1) run.invocation.onOutput("stdout", mebibyte);
  expect(run.log()).toMatch(/^\[overlong line\] usage limit .*\[cut, of \d+ characters\]\n$/);
  expect(run.log().length).toBeLessThan(3_000);
  expect((await run.print("", says("Done."), completed).exit()).summary).toBe("Done.");
});

it("keeps summaries and messages within what the control plane accepts", async () => {
  const long = "é😀".repeat(50_000);
  const failure = { type: "turn.failed", error: { message: long } };
  for (const last of [completed, failure]) {
    const verdict = await invoke("codex").print(says(long), last).exit();
    expect(JSON.stringify(RunResult.parse(verdict))).toContain("[cut, of 150");
  }
});

it("leaves no part of a secret where it cuts a text", async () => {
  const aggregated_output = `${"x".repeat(1_950)}${secret}${"y".repeat(500)}`;
  const item = { type: "command_execution", aggregated_output };
  const log = invoke("codex").print({ type: "item.completed", item }).log();
  expect(log).toContain("[cut");
  expect(log).not.toContain(secret.slice(0, 6));
});

it("stores no session whose id could pass for an option or a path", async () => {
  for (const thread_id of ["--yolo", "../x"]) {
    const run = invoke("codex").print({ type: "thread.started", thread_id }, completed);
    expect((await run.exit()).session).toBeUndefined();
  }
});

it.each(clis)("gives a valid verdict whatever shape %s's events have", async (cli) => {
  const types = "assistant user result system error rate_limit_event item.completed turn.failed";
  const keys = "message item error errors result usage modelUsage rate_limit_info session_id";
  const event = fc.record({
    type: fc.constantFrom(...types.split(" ")),
    fields: fc.dictionary(fc.constantFrom(...keys.split(" ")), fc.jsonValue({ maxDepth: 2 })),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(event), async (events) => {
      const run = invoke(cli).print(...events.map(({ type, fields }) => ({ type, ...fields })));
      expect(RunResult.safeParse(await run.exit()).error).toBeUndefined();
    }),
  );
});
