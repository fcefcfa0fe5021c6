import { spawn } from "node:child_process";
import { once } from "node:events";
import { programs } from "../../runner/package-files.js";

export interface RunnerProcess {
  readonly pid: number | undefined;
  /** The end of what it has printed, if it has exited without being asked to. */
  complaint(): string | undefined;
  kill(): Promise<void>;
  stop(): Promise<void>;
}

const keptCharacters = 2_000;

/** A `wakelock runner` that the demo can kill. It ends with its standard input, so with the demo. */
export function spawnRunner(url: string, token: string, data: string): RunnerProcess {
  const args = [programs.cli, "runner", "--environment", "local", "--data", data, "--token-stdin"];
  const env = { ...process.env, WAKELOCK_URL: url, WAKELOCK_TOKEN: undefined };
  const child = spawn(process.execPath, args, { env, detached: true });
  const exit = once(child, "exit");
  let printed = "";
  let isDismissed = false;
  const keep = (text: unknown): void => {
    printed = `${printed}${text}`.slice(-keptCharacters);
  };
  child.stdout.on("data", keep);
  child.stderr.on("data", keep);
  child.stdin.on("error", keep).write(`${token}\n`);

  async function end(how: () => unknown): Promise<void> {
    isDismissed = true;
    how();
    await exit;
  }

  return {
    pid: child.pid,
    complaint: () =>
      isDismissed || (child.exitCode ?? child.signalCode) === null ? undefined : printed,
    kill: () => end(() => child.kill("SIGKILL")),
    stop: () => end(() => child.stdin.end()),
  };
}
