/**
 * Locks between pods, which share only the volume. A lock is `flock` on a file there. Ending with
 * its holder is not too soon in a pod, since the holder's exit ends every process in the container.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../model/fields.js";
import { folderId } from "../machine/data-directories.js";
import type { Release } from "../machine/locks.js";
import { RunFailure } from "../processes/run-failure.js";

const checkEveryMs = 100;

/** Waits for sole use of `name`, for as long as `checkWanted` does not throw. */
export async function lockOnVolume(
  directory: string,
  name: string,
  checkWanted: () => void,
): Promise<Release> {
  checkWanted();
  const file = join(directory, `.wakelock-${folderId(name)}.lock`);
  const descriptor = openSync(file, "a");
  // Node has no `flock`. The lock belongs to the open file, so it outlasts the command that takes it.
  const child = spawn("flock", ["-x", "0"], { stdio: [descriptor, "ignore", "ignore"] });
  const exit = once(child, "exit").then(
    ([code]) => (code === 0 ? "locked" : `it exited with ${code}`),
    messageOf,
  );
  try {
    for (;;) {
      const outcome = await Promise.race([exit, sleep(checkEveryMs)]);
      checkWanted();
      if (outcome === "locked") return () => closeSync(descriptor);
      if (outcome === undefined) continue;
      throw new RunFailure(
        "environment_unavailable",
        `flock could not lock ${file}: ${outcome}. The image needs flock, and the volume file locks.`,
      );
    }
  } catch (error) {
    child.kill("SIGKILL");
    closeSync(descriptor);
    throw error;
  }
}
