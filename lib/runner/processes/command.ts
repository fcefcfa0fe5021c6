import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "../../model/fields.js";
import { unless } from "../../system/os-error.js";
import type { ProcessExit } from "../adapters/adapter.js";
import { markedArgv, markVariable } from "../guard/marks.js";
import type { ProcessTree } from "../guard/process-tree.js";
import { firstOf } from "./first-of.js";
import { type Launch, RunFailure } from "./launch.js";

export const outputStreams = ["stdout", "stderr"] as const;
export type OutputStream = (typeof outputStreams)[number];

export interface CommandOptions extends Launch {
  readonly stdin?: string;
  onOutput(stream: OutputStream, text: string): void;
}

/** What ties a command to its lease. */
export interface Leash {
  readonly mark: string;
  readonly beacon: string;
  readonly scratchDirectory: string;
  treeOf(groups: ReadonlySet<number>): ProcessTree;
  started(group: number): void;
  ended(group: number): void;
}

export interface Command {
  /** Of the first process. Others may live on. */
  readonly exit: Promise<ProcessExit>;
  readonly tree: ProcessTree;
  hasExited(): boolean;
  /** Waits for the last of the output, but not for long if something else holds the pipes. */
  outputEnd(): Promise<void>;
  closePipes(): void;
}

const pipeGraceMs = 500;

/** Starts a marked process that leads a session of its own. */
export async function startCommand(options: CommandOptions, leash: Leash): Promise<Command> {
  const groups = new Set<number>();
  const tree = leash.treeOf(groups);
  const child = await spawnMarked(options, leash);
  const pid = child.pid ?? Number.NaN;
  groups.add(pid);
  leash.started(pid);
  for (const stream of outputStreams) {
    child[stream]?.setEncoding("utf8").on("data", (text) => options.onOutput(stream, text));
  }
  const closed = once(child, "close");
  const exit = once(child, "exit").then(async (): Promise<ProcessExit> => {
    // The group's id proves nothing once it may be reused, so those left in it are noted now.
    if (unless(["ESRCH", "EPERM"], () => process.kill(-pid, 0))) await tree.listMembers();
    groups.clear();
    leash.ended(pid);
    return { exitCode: child.exitCode, signal: child.signalCode };
  });
  return {
    exit,
    tree,
    hasExited: () => groups.size === 0,
    async outputEnd() {
      // A busy runner can reach the timer with output still unread, so it reads once more.
      if ((await firstOf(closed, [], pipeGraceMs)) !== "settled") await nextTurn();
    },
    closePipes() {
      child.stdout?.destroy();
      child.stderr?.destroy();
    },
  };
}

async function spawnMarked(
  { argv, cwd, env, stdin }: CommandOptions,
  { mark, beacon, scratchDirectory }: Leash,
): Promise<ReturnType<typeof spawn>> {
  const [shell, ...args] = markedArgv(mark, beacon, argv);
  const input = stdin === undefined ? "ignore" : openInput(join(scratchDirectory, mark), stdin);
  try {
    const child = spawn(shell, args, {
      cwd,
      env: { ...env, [markVariable]: mark },
      detached: true,
      stdio: [input, "pipe", "pipe"],
    });
    if (child.pid === undefined) await once(child, "spawn");
    return child;
  } catch (cause) {
    if (!existsSync(cwd)) {
      const message = `Cannot start ${argv[0]}: its working directory, ${cwd}, does not exist.`;
      throw new RunFailure("workspace_validation_failed", message, { cause });
    }
    // Node's message for a bad variable would quote its value, escaped beyond redaction.
    const hasNul = [...argv, ...Object.values(env)].some((text) => text.includes("\0"));
    const why = hasNul ? "an argument or a variable holds a NUL character" : messageOf(cause);
    throw new RunFailure("runner_error", `Cannot start ${argv[0]}: ${why}.`, {
      cause: hasNul ? undefined : cause,
    });
  } finally {
    if (input !== "ignore") closeSync(input);
  }
}

/** A file, unlike Node's socket, can be opened as /dev/stdin, and need not be read at all. */
function openInput(path: string, text: string): number {
  writeFileSync(path, text, { mode: 0o600, flag: "wx" });
  const descriptor = openSync(path, "r");
  rmSync(path);
  return descriptor;
}
