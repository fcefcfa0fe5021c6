import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { realPathOf } from "../../system/real-path.js";

export interface GitCheckout {
  readonly root: string;
  /** The git directory that all worktrees of the repository share. */
  readonly repository: string;
  /** Whether `git worktree add` made this checkout. */
  readonly isLinked: boolean;
}

const maxOutputBytes = 64 * 1024 * 1024;

/** Returns git's output, or undefined if the command fails or git is not installed. */
export function tryGit(folder: string, ...args: string[]): Promise<string | undefined> {
  return new Promise((resolve) => {
    execFile("git", ["-C", folder, ...args], { maxBuffer: maxOutputBytes }, (error, stdout) => {
      resolve(error ? undefined : stdout.replace(/\n$/, ""));
    });
  });
}

/** The git checkout that `folder` lies in. */
export async function findCheckout(folder: string): Promise<GitCheckout | undefined> {
  const answer = await tryGit(
    folder,
    "rev-parse",
    "--show-toplevel",
    "--git-common-dir",
    "--git-dir",
  );
  const paths = answer?.split("\n").map((path) => realPathOf(resolve(realPathOf(folder), path)));
  const [root, repository, own] = paths ?? [];
  return root && repository ? { root, repository, isLinked: own !== repository } : undefined;
}
