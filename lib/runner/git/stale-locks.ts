import { readFileSync, readlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { secondMs } from "../../model/duration.js";
import { unless } from "../../system/os-error.js";
import { realPathOf } from "../../system/real-path.js";
import { isWithin, listEntries, readPlainFile, tryLstat } from "../machine/files.js";
import type { RunContext } from "../processes/run-context.js";
import { linesOf } from "./git.js";
import type { GitData } from "./git-data.js";
import type { LocalRepository } from "./repository.js";

/** An editor that has git built in holds a lock for less than this. */
const settleMs = secondMs;

/**
 * Removes the lock files that a killed git left. No run is in the folder, but the user may be: `git
 * commit` holds `index.lock` while they write the message.
 */
export async function clearStaleLocks(context: RunContext, data: GitData): Promise<void> {
  const names = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"];
  const locks = names.map((name) => join(data.gitDirectory, name));
  const head = await readPlainFile(join(data.gitDirectory, "HEAD"));
  // An agent can write HEAD, so the name must not lead out of the refs.
  const branch = /^ref: (refs\/heads\/(?!.*\.\.).+)$/.exec(head ?? "")?.[1];
  if (branch) locks.push(join(data.commonDirectory, `${branch}.lock`));
  for (const lock of locks) await clearIfStale(context, lock, async () => [data.workTree]);
}

/** For a ref that no folder has checked out. A git in any of the repository's folders may hold it. */
export function clearStaleRefLock(
  { git, checkout, commonDirectory }: LocalRepository,
  ref: string,
): Promise<void> {
  return clearIfStale(git.context, join(commonDirectory, `${ref}.lock`), async () => {
    const rows = linesOf(await git.run(["worktree", "list", "--porcelain"]));
    return [checkout, ...rows.flatMap((row) => /^worktree (.+)/.exec(row)?.[1] ?? [])];
  });
}

/** `listFolders` gives the folders in which a live git may be the lock's holder. */
async function clearIfStale(
  context: RunContext,
  lock: string,
  listFolders: () => Promise<string[]>,
): Promise<void> {
  const seen = await tryLstat(lock);
  if (!seen?.isFile()) return;
  await sleep(Math.min(settleMs, Math.max(0, seen.mtimeMs + settleMs - Date.now())));
  const folders = (await listFolders()).map((folder) => realPathOf(folder));
  const live = await listLiveGitFolders(context);
  if (live.some((cwd) => folders.some((folder) => isWithin(folder, cwd)))) {
    context.log(`Left ${lock} alone: git is running in this folder`);
  } else if ((await tryLstat(lock))?.ctimeMs === seen.ctimeMs) {
    await rm(lock, { force: true });
    context.log(`Removed ${lock}, which a killed git left behind`);
  }
}

async function listLiveGitFolders(context: RunContext): Promise<string[]> {
  if (process.platform !== "linux") {
    const argv = ["/usr/sbin/lsof", "-a", "-c", "/^git$/", "-d", "cwd", "-Fn"];
    const { stdout } = await context.exec({
      argv,
      cwd: "/",
      env: context.baseEnv,
      output: "capture",
    });
    return linesOf(stdout).flatMap((line) => (line.startsWith("n") ? [line.slice(1)] : []));
  }
  const pids = (await listEntries("/proc")).filter(({ name }) => /^\d+$/.test(name));
  const readFolder = (pid: string): string[] =>
    readFileSync(`/proc/${pid}/comm`, "utf8") === "git\n" ? [readlinkSync(`/proc/${pid}/cwd`)] : [];
  const endedOrForeign = ["ENOENT", "ESRCH", "EACCES", "EPERM"];
  return pids.flatMap(({ name }) => unless(endedOrForeign, () => readFolder(name)) ?? []);
}
