/** A lease's sign of life on its machine: a listening socket, which cannot outlive its process. */
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { lstatSync, mkdirSync } from "node:fs";
import { connect, createServer } from "node:net";
import { resolve } from "node:path";
import { hasCode } from "../../system/os-error.js";
import { type LeaseIdentity, livenessSocketOf } from "../guard/fence.js";
import { markDigits } from "../guard/marks.js";

/** macOS has the shorter limit, and Node cuts a longer path short without a word. */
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
  // Whoever can write here can name processes to be killed.
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o022) !== 0) {
    throw new Error(`${lockDirectory} must be a folder that only you can write. ${advice}`);
  }
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(path), "listening");
  // An `accept` fails when descriptors run out. The socket still listens, which is all that counts.
  server.on("error", () => undefined);
  return { ...identity, close: () => void server.close() };
}

/** False once the lease's runner has died or been fenced. A stopped runner's beacon is still up. */
export function isLeaseAlive(identity: LeaseIdentity): Promise<boolean> {
  return new Promise((answer) => {
    const socket = connect(livenessSocketOf(identity), () => {
      socket.destroy();
      answer(true);
    });
    socket.on("error", (error) => answer(!hasCode(error, "ENOENT", "ECONNREFUSED")));
  });
}
