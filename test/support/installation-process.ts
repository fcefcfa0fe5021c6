/** The built CLI as a real process. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { programs } from "../../lib/runner/machine/package-files.js";
import { until } from "./until.js";

export interface SpawnOptions {
  /** The CLI's entry point, if it is another build's. */
  cli?: string;
  cwd?: string;
  env?: Record<string, string | undefined>;
}

export type CliProcess = ReturnType<typeof spawnCli>;

export function spawnCli(args: string[], { cli = programs.cli, cwd, env }: SpawnOptions = {}) {
  const child = spawn(process.execPath, [cli, ...args], {
    cwd,
    env: { ...process.env, WAKELOCK_URL: undefined, WAKELOCK_TOKEN: undefined, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const text = { stdout: "", output: "" };
  child.stdout.setEncoding("utf8").on("data", (chunk) => {
    text.stdout += chunk;
    text.output += chunk;
  });
  child.stderr.setEncoding("utf8").on("data", (chunk) => {
    text.output += chunk;
  });
  const hasExited = () => child.exitCode !== null || child.signalCode !== null;
  const exit = once(child, "exit");
  const closed = once(child, "close");

  /** As `until`, but it fails at once, with the output, if the process exits first. */
  function waitFor<T>(what: string, probe: () => T | Promise<T>) {
    return until(what, async () => {
      const wasOver = hasExited();
      const value = await probe();
      if (!value && wasOver) throw new Error(`It exited before ${what}:\n${text.output}`);
      return value;
    });
  }

  return {
    pid: child.pid!,
    /** Both streams so far. */
    output: () => text.output,
    hasExited,
    waitFor,
    printed: (pattern: RegExp) => waitFor(`${pattern}`, () => pattern.exec(text.output)),
    signal: (signal: NodeJS.Signals) => child.kill(signal),
    async finished() {
      await closed;
      return { code: child.exitCode, ...text };
    },
    async kill() {
      child.kill("SIGKILL");
      await exit;
    },
  };
}

/** A zombie has ended, though it can still be signalled. */
export function isAlive(pid: number) {
  try {
    const state = existsSync("/proc/self")
      ? readFileSync(`/proc/${pid}/stat`, "utf8").replace(/^.*\) /s, "")
      : execFileSync("ps", ["-o", "stat=", "-p", `${pid}`], { encoding: "utf8" }).trim();
    return !/^[ZX]/.test(state);
  } catch {
    // Both ways fail when there is no such process.
    return false;
  }
}

/** The variables under which a Node process takes `name` for its machine's name. */
export function onHost(name: string) {
  const preload = `import os from "node:os"; import { syncBuiltinESMExports } from "node:module";
    os.hostname = () => ${JSON.stringify(name)}; syncBuiltinESMExports();`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(preload)}` };
}
