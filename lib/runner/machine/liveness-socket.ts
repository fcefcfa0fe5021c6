/** A socket that shows that a lease's runner is alive. The kernel closes it if the runner dies. */
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { lstatSync, mkdirSync } from "node:fs";
import { connect, createServer } from "node:net";
import { resolve } from "node:path";
import { hasCode } from "../../system/os-error.js";
import { type LeaseIdentity, livenessSocketOf } from "../guard/fence.js";
import { markDigits } from "../guard/marks.js";

/** The limit of macOS, which is lower than Linux's. Node silently truncates a longer path. */
const maxSocketPathBytes = 103;

/** The same for all of a user's runners, whatever their data directory or TMPDIR. */
export function defaultLockDirectory(): string {
  return resolve(process.env.WAKELOCK_LOCK_DIR || `/tmp/wakelock-${process.getuid?.()}`);
}

export async function openLivenessSocket(
  lockDirectory: string,
): Promise<LeaseIdentity & { close(): void }> {
  const least = 10 ** (markDigits.lease - 1);
  const identity = { lockDirectory, mark: String(randomInt(least, 9 * least)) };
  const path = livenessSocketOf(identity);
  const advice = "Set WAKELOCK_LOCK_DIR to another folder, the same for all your runners here.";
  if (Buffer.byteLength(path) > maxSocketPathBytes) {
    throw new Error(`The path ${lockDirectory} is too long to hold a socket. ${advice}`);
  }
  mkdirSync(lockDirectory, { recursive: true, mode: 0o700 });
  const stats = lstatSync(lockDirectory);
  // Anyone who can write to this folder can have processes killed.
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o022) !== 0) {
    throw new Error(`${lockDirectory} must be a folder that only you can write. ${advice}`);
  }
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(path), "listening");
  // An `accept` fails when descriptors run out. That is harmless, since the socket still listens.
  server.on("error", () => undefined);
  return { ...identity, close: () => void server.close() };
}

/** False once the lease's runner has died or been fenced. True while it is only suspended. */
export function isLeaseAlive(identity: LeaseIdentity): Promise<boolean> {
  return new Promise((answer) => {
    const socket = connect(livenessSocketOf(identity), () => {
      socket.destroy();
      answer(true);
    });
    socket.on("error", (error) => answer(!hasCode(error, "ENOENT", "ECONNREFUSED")));
  });
}
