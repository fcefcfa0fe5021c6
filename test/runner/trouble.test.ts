/** Real runners whose machine runs short, and whose plugins start things outside the process tree. */
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Environment } from "../../lib/model/config.js";
import { unless } from "../../lib/system/os-error.js";
import { write } from "../support/site.js";
import { until } from "../support/until.js";
import { createRig, type Rig } from "./rig/rig.js";

const isLinux = process.platform === "linux";
const shortageOf = (rig: Rig) => rig.plane.syncs.at(-1)?.shortage;

function mountSmallDisk(path: string) {
  mkdirSync(path);
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=1m", "tmpfs", path]);
  onTestFinished(() => void execFileSync("umount", ["--lazy", path]));
  const ballast = join(path, "ballast");
  return {
    fill: () => unless(["ENOSPC"], () => appendFileSync(ballast, Buffer.alloc(2 ** 21))),
    free: () => rmSync(ballast),
  };
}

describe.runIf(isLinux && process.getuid?.() === 0)(
  "a full disk, which only root can mount,",
  () => {
    test("under the runner's data, even at its start, pauses it until there is room", async () => {
      const rig = await createRig();
      const disk = mountSmallDisk(rig.data);
      disk.fill();
      rig.startRunner();
      const run = rig.offer("true");
      expect(await until("the reason", () => shortageOf(rig))).toBe(
        `The disk that holds ${rig.data} is full.`,
      );
      disk.free();
      expect((await rig.ended(run)).ending).toEqual({ outcome: "succeeded" });
    });

    test("under a workspace is not the failure of the agent that meets it, or of the next", async () => {
      const rig = await createRig();
      const path = join(rig.root, "small");
      const disk = mountSmallDisk(path);
      rig.startRunner();
      const during = rig.offer("note started; await full; echo text > file", { path });
      await rig.noted("started");
      disk.fill();
      const before = rig.offer("true", { path: join(path, "other") });
      expect((await rig.ended(before)).ending).toMatchObject({
        outcome: "shortage",
        agentStarted: false,
      });
      rig.release("full");
      expect((await rig.ended(during)).ending).toMatchObject({
        outcome: "shortage",
        agentStarted: true,
      });
      expect(shortageOf(rig)).toContain(path);
      disk.free();
      await until("the runner to resume", () => shortageOf(rig) === undefined);
    });
  },
);

test("an agent that only says that the disk is full has failed", async () => {
  const rig = await createRig();
  rig.startRunner();
  const { ending } = await rig.ended(rig.offer("echo No space left on device >&2; exit 1"));
  expect(ending).toMatchObject({ outcome: "failed", code: "process_failed" });
});

describe.runIf(isLinux)("a runner with no descriptor left", () => {
  test("hands its run back, and works again when it has some", async () => {
    const rig = await createRig();
    const { child } = rig.spawnRunner();
    await rig.ended(rig.offer("true"));
    const limit = (count: number) =>
      execFileSync("prlimit", [`--pid=${child.pid}`, `--nofile=${count}:`]);
    limit(3);
    const starved = rig.offer("true");
    await until("the run to start", () => starved.starts.length > 0 || rig.plane.notify());
    expect((await rig.ended(starved)).ending).toMatchObject({
      outcome: "shortage",
      agentStarted: false,
    });
    limit(1_024);
    expect((await rig.ended(rig.offer("true"))).ending).toEqual({ outcome: "succeeded" });
  });
});

describe("a plugin's stopCommand runs once on a fence", () => {
  async function startContainer() {
    const rig = await createRig();
    const [container, stops] = [join(rig.root, "container"), join(rig.root, "stops")];
    const script = (name: string, body: string) => [
      write(rig.root, name, `#!/bin/sh\n${body}\n`, 0o755),
    ];
    const environment = Environment.parse({
      kind: "plugin",
      launcher: script("launch", `touch ${container}; exec "$@"`),
      stopCommand: script(
        "stop",
        `[ -e ${container} ] || exit 0; echo >> ${stops}; sleep 0.3; rm ${container}`,
      ),
    });
    const runner = rig.spawnRunner();
    const run = rig.offer("note agent; await never", { spec: { environment } });
    await rig.noted("agent");
    return {
      rig,
      runner,
      run,
      isUp: () => existsSync(container),
      stops: () => readFileSync(stops, "utf8").length,
    };
  }

  test("before the run is reported", async () => {
    const { rig, run, isUp, stops } = await startContainer();
    let wasUp: boolean | undefined;
    rig.plane.intercept.finishRun = (perform) => {
      wasUp ??= isUp();
      return perform();
    };
    rig.plane.revoked.add(run.starts[0]!.leaseId);
    rig.plane.notify();
    expect((await rig.ended(run)).ending).toEqual({ outcome: "lost", cause: "fenced" });
    expect([wasUp, stops()]).toEqual([false, 1]);
  });

  test("by the guard, when the runner is killed", async () => {
    const { rig, runner, run, isUp, stops } = await startContainer();
    await runner.kill();
    await until("the container to stop", () => !isUp());
    rig.startRunner();
    await until("the lease's release", () => rig.plane.revoked.has(run.starts[0]!.leaseId));
    expect(stops()).toBe(1);
  });
});
