import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** An empty directory that is removed when the current test ends. */
export function scratchDirectory() {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "wakelock-test-")));
  onTestFinished(() => rmSync(path, { recursive: true, force: true, maxRetries: 5 }));
  return path;
}

export function git(cwd: string, ...args: string[]) {
  return execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Makes `path` a repository with an identity and one commit on `main`. */
export function createRepository(path: string) {
  mkdirSync(path, { recursive: true });
  git(path, "init", "--initial-branch=main");
  git(path, "config", "user.name", "Test");
  git(path, "config", "user.email", "test@example.com");
  git(path, "config", "commit.gpgsign", "false");
  writeFileSync(join(path, "README.md"), "# Scratch\n");
  git(path, "add", ".");
  git(path, "commit", "--message", "Start");
  return path;
}

/** Makes `remote` a bare copy of `repository`, and its `origin`. */
export function addRemote(repository: string, remote: string) {
  git(repository, "clone", "--bare", ".", remote);
  git(repository, "remote", "add", "origin", remote);
  git(repository, "fetch", "origin");
}
