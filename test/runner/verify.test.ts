import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Service } from "../../lib/model/config.js";
import { limits } from "../../lib/model/limits.js";
import { Shortages } from "../../lib/runner/machine/shortages.js";
import { runnerToken } from "./rig/rig.js";
import { createWorktreeRig } from "./rig/worktree-rig.js";

const strategy = { finishCommand: "echo finishing" };

test("a pass names its commit, and finishCommand follows it", async () => {
  const rig = await createWorktreeRig();
  const { verification, change, log } = await rig.run("cat; save a", {
    verify: { command: "test -e a" },
    strategy,
  });
  expect(verification).toMatchObject({ passed: true, head: change?.head });
  expect(log).toMatch(/Only commits count.*test -e a.*Running verify.*finishing/s);
});

test("the command reaches the run's services", async () => {
  const rig = await createWorktreeRig();
  const serve = 'require("http").createServer((_, r) => r.end("served")).listen(process.env.PORT)';
  const ask = "fetch(process.env.WAKELOCK_SERVICE_WEB_URL).then((r) => r.text()).then(console.log)";
  const { verification } = await rig.run("save a", {
    verify: { command: `node -e '${ask}'` },
    spec: { services: { web: Service.parse({ command: `node -e '${serve}'` }) } },
  });
  expect(verification).toMatchObject({ passed: true, output: expect.stringContaining("served") });
});

test("a failure gives the output's start, error lines and end, and holds finishCommand back", async () => {
  const rig = await createWorktreeRig();
  const script = `echo first; seq 5000; echo Error: ${runnerToken}; seq 5000; echo last; exit 3`;
  const { ending, verification, log } = await rig.run(`echo '${script}' > check; save check`, {
    verify: { command: "sh check" },
    strategy,
  });
  expect(ending).toEqual({ outcome: "succeeded" });
  expect(verification?.passed).toBe(false);
  expect(verification?.output).toMatch(/exit code 3.*first.*Error: \[redacted\].*last$/s);
  expect(verification?.output.length).toBeLessThan(limits.excerptCharacters);
  expect(log).toContain("\n2500\n");
  expect(log).not.toContain("finishing");
});

test.each([
  ["touch a", "test -e a", /the agent left 1 uncommitted file.*\na$/],
  ["git switch -qc side; save a", "test -e a", /the agent left the worktree on side/],
  ["save a", "echo mended > a", /the command itself left 1 uncommitted file/],
  ["save a", "git commit -q --allow-empty -m More", /the command itself moved HEAD/],
])("after `%s`, a success of `%s` is no pass", async (script, command, words) => {
  const rig = await createWorktreeRig();
  const { verification } = await rig.run(script, { verify: { command } });
  expect(verification).toMatchObject({ passed: false, output: expect.stringMatching(words) });
});

test("in a shared folder it needs no commit", async () => {
  const rig = await createWorktreeRig();
  const { verification, change } = await rig.run("touch a", {
    ...{ kind: "shared", path: rig.checkout, branch: null },
    verify: { command: "test -e a" },
  });
  expect(verification).toMatchObject({ passed: true, head: null });
  expect(change).toBeUndefined();
});

test("it has its own timeout, and not the agent's", async () => {
  const rig = await createWorktreeRig();
  const { ending, verification } = await rig.run("true", {
    ...{ kind: "managed", checkout: null, branch: null, agent: { timeout: "2s" } },
    verify: { command: "sleep 60", timeout: "2s" },
  });
  expect(ending).toEqual({ outcome: "succeeded" });
  expect(verification?.output).toContain("did not end within 2s");
});

test("a failed agent, a stop and a shortage give no verification", async () => {
  const rig = await createWorktreeRig();
  const failed = await rig.run("false", { verify: { command: "true" } });

  const run = rig.offer("true", { verify: { command: 'sh "$RIG/idle" verifying' } });
  await rig.noted("verifying");
  rig.plane.stop(run);
  const stopped = await rig.ended(run);

  const full = vi
    .spyOn(Shortages.prototype, "findInWorkspace")
    .mockImplementation(() =>
      existsSync(join(rig.root, "full")) ? "The disk is full." : undefined,
    );
  onTestFinished(() => full.mockRestore());
  const short = await rig.run("true", { verify: { command: 'touch "$RIG/full"; false' } });
  expect(
    [failed, stopped, short].map(({ ending, verification }) => [ending.outcome, verification]),
  ).toEqual([
    ["failed", undefined],
    ["stopped", undefined],
    ["shortage", undefined],
  ]);
});

test("without verify, finishCommand may be what commits", async () => {
  const rig = await createWorktreeRig();
  const { change } = await rig.run("touch a", {
    strategy: { finishCommand: "git add . && git commit -qm Work" },
    spec: { mustCommit: true },
  });
  expect(change).toMatchObject({ ahead: 1, uncommitted: 0 });
});
