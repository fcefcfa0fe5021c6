/** Runners and guards that are killed or frozen, as real processes. */
import { spawn } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { isAlive } from "../support/installation-process.js";
import { createRepository } from "../support/scratch.js";
import { until } from "../support/until.js";
import { unavailable } from "./rig/fake-plane.js";
import { createRig, failIfAlive, gone, type Rig, runnerToken } from "./rig/rig.js";

/** Node's `detached` is `setsid`. The parent exits, so the child is an orphan too. */
const daemon = (name: string, env: string) =>
  `"${process.execPath}" -e 'child_process.spawn("/bin/sh", [process.env.RIG + "/idle", "${name}"],
     { detached: true, stdio: "ignore", env: ${env} }).unref()'`;

const strays = {
  plain: 'sh "$RIG/idle" plain &',
  orphan: '(sh "$RIG/idle" orphan &)',
  bare: '(env -i /bin/sh "$RIG/idle" bare &)',
  daemon: daemon("daemon", "process.env"),
  // Only the mark that Linux lets a child inherit can still prove whose this one is.
  ...(process.platform === "linux" && { bareDaemon: daemon("bareDaemon", "{}") }),
};

async function startStrays(rig: Rig) {
  const script = `trap '' TERM; ${Object.values(strays).join("\n")}\nnote agent; await finish`;
  const run = rig.offer(script, { agent: { stopGrace: "100ms" } });
  const pids = await Promise.all(["agent", ...Object.keys(strays)].map(rig.noted));
  expect(pids.filter(isAlive)).toEqual(pids);
  return { run, pids };
}

/** The guard is frozen first, so that it cannot act on the runner's death. */
async function killBoth(runner: ReturnType<Rig["spawnRunner"]>) {
  const guard = await runner.guard();
  process.kill(guard, "SIGSTOP");
  await runner.kill();
  process.kill(guard, "SIGKILL");
  await gone(guard);
}

const otherRunner = (rig: Rig) =>
  rig.startRunner({ environment: "other", dataDirectory: join(rig.root, "other") });

describe("no process is left", () => {
  test("when a run is reported, but a stranger in its folder is unharmed", async () => {
    const rig = await createRig();
    rig.startRunner();
    const { run, pids } = await startStrays(rig);
    const stranger = spawn("sleep", ["600"], { cwd: join(rig.root, "folder") });
    onTestFinished(() => void stranger.kill());
    rig.plane.intercept.finishRun = (perform) =>
      pids.some(isAlive) ? Promise.resolve({}) : perform();
    rig.release("finish");
    expect((await rig.ended(run)).ending.outcome).toBe("succeeded");
    expect([rig.plane.count("finishRun"), isAlive(stranger.pid!)]).toEqual([1, true]);
  });

  test("after kill -9 of the runner, and its guard leaves too", async () => {
    const rig = await createRig();
    const runner = rig.spawnRunner();
    const { pids } = await startStrays(rig);
    const guard = await runner.guard();
    await runner.kill();
    await gone(...pids, guard);
    expect(readdirSync(rig.lockDirectory)).toEqual([]);
  });

  test("after SIGSTOP of the runner, which frees the folder and later reports the loss", async () => {
    const rig = await createRig({ leaseMs: 6_000 });
    const runner = rig.spawnRunner();
    const { run, pids } = await startStrays(rig);
    runner.child.kill("SIGSTOP");
    await gone(...pids);
    otherRunner(rig);
    const successor = rig.offer("true", { environment: "other" });
    expect((await rig.ended(successor)).ending.outcome).toBe("succeeded");
    runner.child.kill("SIGCONT");
    expect((await rig.ended(run)).ending).toEqual({ outcome: "lost", cause: "fenced" });
    expect((await rig.ended(rig.offer("true"))).leaseId).not.toBe(run.result?.leaseId);
  });

  test("after kill -9 of the guard, which the runs outlive, and then of the runner", async () => {
    const rig = await createRig();
    const runner = rig.spawnRunner();
    const { pids } = await startStrays(rig);
    const first = await runner.guard();
    process.kill(first, "SIGKILL");
    await gone(first);
    await runner.guard();
    const syncs = rig.plane.syncs.length;
    await until("a sync after that", () => rig.plane.notify() ?? rig.plane.syncs.length > syncs);
    expect(pids.filter(isAlive)).toEqual(pids);
    await runner.kill();
    await gone(...pids);
  });

  test("after kill -9 of both, by the time another data directory's run starts", async () => {
    const rig = await createRig();
    const runner = rig.spawnRunner();
    const { pids } = await startStrays(rig);
    await killBoth(runner);
    await otherRunner(rig).ready;
    expect(pids.filter(isAlive)).toEqual(pids);
    const successor = rig.offer(failIfAlive(...pids), { environment: "other" });
    expect((await rig.ended(successor)).ending).toEqual({ outcome: "succeeded" });
  });

  test("of a runner that died as it spawned, by the time its restart releases the lease", async () => {
    const rig = await createRig();
    const runner = rig.spawnRunner();
    const guard = await runner.guard();
    await until("a sync", () => rig.plane.syncs.length > 0);
    // A frozen guard hears of no process, and the agent's first act is to kill its runner.
    process.kill(guard, "SIGSTOP");
    const run = rig.offer(`kill -9 ${guard} $PPID; exec sh "$RIG/idle" survivor`);
    const survivor = await rig.noted("survivor");
    await runner.exitCode;
    let wasAliveAtRelease: boolean | undefined;
    rig.plane.intercept.releaseLease = (perform) => {
      wasAliveAtRelease ??= isAlive(survivor);
      return perform();
    };
    expect(isAlive(survivor)).toBe(true);
    await rig.startRunner().ready;
    expect([wasAliveAtRelease, [...rig.plane.revoked]]).toEqual([false, [run.starts[0]?.leaseId]]);
  });
});

