import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { systemNow } from "../../lib/runner/guard/deadline.js";
import { fence, livenessSocketOf } from "../../lib/runner/guard/fence.js";
import { markedArgv, markVariable } from "../../lib/runner/guard/marks.js";
import { listFromPs } from "../../lib/runner/guard/process-table.js";
import { ProcessTree } from "../../lib/runner/guard/process-tree.js";
import { GuardHandle } from "../../lib/runner/machine/guard-client.js";
import { KeepAwake } from "../../lib/runner/machine/keep-awake.js";
import { openLivenessSocket } from "../../lib/runner/machine/liveness-socket.js";
import { lockFolder, lockName } from "../../lib/runner/machine/locks.js";
import { realPathOf } from "../../lib/system/real-path.js";
import { isAlive } from "../support/installation-process.js";
import { scratchDirectory } from "../support/scratch.js";
import { until } from "../support/until.js";
import { gone, recordingLog, scratchLockDirectory } from "./rig/rig.js";

async function lease(lockDirectory = scratchLockDirectory()) {
  const identity = await openLivenessSocket(lockDirectory);
  onTestFinished(() => fence(identity).then(identity.close));
  return identity;
}

/** Resolves to the script's first output, which must be the ids of the processes that it made. */
async function startMarked(mark: string, script = "echo $$; exec sleep 600") {
  const env = { PATH: process.env.PATH, [markVariable]: `${mark}000000000` };
  const child = spawn("/bin/sh", ["-c", script], { env, detached: true });
  const [output] = await once(child.stdout, "data");
  return String(output).trim().split(" ").map(Number);
}

describe("locks", () => {
  test("a folder is one under a link, a dangling link and a new name", async () => {
    const root = scratchDirectory();
    const first = await lease();
    const second = await lease(first.lockDirectory);
    symlinkSync("not-yet", join(root, "dangling"));
    expect(realPathOf(join(root, "dangling/deep"))).toBe(join(root, "not-yet/deep"));
    await lockFolder(first, join(root, "not-yet/deep"), true);
    expect(await lockFolder(second, join(root, "dangling/deep/"), false)).toBeUndefined();
    mkdirSync(join(root, "old"));
    await lockFolder(first, join(root, "old"), true);
    renameSync(join(root, "old"), join(root, "new"));
    expect(await lockFolder(second, join(root, "new"), true)).toBeUndefined();
    expect(await lockFolder(second, join(root, "another"), true)).toBeDefined();
  });

  test("a dead holder's survivors are killed even for a run that could go alongside", async () => {
    const folder = scratchDirectory();
    const dead = await lease();
    await lockFolder(dead, folder, false);
    const [survivor] = await startMarked(dead.mark);
    dead.close();
    expect(await lockFolder(await lease(dead.lockDirectory), folder, false)).toBeDefined();
    expect(isAlive(survivor!)).toBe(false);
  });

  test("twenty that want one name have it one at a time", async () => {
    const lockDirectory = scratchLockDirectory();
    const owners = [await lease(lockDirectory), await lease(lockDirectory)];
    const events: string[] = [];
    const turns = Array.from({ length: 20 }, async (_, index) => {
      const release = await lockName(owners[index % 2]!, "repository", () => undefined);
      events.push("in");
      await new Promise(setImmediate);
      events.push("out");
      release();
    });
    await Promise.all(turns);
    expect(events.join("")).toBe("inout".repeat(20));
  });

  test("a lock directory that others can write, or that is too deep, is refused", async () => {
    const directory = scratchLockDirectory();
    chmodSync(directory, 0o777);
    await expect(openLivenessSocket(directory)).rejects.toThrow(
      /only you can write.*WAKELOCK_LOCK_DIR/,
    );
    await expect(openLivenessSocket(join(directory, "x".repeat(100)))).rejects.toThrow("too long");
  });
});

describe("a fence", () => {
  test("keeps a command from starting afterwards", async () => {
    const identity = await lease();
    const [shell, ...args] = markedArgv(identity.mark, livenessSocketOf(identity), ["echo", "ran"]);
    const start = () => spawnSync(shell, args, { encoding: "utf8" }).stdout;
    expect(start()).toBe("ran\n");
    await fence(identity);
    expect(start()).toBe("");
  });

  test("ends a process that keeps forking, and spares another lease's", async () => {
    const [own, other] = [await lease(), await lease()];
    const [spared] = await startMarked(other.mark);
    const tree = new ProcessTree([own.mark]);
    await startMarked(own.mark, "echo $$; for i in $(seq 200); do sleep 600 & done; wait");
    await fence(own);
    expect([await tree.listMembers(), isAlive(spared!)]).toEqual([[], true]);
  });

  test.each(["monotonicMs", "wallMs"])(
    "is set off by the guard when %s alone runs out",
    async (clock) => {
      const identity = await lease();
      const [pid] = await startMarked(identity.mark);
      const watch = new GuardHandle(identity, recordingLog(), () => undefined);
      onTestFinished(() => watch.forget());
      await watch.connect();
      const now = systemNow();
      const far = { monotonicMs: now.monotonicMs + 3_600_000, wallMs: now.wallMs + 3_600_000 };
      watch.renew({ ...far, [clock]: now[clock as "wallMs"] + 100 });
      await gone(pid!);
      expect(existsSync(livenessSocketOf(identity))).toBe(false);
    },
  );
});

test.skipIf(!existsSync("/bin/ps"))(
  "ps, as on macOS, finds a tree by mark, parent and group",
  async () => {
    const { mark } = await lease();
    const script =
      "orphan=$(env -i sleep 600 > /dev/null & echo $!); env -i sleep 600 & echo $$ $! $orphan; wait";
    const pids = await startMarked(mark, script);
    const tree = new ProcessTree([mark], { table: listFromPs });
    expect((await tree.listMembers()).map(({ pid }) => pid).sort()).toEqual(pids.toSorted());
    await tree.kill();
    expect(pids.some(isAlive)).toBe(false);
  },
);

test("one process keeps the machine awake for overlapping runs, and goes after the last", async () => {
  const file = join(scratchDirectory(), "pids");
  const keepAwake = new KeepAwake(
    recordingLog(),
    ["sh", "-c", `echo $$ >> ${file}; exec sleep 600`],
    0,
  );
  onTestFinished(() => keepAwake.release());
  const longRun = new AbortController();
  void keepAwake.during(once(longRun.signal, "abort"));
  await keepAwake.during(Promise.resolve());
  const pid = await until("its pid", () => existsSync(file) && Number(readFileSync(file, "utf8")));
  expect(isAlive(pid)).toBe(true);
  longRun.abort();
  await gone(pid);
});
