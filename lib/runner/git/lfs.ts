import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { createIfMissing, listEntries, readPlainFile, tryLstat } from "../machine/files.js";
import { type Env, findProgram } from "../machine/programs.js";
import type { GitData } from "./git-data.js";

/** Git LFS knows this text as a hook of its own, and so replaces it without complaint. */
const prePushHook = '#!/bin/sh\ngit lfs pre-push "$@"\n';

/**
 * Without its pre-push hook, a push sends LFS pointers without their files, and succeeds. Git LFS
 * installs the hook whenever it runs, but cannot under the runner's git or from confinement.
 */
export async function ensureLfsHook(data: GitData, env: Env): Promise<void> {
  if (!(await usesLfs(data)) || findProgram("git-lfs", env, "/") === undefined) return;
  const hooks = join(data.commonDirectory, "hooks");
  if ((await tryLstat(hooks))?.isSymbolicLink()) return;
  await mkdir(hooks, { recursive: true });
  await createIfMissing(join(hooks, "pre-push"), prePushHook, 0o755);
}

async function usesLfs({ workTree, commonDirectory }: GitData): Promise<boolean> {
  if ((await listEntries(join(commonDirectory, "lfs/objects"))).length > 0) return true;
  const attributes = await readPlainFile(join(workTree, ".gitattributes"));
  return attributes?.includes("filter=lfs") === true;
}
