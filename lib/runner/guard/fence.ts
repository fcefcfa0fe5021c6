/** Kills a lease's processes and frees its locks. Its runner, guard or successor calls this. */
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unless } from "../../system/os-error.js";
import { ProcessTree, type TreeOptions } from "./process-tree.js";
import { runStopCommand } from "./stop-commands.js";

/** Identifies a lease on this machine. Its files in the lock directory start with its mark. */
export interface LeaseIdentity {
  readonly lockDirectory: string;
  readonly mark: string;
}

/** The socket that the lease's runner listens on. The kernel closes it if the runner dies. */
export function livenessSocketOf({ lockDirectory, mark }: LeaseIdentity): string {
  return join(lockDirectory, `${mark}.sock`);
}

const retryMs = 250;

/** Resolves once the lease is fenced, however many tries that takes on a machine in trouble. */
export async function fence(identity: LeaseIdentity, options?: TreeOptions): Promise<void> {
  for (let tries = 0; ; tries++) {
    try {
      return await tryFence(identity, options);
    } catch (error) {
      if (tries === 0) options?.onTrouble?.(`Cannot fence a lease, and will try again: ${error}`);
      await sleep(retryMs);
    }
  }
}

/** The order matters: block new processes, kill the live ones, and only then free the locks. */
async function tryFence(identity: LeaseIdentity, options?: TreeOptions): Promise<void> {
  const { lockDirectory, mark } = identity;
  rmSync(livenessSocketOf(identity), { force: true });
  await new ProcessTree([mark], options).kill();
  const files = (unless(["ENOENT"], () => readdirSync(lockDirectory)) ?? [])
    .filter((name) => name.startsWith(`${mark}.`))
    .map((name) => join(lockDirectory, name));
  await Promise.all(files.map((file) => runStopCommand(file, options?.onTrouble)));
  for (const file of files) rmSync(file, { force: true });
}
