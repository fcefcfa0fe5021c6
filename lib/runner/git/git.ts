import { minuteMs } from "../../model/duration.js";
import { redactUrlsIn } from "../../model/redact-url.js";
import type { Env } from "../machine/programs.js";
import type { ExecResult, RunContext } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";
import type { GitData } from "./git-data.js";

export const gitTimeoutMs = 30 * minuteMs;

/** Automatic maintenance would be a daemon in the run's process tree, killed half-way. */
export const noMaintenance = ["gc.auto=0", "maintenance.auto=false"];

/** The runner's git is not confined, and hooks and monitors may name scripts that an agent wrote. */
const safeSettings = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "submodule.recurse=false",
  ...noMaintenance,
];

interface GitCall {
  readonly stdin?: string;
  readonly timeoutMs?: number;
}

/** The runner's own git, in one directory. */
export interface GitRunner {
  attempt(args: readonly string[], call?: GitCall): Promise<ExecResult>;
  /** The output, without its last newline. Throws if git fails. */
  run(args: readonly string[], call?: GitCall): Promise<string>;
  /** For a question that git answers with its exit code: the output, or undefined for no. */
  ask(args: readonly string[]): Promise<string | undefined>;
  at(cwd: string): GitRunner;
  with(env: Env, settings?: readonly string[]): GitRunner;
}

export function gitIn(
  context: RunContext,
  cwd: string,
  env: Env = {},
  settings: readonly string[] = [],
): GitRunner {
  const flags = [...settings, ...safeSettings].flatMap((setting) => ["-c", setting]);

  function attempt(args: readonly string[], call?: GitCall): Promise<ExecResult> {
    return context.exec({
      argv: ["git", ...flags, ...args],
      cwd,
      // In English, because a full disk is recognised by git's words.
      env: { ...context.baseEnv, ...env, GIT_TERMINAL_PROMPT: "0", LANGUAGE: "en" },
      output: "capture",
      timeoutMs: gitTimeoutMs,
      ...call,
    });
  }

  function failure(args: readonly string[], result: ExecResult): RunFailure {
    return invalidWorkspace(`git ${args[0]} failed in ${cwd}: ${errorOutputOf(result)}`);
  }

  return {
    attempt,
    async run(args, call) {
      const result = await attempt(args, call);
      if (result.exitCode === 0) return result.stdout.replace(/\n$/, "");
      throw failure(args, result);
    },
    async ask(args) {
      const result = await attempt(args);
      // A git that was killed gave no answer.
      if (result.exitCode === null) throw failure(args, result);
      return result.exitCode === 0 ? result.stdout.trim() : undefined;
    },
    at: (elsewhere) => gitIn(context, elsewhere, env, settings),
    with: (more, moreSettings = []) =>
      gitIn(context, cwd, { ...env, ...more }, [...settings, ...moreSettings]),
  };
}

/** The runner's git for one worktree. It does not go by the `.git` file, which an agent can write. */
export function gitInWorktree(
  context: RunContext,
  { workTree, gitDirectory }: GitData,
  env: Env = {},
): GitRunner {
  return gitIn(context, workTree, { ...env, GIT_DIR: gitDirectory, GIT_WORK_TREE: workTree });
}

export function resolveCommit(git: GitRunner, ref: string): Promise<string | undefined> {
  return git.ask(["rev-parse", "--quiet", "--verify", "--end-of-options", `${ref}^{commit}`]);
}

export async function checkIsAncestor(
  git: GitRunner,
  older: string,
  newer: string,
): Promise<boolean> {
  return (await git.ask(["merge-base", "--is-ancestor", older, newer])) !== undefined;
}

/** The names of the content filters that are configured. */
export async function listFilters(git: GitRunner): Promise<string[]> {
  const keys = await git.ask(["config", "--name-only", "--get-regexp", "^filter\\..+\\."]);
  return [...new Set(linesOf(keys).map((key) => key.slice(7, key.lastIndexOf("."))))];
}

/** Turns content filters off, since one may be a script in the tree that is being filtered. */
export function withoutFilters(git: GitRunner, names: readonly string[]): GitRunner {
  const settings = names.flatMap((name) =>
    ["clean=", "smudge=", "process=", "required=false"].map((off) => `filter.${name}.${off}`),
  );
  return git.with({}, settings);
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
