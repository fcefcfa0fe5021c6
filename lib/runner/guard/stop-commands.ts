/**
 * What a run started outside its process tree, such as a plugin's container, has no mark. The run
 * leaves a file with the command that stops it, and whoever fences the lease runs that command.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unless } from "../../system/os-error.js";

export interface StopCommand {
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
}

const suffixes = { waiting: ".stop", taken: ".stopping" } as const;
const pollMs = 50;

/** `name` starts with the lease's mark and a dot. Returns a function that withdraws the command. */
export function leaveStopCommand(
  lockDirectory: string,
  name: string,
  command: StopCommand,
): () => void {
  const file = join(lockDirectory, name + suffixes.waiting);
  // Renamed into place, so that a fence never reads half of it.
  writeFileSync(`${file}.draft`, JSON.stringify(command), { mode: 0o600 });
  renameSync(`${file}.draft`, file);
  return () => rmSync(file, { force: true });
}

/**
 * Runs the command in `file`, if that is a stop command's file. A runner and its guard may both be
 * fencing. One runs the command and the other waits, since a late second call could stop a later
 * run.
 */
export async function runStopCommand(
  file: string,
  onTrouble?: (message: string) => void,
): Promise<void> {
  const suffix = Object.values(suffixes).find((each) => file.endsWith(each));
  if (suffix === undefined) return;
  const taken = file.slice(0, -suffix.length) + suffixes.taken;
  const isMine = file !== taken && unless(["ENOENT"], () => renameSync(file, taken) ?? true);
  const text = unless(["ENOENT"], () => readFileSync(taken, "utf8"));
  if (text === undefined) return;
  const { argv, cwd, env, timeoutMs }: StopCommand = JSON.parse(text);
  // The process that took the command may have died, so the wait ends at the command's timeout.
  for (let waitedMs = 0; !isMine && waitedMs < timeoutMs; waitedMs += pollMs) {
    if (!existsSync(taken)) return;
    await sleep(pollMs);
  }
  const [program = "", ...args] = argv;
  const options = { cwd, env, stdio: "ignore", timeout: timeoutMs, killSignal: "SIGKILL" } as const;
  const [outcome] = await once(spawn(program, args, options), "exit").catch((error) => [error]);
  if (outcome !== 0) onTrouble?.(`The stopCommand ${program} failed (${outcome ?? "timed out"}).`);
  rmSync(taken, { force: true });
}
