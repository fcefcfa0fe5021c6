import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { sharedAbort } from "../../system/shared-abort.js";
import type { LeaseIdentity } from "../guard/fence.js";
import { extendMark } from "../guard/marks.js";
import { processesFromNow } from "../guard/process-table.js";
import { ProcessTree, type TreeOptions } from "../guard/process-tree.js";
import { leaveStopCommand, type StopCommand } from "../guard/stop-commands.js";
import { keepTail } from "../logs/capped-text.js";
import type { Redactor } from "../logs/redaction.js";
import type { DataDirectories } from "../machine/data-directories.js";
import { removeTree } from "../machine/files.js";
import type { GuardHandle } from "../machine/guard-client.js";
import { lockFolder, lockName, type Release } from "../machine/locks.js";
import type { Env, Launch } from "../machine/programs.js";
import {
  type CommandOptions,
  type OutputStream,
  outputStreams,
  ProcessHandle,
  spawnMarked,
} from "./command.js";
import { firstOf } from "./first-of.js";
import { runMarkedInTerminal, type TerminalCommand } from "./terminal.js";

/** What the runs and tasks of one lease share on this machine. */
export interface GuardedLease {
  readonly leaseId: string;
  readonly identity: LeaseIdentity;
  readonly guard: GuardHandle;
  readonly directories: DataDirectories;
  /** Holds the scratch directories. */
  readonly folder: string;
  /** Takes the place of the machine's own lock on a name, where other machines share the files. */
  readonly lockName?: (name: string, checkWanted: () => void) => Promise<Release>;
  isIntact(): boolean;
  /** Fences the lease, and resolves when all of its processes have been killed. */
  close(): Promise<void>;
}

interface RunContextOptions {
  /** The allow-listed part of the runner's environment, with the user's real home. */
  readonly baseEnv: Env;
  readonly redactor: Redactor;
  readonly stopGraceMs: number;
  /** Takes the log's text, redacted. */
  write(text: string): void;
}

export interface ExecOptions extends Launch {
  readonly stdin?: string;
  readonly timeoutMs?: number;
  /** Ends the command early, as a timeout does. */
  readonly signal?: AbortSignal;
  /** `log` sends both streams to the run's log. `capture` only returns them. */
  readonly output: "log" | "capture";
  /** Also gets the text that goes to the log, redacted. */
  onLogged?(text: string): void;
}

export interface ExecResult {
  /** Null if a signal ended the command. As in a shell, 127 if there is no such command. */
  readonly exitCode: number | null;
  readonly timedOut: boolean;
  /** Up to `capturedCharacters` when captured, and only the last lines when logged. */
  readonly stdout: string;
  readonly stderr: string;
}

const capturedCharacters = 16 * 1024 * 1024;
const loggedTailCharacters = 4 * 1024;

/** The processes, locks and log of one run or runner task. Every process starts through it. */
export class RunContext {
  readonly directories: DataDirectories;
  /** Holds this run's context and result files, and is removed by `end`. */
  readonly scratchDirectory: string;
  readonly baseEnv: Env;
  readonly redactor: Redactor;
  private readonly stopping = sharedAbort();
  /** Aborts when the run is to stop. */
  readonly signal: AbortSignal = this.stopping.signal;
  /** Set once the run's worktree exists on this volume, and reported however the run ends. */
  madeWorktree = false;
  lastOutputAtMs = performance.now();
  private readonly treeOptions: TreeOptions = {
    table: processesFromNow(),
    onTrouble: (message) => this.log(message),
  };
  /** The commands that may still have a process. */
  private readonly commands = new Set<ProcessHandle>();
  private readonly deferred: (() => unknown)[] = [];
  private commandsStarted = 0;
  private stopCommandsWritten = 0;
  private releaseFolder: Release | undefined;
  private phase: "working" | "cleaning up" | "over" = "working";
  private isStopSuspended = false;
  private isAtLineStart = true;

  constructor(
    private readonly lease: GuardedLease,
    private readonly mark: string,
    private readonly options: RunContextOptions,
  ) {
    this.directories = lease.directories;
    this.scratchDirectory = join(lease.folder, mark);
    this.baseEnv = options.baseEnv;
    this.redactor = options.redactor;
  }

  stop(): void {
    this.stopping.abort(new Error("The run was stopped"));
  }

  /** A stop does not end the commands that `work` runs. A fence does. Calls must not overlap. */
  async withoutStop<T>(work: () => Promise<T>): Promise<T> {
    this.isStopSuspended = true;
    try {
      return await work();
    } finally {
      this.isStopSuspended = false;
    }
  }

  makeScratch(): void {
    mkdirSync(this.scratchDirectory, { recursive: true, mode: 0o700 });
  }

  /** Adds a line of Wakelock's own to the run's log. */
  log(line: string): void {
    this.write(`${this.isAtLineStart ? "" : "\n"}[wakelock] ${this.redactor.redact(line)}\n`);
  }

  /** Each source of output needs its own writer, or another's text could split a secret. */
  openWriter(): { write(text: string): void; end(): void } {
    const stream = this.redactor.stream();
    return { write: (text) => this.write(stream.push(text)), end: () => this.write(stream.end()) };
  }

  /** Locks the run's own folder until `end`. False if the folder is taken. */
  async holdFolder(path: string, exclusive: boolean): Promise<boolean> {
    this.releaseFolder = await lockFolder(this.lease.identity, path, exclusive);
    return this.releaseFolder !== undefined;
  }

  /** Runs `work` under an exclusive machine-wide lock on `name`, and waits for that if need be. */
  async withLock<T>(name: string, work: () => Promise<T>): Promise<T> {
    const lock = this.lease.lockName ?? lockName.bind(null, this.lease.identity);
    return this.holding(await lock(name, () => this.checkMayWork()), work);
  }

