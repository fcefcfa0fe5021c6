/**
 * Locks between all of a user's runners on one machine.
 *
 * A lock is an empty file in the lock directory, named for its lease's mark and for what it locks.
 * It holds while that lease's liveness socket is open. A runner that finds the lock of a dead lease
 * fences that lease first, so a lock ends only after its processes. `flock` would end too soon for
 * a killed runner, and never for a suspended one.
 */
import { createHash } from "node:crypto";
import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unless } from "../../system/os-error.js";
import { realPathOf } from "../../system/real-path.js";
import { fence, type LeaseIdentity } from "../guard/fence.js";
import { isLeaseAlive } from "./liveness-socket.js";

export type Release = () => void;

const holderPattern = /^(\d{10})\.\d+\.(exclusive|shared)\.(.+)$/;
const folderTries = 3;
let holdersMade = 0;

/** Returns undefined if the folder is taken. The folder need not exist yet. */
export async function lockFolder(
  owner: LeaseIdentity,
  path: string,
  exclusive: boolean,
): Promise<Release | undefined> {
  const keys = folderKeys(path);
  for (let tries = 1; ; tries++) {
    const release = await tryLock(owner, keys, exclusive);
    if (release || tries === folderTries) return release;
    await pause();
  }
}

/** Waits for sole use of `name`, for as long as `checkWanted` does not throw. */
export async function lockName(
  owner: LeaseIdentity,
  name: string,
  checkWanted: () => void,
): Promise<Release> {
  for (;;) {
    checkWanted();
    const release = await tryLock(owner, [digest(`name ${name}`)], true);
    if (release) return release;
    await pause();
  }
}

/** The pause is random, because two runners that ask at the same moment can both be refused. */
function pause(): Promise<void> {
  return sleep(5 + Math.random() * 45);
}

/** The real path identifies a folder behind links, and the inode behind bind mounts and renames. */
function folderKeys(path: string): string[] {
  const real = realPathOf(path);
  const stats = unless(["ENOENT", "ENOTDIR", "EACCES", "ELOOP"], () => statSync(real));
  const inode = stats ? [`inode ${stats.dev} ${stats.ino} ${stats.birthtimeMs}`] : [];
  return [`path ${real}`, ...inode].map(digest);
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

/** Writes its own lock file before it reads the others, so two runners cannot miss each other. */
async function tryLock(
  owner: LeaseIdentity,
  keys: string[],
  exclusive: boolean,
): Promise<Release | undefined> {
  const { lockDirectory } = owner;
  const own = [owner.mark, holdersMade++, exclusive ? "exclusive" : "shared", ...keys].join(".");
  const release = (): void => rmSync(join(lockDirectory, own), { force: true });
  writeFileSync(join(lockDirectory, own), "");
  let isHeld = false;
  try {
    for (const name of readdirSync(lockDirectory)) {
      const [, mark, mode, held] = holderPattern.exec(name) ?? [];
      if (!mark || name === own || !keys.some((key) => held?.includes(key))) continue;
      const rival = { lockDirectory, mark };
      if (mark !== owner.mark && !(await isLeaseAlive(rival))) await fence(rival);
      else if (exclusive || mode === "exclusive") return undefined;
    }
    isHeld = true;
    return release;
  } finally {
    if (!isHeld) release();
  }
}
