import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { programs } from "../../runner/machine/package-files.js";

export interface RunnerProcess {
  readonly pid: number | undefined;
  /** The end of the runner's output, if the runner exited without being asked to. */
  crashOutput(): string | undefined;
  kill(): Promise<void>;
  stop(): Promise<void>;
}

const keptCharacters = 2_000;
/** The locks include a socket, whose whole path must fit in about 100 bytes. */
const longestLockPathBytes = 80;

/** A `wakelock runner` that the demo can kill. It ends when its standard input does. */
export function spawnRunner(url: string, token: string, data: string): RunnerProcess {
  const args = [programs.cli, "runner", "--environment", "local", "--data", data, "--token-stdin"];
  const env = { ...process.env, WAKELOCK_URL: url, WAKELOCK_TOKEN: undefined, ...locksIn(data) };
  // A killed runner leaves its runs' temporary folders behind, so they go in the demo's folder.
  const TMPDIR = dirname(data);
  const child = spawn(process.execPath, args, { env: { ...env, TMPDIR }, detached: true });
  const exit = once(child, "exit");
  let printed = "";
  let wasAskedToExit = false;
  const keep = (text: unknown): void => {
    printed = `${printed}${text}`.slice(-keptCharacters);
  };
  child.stdout.on("data", keep);
  child.stderr.on("data", keep);
  child.stdin.on("error", keep).write(`${token}\n`);

  async function end(how: () => unknown): Promise<void> {
    wasAskedToExit = true;
    how();
    await exit;
  }

  return {
    pid: child.pid,
    crashOutput: () =>
      wasAskedToExit || (child.exitCode ?? child.signalCode) === null ? undefined : printed,
    kill: () => end(() => child.kill("SIGKILL")),
    stop: () => end(() => child.stdin.end()),
  };
}

/** Keeps locks in the demo's folder. The default lock folder is shared, and is never removed. */
function locksIn(data: string): NodeJS.ProcessEnv {
  const folder = join(data, "locks");
  return Buffer.byteLength(folder) > longestLockPathBytes ? {} : { WAKELOCK_LOCK_DIR: folder };
}
