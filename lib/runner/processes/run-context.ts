import { mkdirSync } from "node:fs";
import { type LeaseIdentity, livenessSocketOf } from "../guard/fence.js";
import { extendMark } from "../guard/marks.js";
import { processesFromNow } from "../guard/process-table.js";
import { ProcessTree, type TreeOptions } from "../guard/process-tree.js";
import { leaveStopCommand, type StopCommand } from "../guard/stop-commands.js";
import { keepTail } from "../logs/capped-text.js";
import type { Redactor } from "../logs/redaction.js";
import { removeTree } from "../machine/files.js";
import type { GuardHandle } from "../machine/guard-client.js";
import { lockFolder, lockName, type Release } from "../machine/locks.js";
import { sharedAbort } from "../supervisor/retrier.js";
import {
  type Command,
  type CommandOptions,
  type OutputStream,
  outputStreams,
  startCommand,
} from "./command.js";
import { firstOf } from "./first-of.js";
import type { Env, ExecOptions, ExecResult, RunHost } from "./launch.js";

export interface DataDirectories {
  readonly dataDirectory: string;
  readonly root: string;
  readonly binDirectory: string;
}

/** What a lease gives each of its runs and errands. */
export interface Berth {
  readonly leaseId: string;
  readonly directories: DataDirectories;
  readonly identity: LeaseIdentity;
  readonly watch: GuardHandle;
  readonly mark: string;
  readonly scratchDirectory: string;
  isIntact(): boolean;
  /** Fences the lease, and resolves when all that it started has been stopped. */
  fence(): Promise<void>;
}

export interface JobOptions {
  readonly baseEnv: Env;
  readonly redactor: Redactor;
  readonly stopGraceMs: number;
  /** Takes the log's text, redacted. */
  write(text: string): void;
}

const capturedCharacters = 16 * 1024 * 1024;
const loggedTailCharacters = 4 * 1024;

/** The process tree of one run or errand, as its workspace, environment and services see it. */
export class Job implements RunHost {
  readonly dataDirectory: string;
  readonly root: string;
  readonly binDirectory: string;
  readonly scratchDirectory: string;
  readonly baseEnv: Env;
  madeWorktree = false;
  lastOutputAtMs = performance.now();
  private readonly stopping = sharedAbort();
  private readonly treeOptions: TreeOptions = {
    table: processesFromNow(),
    onTrouble: (message) => this.log(message),
  };
  /** Those that may have a process left. */
  private readonly commands = new Set<Command>();
  private commandsStarted = 0;
  private stopCommandsLeft = 0;
  private phase: "working" | "cleaning up" | "over" = "working";
  private isAtLineStart = true;

  constructor(
    private readonly berth: Berth,
    private readonly options: JobOptions,
  ) {
    this.dataDirectory = berth.directories.dataDirectory;
    this.root = berth.directories.root;
    this.binDirectory = berth.directories.binDirectory;
    this.scratchDirectory = berth.scratchDirectory;
    this.baseEnv = options.baseEnv;
  }

  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  stop(): void {
    this.stopping.abort(new Error("The run was stopped"));
  }

  /**
   * From here on a stop no longer ends commands, so that work can be saved. What finished commands
   * left behind is ended first, since it could write while that is done.
   */
  beginCleanUp(graceMs: number): Promise<void> {
    this.phase = "cleaning up";
    return this.sweep(
      [...this.commands].filter((command) => command.hasExited()),
      graceMs,
    );
  }

  makeScratch(): void {
    mkdirSync(this.scratchDirectory, { recursive: true, mode: 0o700 });
  }

  removeScratch(): Promise<void> {
    return removeTree(this.scratchDirectory);
  }

  readonly worktreeMade = (): void => {
    this.madeWorktree = true;
  };

  readonly log = (line: string): void => {
    const start = this.isAtLineStart ? "" : "\n";
    this.write(`${start}[wakelock] ${this.options.redactor.redact(line)}\n`);
  };

  /** One source's way into the log. Each has its own, or another's text could split a secret. */
  openWriter(): { write(text: string): void; end(): void } {
    const stream = this.options.redactor.stream();
    return { write: (text) => this.write(stream.push(text)), end: () => this.write(stream.end()) };
  }

  readonly withLock = async <T>(name: string, work: () => Promise<T>): Promise<T> =>
    this.holding(await lockName(this.berth.identity, name, () => this.checkMayWork()), work);

  readonly ifFolderIsFree = async (path: string, work: () => Promise<void>): Promise<void> => {
    this.checkMayWork();
    const release = await lockFolder(this.berth.identity, path, true);
    if (release) await this.holding(release, work);
  };

  readonly onFence = (command: StopCommand): Release => {
    const { identity, mark } = this.berth;
    const name = `${identity.mark}.${mark}-${this.stopCommandsLeft++}`;
    const withdraw = leaveStopCommand(identity.lockDirectory, name, command);
    return () => this.berth.isIntact() && withdraw();
  };

  readonly exec = async (options: ExecOptions): Promise<ExecResult> => {
    const isLogged = options.output === "log";
    const text = { stdout: "", stderr: "" };
    // The tails end up in messages, and a secret cut in half could no longer be recognised there.
    const { redactor } = this.options;
    const streams = { stdout: redactor.stream(), stderr: redactor.stream() };
    const keep = (stream: OutputStream, safe: string): void => {
      this.write(safe);
      text[stream] = keepTail(text[stream], safe, loggedTailCharacters);
    };
    const isStoppable = this.phase === "working";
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
  };

  async start(options: CommandOptions): Promise<Command> {
    this.checkMayWork();
    const { identity, watch, scratchDirectory } = this.berth;
    const mark = extendMark(this.berth.mark, "command", this.commandsStarted++);
    const onOutput = (stream: OutputStream, text: string): void => {
      this.lastOutputAtMs = performance.now();
      options.onOutput(stream, text);
    };
    const command = await startCommand(
      { ...options, onOutput },
      {
        ...watch,
        mark,
        scratchDirectory,
        beacon: livenessSocketOf(identity),
        treeOf: (groups) => new ProcessTree([mark], { ...this.treeOptions, groups }),
      },
    );
    this.commands.add(command);
    return command;
  }

  /** Ends all that a command started. */
  async terminate(command: Command, graceMs = this.options.stopGraceMs): Promise<void> {
    await command.tree.terminate(graceMs);
    await this.retire(command);
  }

  /** For a command whose tree is known to be empty. */
  async retire(command: Command): Promise<void> {
    await command.exit;
    await command.outputEnd();
    command.closePipes();
    this.commands.delete(command);
  }

  /** Ends every process that is left. Resolves when the tree is empty. */
  end(graceMs: number): Promise<void> {
    this.phase = "over";
    return this.sweep([...this.commands], graceMs);
  }

  private async sweep(commands: Command[], graceMs: number): Promise<void> {
    if (commands.length === 0) return;
    const trees = commands.map(({ tree }) => tree);
    await ProcessTree.union(trees, this.treeOptions).terminate(graceMs);
    await Promise.all(commands.map((command) => this.retire(command)));
  }

  private async holding<T>(release: Release, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } finally {
      // Under a fence the lock has to outlast the processes, and the fence removes it.
      if (this.berth.isIntact()) release();
    }
  }

  private checkMayWork(): void {
    if (!this.berth.isIntact()) throw new Error("The runner has lost its lease");
    if (this.phase === "over") throw new Error("The run is over");
    if (this.phase === "working") this.signal.throwIfAborted();
  }

  private write(safe: string): void {
    if (safe === "") return;
    this.isAtLineStart = safe.endsWith("\n");
    this.options.write(safe);
  }
}
