import { join } from "node:path";
import { expect, it } from "vitest";
import type { RunProgress } from "../../lib/model/protocol.js";
import { runAgent } from "../../lib/runner/runs/agent.js";
import { createMachine } from "../support/site.js";
import { until } from "../support/until.js";
import { specOf } from "./adapters/invoke.js";

const answer = { type: "assistant", session_id: "new", message: { usage: { input_tokens: 70 } } };
const claude = `case "$*" in *--resume*) echo "No conversation found" >&2; exit 1; esac
  echo '${JSON.stringify(answer)}'; exec sleep 600`;

/** Runs a script as an agent that has a stored session, and stops it once it reports usage. */
async function stopAtFirstUsage(
  adapter: "claude" | "process",
  script: string,
  keepsSession: boolean,
) {
  const machine = await createMachine();
  const site = await machine.open({ kind: "managed" });
  const resultFile = join(site.context.scratchDirectory, "result.json");
  const spec = specOf("claude", {
    cwd: site.cwd,
    agent: { adapter, command: ["sh", "-c", script, resultFile] },
    session: { id: "old", adapter, cwd: site.cwd, totals: { tokens: 500 } },
  });
  const reports: RunProgress[] = [];
  const outcome = runAgent(spec, { ...site, keepsSession }, { resultFile }, (progress) =>
    reports.push(progress),
  );
  await until("a report of usage", () => reports.some(({ usage }) => usage));
  site.context.stop();
  return { reports, outcome: await outcome, cwd: site.cwd };
}

const usage = { costUsd: 0, tokens: 70 };

it("reports a dropped session and then the fresh one, which a stop keeps with its cost", async () => {
  const { reports, outcome, cwd } = await stopAtFirstUsage("claude", claude, true);
  const session = { id: "new", adapter: "claude", cwd, totals: usage };
  expect(reports).toEqual([{ session: null }, { session, usage }]);
  expect(outcome).toMatchObject({ wasStopped: true, exit: { signal: "SIGTERM" } });
});

it("reports no session where the home is not kept", async () => {
  const { reports } = await stopAtFirstUsage("claude", claude, false);
  expect(reports).toEqual([{ usage }]);
});

it("reports the cost in a running process's result file", async () => {
  const script = `echo '{"costUsd": 4.5}' > "$0"; exec sleep 600`;
  const { reports } = await stopAtFirstUsage("process", script, true);
  expect(reports).toEqual([{ usage: { costUsd: 4.5, tokens: 0 } }]);
});
