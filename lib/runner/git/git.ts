import { minuteMs } from "../../model/duration.js";
import { redactUrlsIn } from "../../model/redact-url.js";
import type { Env } from "../machine/programs.js";
import type { ExecOptions, ExecResult, RunContext } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";
import type { GitData } from "./git-data.js";

export const gitTimeoutMs = 30 * minuteMs;

/** Automatic maintenance would start a daemon in the run's process tree, to be killed half-way. */
export const noMaintenance = ["gc.auto=0", "maintenance.auto=false"];

/** The runner's git is not confined, and hooks and monitors may name scripts that an agent wrote. */
const safeSettings = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "submodule.recurse=false",
  ...noMaintenance,
];

type GitCall = Pick<ExecOptions, "stdin" | "timeoutMs">;

/** The runner's own git, in one directory. Every method but `with` and `withoutFilters` runs git. */
export class GitCli {
  constructor(
    readonly context: RunContext,
    private readonly cwd: string,
    private readonly env: Env = {},
    private readonly settings: readonly string[] = [],
  ) {}

  /** Names the worktree's git directory, since an agent can rewrite its `.git` file. */
  static inWorktree(context: RunContext, { workTree, gitDirectory }: GitData): GitCli {
    return new GitCli(context, workTree, { GIT_DIR: gitDirectory, GIT_WORK_TREE: workTree });
  }

  /** A variable that this git already has keeps its value. */
  with(env: Env, settings: readonly string[] = []): GitCli {
    const { context, cwd } = this;
    return new GitCli(context, cwd, { ...env, ...this.env }, [...this.settings, ...settings]);
  }

  /** Turns content filters off, since one may be a script in the tree that is being filtered. */
  withoutFilters(names: readonly string[]): GitCli {
    const off = ["clean=", "smudge=", "process=", "required=false"];
    const settings = names.flatMap((name) => off.map((setting) => `filter.${name}.${setting}`));
    return this.with({}, settings);
  }

  attempt(args: readonly string[], call?: GitCall): Promise<ExecResult> {
    const flags = [...this.settings, ...safeSettings].flatMap((setting) => ["-c", setting]);
    // Git must answer in English, because a full disk is recognised by its words.
    const env = { ...this.context.baseEnv, ...this.env, GIT_TERMINAL_PROMPT: "0", LANGUAGE: "en" };
    const launch = { argv: ["git", ...flags, ...args], cwd: this.cwd, env };
    return this.context.exec({ ...launch, output: "capture", timeoutMs: gitTimeoutMs, ...call });
  }

  /** Returns the output without its last newline. Throws if git fails. */
  async run(args: readonly string[], call?: GitCall): Promise<string> {
    const result = await this.attempt(args, call);
    if (result.exitCode === 0) return result.stdout.replace(/\n$/, "");
    throw this.failure(args, result);
  }

  /** Returns the entries that a command with `-z` prints. */
  async list(args: readonly string[]): Promise<string[]> {
    return linesOf(await this.run(args), "\0");
  }

  /** For a question that git answers with its exit code: the output, or undefined for no. */
  async ask(args: readonly string[]): Promise<string | undefined> {
    const result = await this.attempt(args);
    // A git that was killed gave no answer.
    if (result.exitCode === null) throw this.failure(args, result);
    return result.exitCode === 0 ? result.stdout.trim() : undefined;
  }

  resolveCommit(ref: string): Promise<string | undefined> {
    return this.ask(["rev-parse", "--quiet", "--verify", "--end-of-options", `${ref}^{commit}`]);
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    return (await this.ask(["merge-base", "--is-ancestor", older, newer])) !== undefined;
  }

  /** The names of the content filters that are configured. */
  async listFilters(): Promise<string[]> {
    const keys = await this.ask(["config", "--name-only", "--get-regexp", "^filter\\..+\\."]);
    return [...new Set(linesOf(keys).map((key) => key.slice(7, key.lastIndexOf("."))))];
  }

  private failure(args: readonly string[], result: ExecResult): RunFailure {
    return invalidWorkspace(`git ${args[0]} failed in ${this.cwd}: ${errorOutputOf(result)}`);
  }
}

export function linesOf(output: string | undefined, separator = "\n"): string[] {
  return (output ?? "").split(separator).filter((line) => line !== "");
}

/** The start and end of what a failed command said, short enough for a notice. */
export function errorOutputOf(result: ExecResult): string {
  const all = redactUrlsIn(result.stderr.trim() || result.stdout.trim());
  // The first error is often the cause, such as a full disk, and the later ones follow from it.
  const said = all.length > 800 ? `${all.slice(0, 200)} … ${all.slice(-600)}` : all;
  if (result.timedOut) return `it timed out. ${said}`.trim();
  return said || `exit code ${result.exitCode}`;
}

export function invalidWorkspace(message: string): RunFailure {
  return new RunFailure("workspace_validation_failed", message);
}