describe("a restart", () => {
  test("sends the result that its predecessor could not, and skips a damaged one", async () => {
    const rig = await createRig();
    const runner = rig.spawnRunner();
    rig.plane.intercept.finishRun = () => Promise.reject(unavailable());
    const run = rig.offer(`echo '{"summary":"Kept"}' > "$WAKELOCK_RESULT_FILE"`);
    await until("a report", () => rig.plane.count("finishRun") > 1);
    await runner.kill();
    const { leaseId } = run.starts[0]!;
    const folder = join(rig.data, "leases/local", leaseId);
    writeFileSync(join(folder, "torn.result.json"), '{"end');
    await rig.startRunner({
      fetch: (url, init) => {
        rig.plane.intercept.finishRun = undefined;
        return fetch(url, init);
      },
    }).ready;
    expect(run.result).toMatchObject({
      leaseId,
      summary: "Kept",
      ending: { outcome: "succeeded" },
    });
    expect(existsSync(folder)).toBe(false);
  });

  test("leaves a live runner with the same data directory alone", async () => {
    const rig = await createRig();
    rig.startRunner();
    rig.offer("note up; await never");
    const pid = await rig.noted("up");
    await rig.startRunner().ready;
    expect([isAlive(pid), rig.plane.revoked.size]).toEqual([true, 0]);
  });
});

test("a set-up that takes longer than the lease does not lose the run", async () => {
  const rig = await createRig({ leaseMs: 4_000 });
  const checkout = { path: createRepository(join(rig.root, "app")), repoUrl: null };
  rig.startRunner();
  const run = rig.offer("true", { kind: "worktree", branch: "slow", checkout });
  run.spec.workspace.strategy.provisionCommand = "sleep 4.5";
  expect(await rig.ended(run)).toMatchObject({
    ending: { outcome: "succeeded" },
    worktreeMade: true,
  });

  const teardown = { kind: "teardown", timeoutMs: 60_000, issueIdentifier: "APP-1" } as const;
  writeFileSync(join(rig.root, "folder", "draft.txt"), "unsaved");
  const task = rig.plane.offerTask({ ...teardown, workspace: run.spec.workspace });
  const result = await until("the teardown", () => task.result);
  expect(result).toMatchObject({ ok: true, savedRef: expect.stringMatching(/^refs\//) });
  expect(existsSync(join(rig.root, "folder"))).toBe(false);
});

test("what a provision command left running is gone before its worktree is torn down", async () => {
  const rig = await createRig();
  const checkout = { path: createRepository(join(rig.root, "app")), repoUrl: null };
  rig.startRunner();
  const run = rig.offer("await go", { kind: "ephemeral", checkout });
  const { strategy } = run.spec.workspace;
  strategy.provisionCommand = `(sh ${rig.root}/idle watcher > /dev/null 2>&1 &)`;
  strategy.teardownCommand = `${failIfAlive(`$(cat ${rig.root}/watcher)`)}; echo found none`;
  expect(isAlive(await rig.noted("watcher"))).toBe(true);
  rig.release("go");
  expect((await rig.ended(run)).log).toMatch(/^found none$/m);
});

describe("wakelock runner", () => {
  const drained = { outcome: "lost", cause: "drained" };

  test("drains on SIGTERM, and stops what is left on a second signal", async () => {
    const rig = await createRig();
    const runner = rig.spawnRunner();
    const quick = rig.offer("note quick; await go", { exclusive: false });
    const slow = rig.offer("note slow; await never", { exclusive: false });
    await Promise.all(["quick", "slow"].map(rig.noted));
    runner.child.kill("SIGTERM");
    await until("the drain", () => rig.plane.syncs.at(-1)?.draining);
    rig.release("go");
    expect((await rig.ended(quick)).ending.outcome).toBe("succeeded");
    runner.child.kill("SIGINT");
    expect([await runner.exitCode, slow.result?.ending, rig.plane.revoked.size]).toEqual([
      0,
      drained,
      1,
    ]);
  });

  test("stops its runs at the drain's deadline", async () => {
    const rig = await createRig();
    const runner = rig.spawnRunner("--drain-timeout", "100ms");
    const run = rig.offer("note up; await never");
    await rig.noted("up");
    runner.child.kill("SIGTERM");
    expect([await runner.exitCode, run.result?.ending]).toEqual([0, drained]);
  });

  test("takes orders on standard input, and stops its runs when that ends", async () => {
    const rig = await createRig();
    const runner = rig.spawnRunner("--token-stdin");
    runner.child.stdin.write(`${runnerToken}\n\n`);
    const run = rig.offer("note up; await never");
    const pid = await rig.noted("up");
    await until("its word", () => runner.output.stdout === "ready\n");
    runner.child.stdin.write("drain\n");
    await until("the drain", () => rig.plane.syncs.at(-1)?.draining);
    runner.child.stdout.destroy();
    runner.child.stderr.destroy();
    runner.child.stdin.end();
    expect([await runner.exitCode, run.result?.ending, isAlive(pid)]).toEqual([0, drained, false]);
  });
});