  /** Runs `work` with sole use of another folder, or does nothing if that folder is taken. */
  async ifFolderIsFree(path: string, work: () => Promise<void>): Promise<void> {
    this.checkMayWork();
    const release = await lockFolder(this.lease.identity, path, true);
    if (release) await this.holding(release, work);
  }

  /** Adds a clean-up step for `unwind`. */
  defer(step: () => unknown): void {
    this.deferred.push(step);
  }

  /** Runs the deferred steps in reverse, and returns their errors. A step may itself unwind. */
  async unwind(): Promise<unknown[]> {
    const errors: unknown[] = [];
    for (const step of this.deferred.splice(0).reverse()) {
      const done = Promise.resolve().then(step);
      await done.catch((error) => errors.push(error));
    }
    return errors;
  }

  /** Has `command` run if the lease is fenced. Returns a function that withdraws it. */
  onFence(command: StopCommand): Release {
    const { lockDirectory, mark } = this.lease.identity;
    const name = `${mark}.${this.mark}-${this.stopCommandsWritten++}`;
    const withdraw = leaveStopCommand(lockDirectory, name, command);
    return () => this.lease.isIntact() && withdraw();
  }

  /**
   * Runs a command to its end. After a stop this throws `signal.reason`, until clean-up begins.
   * After the lease is lost it always throws.
   */
  async exec(options: ExecOptions): Promise<ExecResult> {
    const isLogged = options.output === "log";
    const text = { stdout: "", stderr: "" };
    // Redacted before the tail is cut, since half a secret cannot be recognised in a message.
    const streams = { stdout: this.redactor.stream(), stderr: this.redactor.stream() };
    const keep = (stream: OutputStream, safe: string): void => {
      this.write(safe);
      options.onLogged?.(safe);
      text[stream] = keepTail(text[stream], safe, loggedTailCharacters);
    };
    const isStoppable = this.isStoppable();
    const command = await this.start({
      ...options,
      onOutput(stream, chunk) {
        if (isLogged) keep(stream, streams[stream].push(chunk));
        else if (text[stream].length < capturedCharacters) text[stream] += chunk;
      },
    });
    const signals = [options.signal, isStoppable ? this.signal : undefined];
    const end = await firstOf(command.exit, signals, options.timeoutMs);
    if (end !== "settled") await this.terminate(command);
    const { exitCode } = await command.exit;
    await command.outputEnd();
    if (isLogged) for (const stream of outputStreams) keep(stream, streams[stream].end());
    this.checkMayWork();
    return { exitCode, timedOut: end === "timed out", ...text };
  }

  async start(options: CommandOptions): Promise<ProcessHandle> {
    this.checkMayWork();
    const mark = extendMark(this.mark, "command", this.commandsStarted++);
    const child = await spawnMarked(options, this.lease.identity, mark, this.scratchDirectory);
    const command = new ProcessHandle(child, mark, this.lease.guard, this.treeOptions);
    for (const stream of outputStreams) {
      child[stream]?.setEncoding("utf8").on("data", (text) => {
        this.lastOutputAtMs = performance.now();
        options.onOutput(stream, text);
      });
    }
    this.commands.add(command);
    return command;
  }

  /** Resolves when no process of the command is left. False if the run was stopped. */
  runInTerminal(command: TerminalCommand): Promise<boolean> {
    this.checkMayWork();
    const mark = extendMark(this.mark, "command", this.commandsStarted++);
    const { signal, treeOptions } = this;
    return runMarkedInTerminal(command, { ...this.lease, mark, signal, treeOptions });
  }

  /** Ends every process that a command started. */
  async terminate(command: ProcessHandle, graceMs = this.options.stopGraceMs): Promise<void> {
    await command.tree.terminate(graceMs);
    await this.retire(command);
  }

  /** Forgets a command whose tree is known to be empty. */
  async retire(command: ProcessHandle): Promise<void> {
    await command.close();
    this.commands.delete(command);
  }

  /**
   * After this call a stop does not end commands, so that clean-up can save work. Processes that
   * finished commands left behind are ended first, since they could write during the save.
   */
  beginCleanUp(graceMs: number): Promise<void> {
    this.phase = "cleaning up";
    const exited = [...this.commands].filter((command) => command.hasExited);
    return this.terminateAll(exited, graceMs);
  }

  /** Ends every remaining process, and only then frees the folder. */
  async end(graceMs: number): Promise<void> {
    this.phase = "over";
    await this.terminateAll([...this.commands], graceMs);
    this.releaseFolder?.();
    await removeTree(this.scratchDirectory);
  }

  private async terminateAll(commands: ProcessHandle[], graceMs: number): Promise<void> {
    if (commands.length === 0) return;
    const trees = commands.map(({ tree }) => tree);
    await ProcessTree.union(trees, this.treeOptions).terminate(graceMs);
    await Promise.all(commands.map((command) => this.retire(command)));
  }

  private async holding<T>(release: Release, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } finally {
      // After a fence the lock must outlast the processes, so the fence removes it.
      if (this.lease.isIntact()) release();
    }
  }

  private checkMayWork(): void {
    if (!this.lease.isIntact()) throw new Error("The runner has lost its lease");
    if (this.phase === "over") throw new Error("The run is over");
    if (this.isStoppable()) this.signal.throwIfAborted();
  }

  private isStoppable(): boolean {
    return this.phase === "working" && !this.isStopSuspended;
  }

  private write(safe: string): void {
    if (safe === "") return;
    this.isAtLineStart = safe.endsWith("\n");
    this.options.write(safe);
  }
}
