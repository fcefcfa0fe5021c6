import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "../../model/fields.js";
import { unless } from "../../system/os-error.js";
import { type LeaseIdentity, livenessSocketOf } from "../guard/fence.js";
import { markedArgv, markVariable } from "../guard/marks.js";
import { ProcessTree, type TreeOptions } from "../guard/process-tree.js";
import type { GuardHandle } from "../machine/guard-client.js";
import type { Env } from "../machine/programs.js";
import { firstOf } from "./first-of.js";
import { RunFailure } from "./run-failure.js";

export const outputStreams = ["stdout", "stderr"] as const;
export type OutputStream = (typeof outputStreams)[number];

/** A process to start. It gets no variable but those of `env`. */
export interface Launch {
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Env;
}

export interface CommandOptions extends Launch {
  readonly stdin?: string;
  onOutput(stream: OutputStream, text: string): void;
}

export interface ProcessExit {
  readonly exitCode: number | null;
  readonly signal: string | null;
}

export interface ProcessHandle {
  /** The exit of the first process. Its descendants may outlive it. */
  readonly exit: Promise<ProcessExit>;
  readonly tree: ProcessTree;
  hasExited(): boolean;
  /** Waits for the last of the output, but only briefly if another process holds the pipes. */
  outputEnd(): Promise<void>;
  closePipes(): void;
}

const pipeGraceMs = 500;

/** Starts a marked process that leads a session of its own. */
export async function startCommand(
  options: CommandOptions,
  lease: { identity: LeaseIdentity; guard: GuardHandle },
  {
    mark,
    scratchDirectory,
    ...treeOptions
  }: TreeOptions & { mark: string; scratchDirectory: string },
): Promise<ProcessHandle> {
  const groups = new Set<number>();
  const tree = new ProcessTree([mark], { ...treeOptions, groups });
  const child = await spawnMarked(options, lease.identity, mark, scratchDirectory);
  const pid = child.pid ?? Number.NaN;
  groups.add(pid);
  lease.guard.started(pid);
  for (const stream of outputStreams) {
    child[stream]?.setEncoding("utf8").on("data", (text) => options.onOutput(stream, text));
  }
  const closed = once(child, "close");
  const exit = once(child, "exit").then(async (): Promise<ProcessExit> => {
    // The group's id may be reused from here on, so the tree records its remaining members first.
    if (unless(["ESRCH", "EPERM"], () => process.kill(-pid, 0))) await tree.listMembers();
    groups.clear();
    lease.guard.ended(pid);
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
  identity: LeaseIdentity,
  mark: string,
  scratchDirectory: string,
): Promise<ReturnType<typeof spawn>> {
  const [shell, ...args] = markedArgv(mark, livenessSocketOf(identity), argv);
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
