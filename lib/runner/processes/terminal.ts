/** Runs a command in a person's terminal, which belongs to another process than the runner. */
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type LeaseIdentity, livenessSocketOf } from "../guard/fence.js";
import { markedArgv, markVariable } from "../guard/marks.js";
import { ProcessTree, type TreeOptions } from "../guard/process-tree.js";
import type { Launch } from "../machine/programs.js";
import { firstOf } from "./first-of.js";

export interface TerminalCommand {
  readonly launch: Launch;
  /** Has the other process start the command. It need not settle if that process dies. */
  start(launch: Launch): Promise<void>;
  /** The time between the hang-up and SIGKILL. */
  readonly graceMs: number;
}

interface Owner {
  readonly identity: LeaseIdentity;
  readonly folder: string;
  readonly mark: string;
  readonly signal: AbortSignal;
  readonly treeOptions: TreeOptions;
}

/** Resolves when no process of the command is left. False if `signal` ended it. */
export async function runMarkedInTerminal(
  { launch, start, graceMs }: TerminalCommand,
  { identity, folder, mark, signal, treeOptions }: Owner,
): Promise<boolean> {
  // The other process may start the command late. It starts only while this link leads to the
  // lease's socket, and the link is removed before the last search for the mark.
  const link = join(folder, `${mark}.sock`);
  symlinkSync(livenessSocketOf(identity), link);
  try {
    const argv = markedArgv(mark, link, launch.argv);
    const exit = start({ ...launch, argv, env: { ...launch.env, [markVariable]: mark } });
    return (await firstOf(exit, [signal])) === "settled";
  } finally {
    rmSync(link, { force: true });
    // An interactive shell ignores SIGTERM.
    await new ProcessTree([mark], treeOptions).terminate(graceMs, ["SIGHUP", "SIGTERM"]);
  }
}
