/** Real runners, guards and agents, against the fake control plane. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFailed, onTestFinished } from "vitest";
import type { LogFields } from "../../../lib/model/log.js";
import type { RunSpec } from "../../../lib/model/protocol.js";
import { allProcesses } from "../../../lib/runner/guard/process-table.js";
import { programs } from "../../../lib/runner/machine/package-files.js";
import { type RunnerOptions, startRunner } from "../../../lib/runner/runner.js";
import { unless } from "../../../lib/system/os-error.js";
import { isAlive } from "../../support/installation-process.js";
import { scratchDirectory } from "../../support/scratch.js";
import { until } from "../../support/until.js";
import { createFakePlane, type FakeRun, serveOnLoopback, specOf } from "./fake-plane.js";

export const runnerToken = `wl_${"0".repeat(36)}_${"5ec2e7".repeat(6)}`;

/** For agents' scripts. A script that outlives its test ends when the test's folder goes. */
const prelude = `
  note() { echo "\${2:-$$}" > "$RIG/$1.new" && mv "$RIG/$1.new" "$RIG/$1"; }
  await() { while [ -d "$RIG" ] && [ ! -e "$RIG/$1" ]; do sleep 0.05; done; }
`;

/** `sh "$RIG/idle" NAME` notes its pid as NAME, and stays. It needs no variable. */
const idle = `RIG=\${0%/*}; ${prelude} note "$1"; while [ -d "$RIG" ]; do sleep 1; done`;

interface Offer extends Partial<RunSpec["workspace"]> {
  agent?: object;
  environment?: string;
  spec?: Partial<RunSpec>;
}

export function recordingLog() {
  const lines: string[] = [];
  const at = (level: string) => (message: string, fields?: LogFields) =>
    void lines.push(`${level}: ${message} ${JSON.stringify(fields ?? {})}`);
  return { lines, info: at("info"), warn: at("warn"), error: at("error") };
}

/** Under /tmp itself, since macOS's TMPDIR is too long for a socket's path. */
export function scratchLockDirectory() {
  const path = mkdtempSync("/tmp/wakelock-locks-");
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export async function createRig({ leaseMs = 120_000 } = {}) {
  const root = scratchDirectory();
  const lockDirectory = scratchLockDirectory();
  const plane = createFakePlane({ leaseMs, hasLongPoll: true });
  const { url, close } = await serveOnLoopback(plane);
  const log = recordingLog();
  const data = join(root, "data");
  onTestFinished(close);
  onTestFailed(() => console.log(log.lines.join("\n")));
  writeFileSync(join(root, "idle"), idle);

  return {
    ...{ root, data, lockDirectory, plane, url, log },
    offer(script: string, { agent = {}, environment, spec, ...workspace }: Offer = {}) {
      const env = { RIG: root, ...(agent as { env?: object }).env };
      const command = ["/bin/sh", "-c", prelude + script];
      const made = specOf({ command, ...agent, env }, { path: join(root, "folder"), ...workspace });
      return plane.offer({ ...made, ...spec }, environment);
    },
    async ended(run: FakeRun) {
      const result = await until("the run's result", () => run.result);
      return { ...result, log: run.log.toString() };
    },
    /** What a script noted under this name, which by default is its pid. */
    async noted(name: string) {
      await until(`a script noting ${name}`, () => existsSync(join(root, name)));
      return Number(readFileSync(join(root, name), "utf8"));
    },
    release: (name: string) => writeFileSync(join(root, name), ""),

    /** In this process. */
    startRunner(options: Partial<RunnerOptions> = {}) {
      const defaults = { url, token: runnerToken, environment: "local", dataDirectory: data };
      const runner = startRunner({ ...defaults, lockDirectory, log, ...options });
      onTestFinished(runner.stop);
      return runner;
    },

    /** The built `wakelock runner`. */
    spawnRunner(...flags: string[]) {
      const connection = { WAKELOCK_URL: url, WAKELOCK_TOKEN: runnerToken };
      const args = [programs.cli, "runner", "--environment", "local", "--data", data, ...flags];
      const child = spawn(process.execPath, args, {
        env: { ...process.env, ...connection, WAKELOCK_LOCK_DIR: lockDirectory },
      });
      const output = { stdout: "", stderr: "" };
      for (const stream of ["stdout", "stderr"] as const) {
        child[stream].on("data", (chunk) => {
          output[stream] += chunk;
          log.lines.push(String(chunk));
        });
      }
      const exitCode = once(child, "close").then(() => child.exitCode);
      const kill = () => child.kill("SIGKILL") && exitCode;
      onTestFinished(async () => void (await kill()));
      return { child, output, exitCode, kill, guard: () => guardOf(child.pid!) };
    },
  };
}

export type Rig = Awaited<ReturnType<typeof createRig>>;

export function gone(...pids: number[]) {
  return until(`processes ${pids} to end`, () => !pids.some(isAlive));
}

/** A script that fails if any of these processes is there when it starts. */
export function failIfAlive(...pids: (number | string)[]) {
  const state = existsSync("/proc/self") ? "cut -d' ' -f3 /proc/$pid/stat" : "ps -o stat= -p $pid";
  return `for pid in ${pids.join(" ")}; do
    case "$(${state} 2>/dev/null)" in ""|Z*|X*) ;; *) echo "$pid is alive" >&2; exit 1;; esac
  done`;
}

function guardOf(runner: number) {
  // A child, such as a guard that was just killed, can go between the listing and this.
  const commandOf = (pid: number) =>
    existsSync("/proc/self")
      ? unless(["ENOENT", "ESRCH"], () => readFileSync(`/proc/${pid}/cmdline`, "utf8"))
      : spawnSync("ps", ["-o", "command=", "-p", `${pid}`], { encoding: "utf8" }).stdout;
  return until("the runner's guard", async () => {
    const children = (await allProcesses()).filter(({ parent }) => parent === runner);
    return children.find(({ pid }) => commandOf(pid)?.includes(programs.guard))?.pid;
  });
}
