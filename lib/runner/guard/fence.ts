/** Ends all that one lease has on this machine. Its runner, its guard or a successor may do so. */
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { unless } from "../../system/os-error.js";
import { ProcessTree, type TreeOptions } from "./process-tree.js";

/** Where a lease shows on this machine. Its files in the lock directory start with its mark. */
export interface Footprint {
  readonly lockDirectory: string;
  readonly mark: string;
}

/** The socket that the lease's runner listens on. The kernel closes it if the runner dies. */
export function beaconOf({ lockDirectory, mark }: Footprint): string {
  return join(lockDirectory, `${mark}.sock`);
}

/** In this order: nothing more can start, then nothing runs, and only then are its locks free. */
export async function fence(footprint: Footprint, options?: TreeOptions): Promise<void> {
  const { lockDirectory, mark } = footprint;
  rmSync(beaconOf(footprint), { force: true });
  await new ProcessTree([mark], options).kill();
  for (const name of unless(["ENOENT"], () => readdirSync(lockDirectory)) ?? []) {
    if (name.startsWith(`${mark}.`)) rmSync(join(lockDirectory, name), { force: true });
  }
}
