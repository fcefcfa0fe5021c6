import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "../../model/fields.js";
import { unless } from "../../system/os-error.js";
import { type LeaseIdentity, livenessSocketOf } from "../guard/fence.js";
import { markedArgv, markVariable } from "../guard/marks.js";
import { ProcessTree, type TreeOptions } from "../guard/process-tree.js";
import type { GuardHandle } from "../machine/guard-client.js";
import type { Launch } from "../machine/programs.js";
import { firstOf } from "./first-of.js";
import { RunFailure } from "./run-failure.js";

export const outputStreams = ["stdout", "stderr"] as const;
export type OutputStream = (typeof outputStreams)[number];

export interface CommandOptions extends Launch {
  /** A stream is for a process that is talked to while it runs. */
  readonly stdin?: string | Readable;
  onOutput(stream: OutputStream, text: string): void;
}

export interface ProcessExit {
  readonly exitCode: number | null;
  readonly signal: string | null;
}

const pipeGraceMs = 500;

/** A command that has been started, and every process that descends from it. */
export class ProcessHandle {
  /** The exit of the first process. Its descendants may outlive it. */
  readonly exit: Promise<ProcessExit>;
  readonly tree: ProcessTree;
  hasExited = false;
  private readonly closed: Promise<unknown>;

  constructor(
    private readonly child: ChildProcess,
    mark: string,
    guard: GuardHandle,
    options: TreeOptions,
  ) {
    const pid = child.pid ?? Number.NaN;
    const groups = new Set([pid]);
    this.tree = new ProcessTree([mark], { ...options, groups });
    guard.started(pid);
    this.closed = once(child, "close");
    this.exit = once(child, "exit").then(async () => {
      // The group's id may be reused from here on, so the tree records its remaining members first.
      if (unless(["ESRCH", "EPERM"], () => process.kill(-pid, 0))) await this.tree.listMembers();
      groups.clear();
      this.hasExited = true;
      guard.ended(pid);
      return { exitCode: child.exitCode, signal: child.signalCode };
    });
  }

  /** Waits for the last of the output, but only briefly if another process holds the pipes. */
  async outputEnd(): Promise<void> {
    // A busy runner can reach the timer with output still unread, so it reads once more.
    if ((await firstOf(this.closed, [], pipeGraceMs)) !== "settled") await nextTurn();
  }

  async close(): Promise<void> {
    await this.exit;
    await this.outputEnd();
    for (const stream of outputStreams) this.child[stream]?.destroy();
  }
}

/** Starts a marked process that leads a session of its own. */
export async function spawnMarked(
  { argv, cwd, env, stdin }: CommandOptions,
  identity: LeaseIdentity,
  mark: string,
  scratchDirectory: string,
): Promise<ChildProcess> {
  const [shell, ...args] = markedArgv(mark, livenessSocketOf(identity), argv);
  const file = typeof stdin === "string" ? openInput(join(scratchDirectory, mark), stdin) : null;
  try {
    const child = spawn(shell, args, {
      cwd,
      env: { ...env, [markVariable]: mark },
      detached: true,
      stdio: [file ?? (stdin ? "pipe" : "ignore"), "pipe", "pipe"],
    });
    if (child.pid === undefined) await once(child, "spawn");
    // A write fails only if the process has closed its input. Its exit or silence then says more.
    if (typeof stdin === "object" && child.stdin)
      stdin.pipe(child.stdin).on("error", () => undefined);
    return child;
  } catch (cause) {
    if (!existsSync(cwd)) {
      const message = `Cannot start ${argv[0]}: its working directory, ${cwd}, does not exist.`;
      throw new RunFailure("workspace_validation_failed", message, { cause });
    }
    // Node's message would quote the bad value, with escapes that defeat redaction.
    const hasNul = [...argv, ...Object.values(env)].some((text) => text.includes("\0"));
    const why = hasNul ? "an argument or a variable holds a NUL character" : messageOf(cause);
    throw new RunFailure("runner_error", `Cannot start ${argv[0]}: ${why}.`, {
      cause: hasNul ? undefined : cause,
    });
  } finally {
    if (file !== null) closeSync(file);
  }
}

/** Input is a file because, unlike Node's socket, that opens as /dev/stdin and can go unread. */
function openInput(path: string, text: string): number {
  writeFileSync(path, text, { mode: 0o600, flag: "wx" });
  const descriptor = openSync(path, "r");
  rmSync(path);
  return descriptor;
}
