import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type Agent, type EnvironmentKind, isConfined } from "../../model/config.js";
import { homeVariables } from "../adapters/adapters.js";
import { createIfMissing, removeTree, tryLstat } from "../machine/files.js";
import type { Env } from "../machine/programs.js";
import { userDirectoryVariables } from "./toolchains.js";

/** The folders of a run that does not use the user's own home. */
interface SeparateHome {
  readonly home: string;
  readonly cache: string;
  /** Those of the two that are removed when the run ends. */
  readonly ephemeral: readonly string[];
}

/**
 * Places a run's home and cache in the folders that last as long as the runner's data, the
 * workspace or the run. Undefined means the user's own home.
 */
export function planHome(
  { agentId, mode, kind }: { agentId: string; mode: Agent["isolation"]; kind: EnvironmentKind },
  { root, workspace, run }: Record<"root" | "workspace" | "run", string>,
): SeparateHome | undefined {
  // A home holds code, such as shell profiles, so one written in confinement is used only there.
  const owner = `${agentId}.${kind}`;
  const [home, cache] = [join(run, "home"), join(run, "cache")];
  if (mode === "run") return { home, cache, ephemeral: [home, cache] };
  if (mode === "workspace")
    return { home: join(workspace, "homes", owner), cache, ephemeral: [cache] };
  if (!isConfined(kind)) return undefined;
  return { home: join(root, "homes", owner), cache: join(root, "caches", owner), ephemeral: [] };
}

/** Whether a variable leads to the user's own logins and settings, wherever HOME points. */
export function isPersonal(name: string): boolean {
  const isListed = userDirectoryVariables.includes(name) || homeVariables.includes(name);
  return isListed || /^(XDG_|SSH_|GIT_CONFIG|GIT_SSH|DBUS_)/.test(name);
}

/** Makes the folders, and returns the variables that point programs at them. */
export async function createHome(
  { home, cache }: SeparateHome,
  agentId: string,
  temporary: string,
): Promise<Env> {
  for (const path of [home, cache]) await mkdir(path, { recursive: true, mode: 0o700 });
  await ensureIdentity(join(home, ".gitconfig"), agentId);
  return {
    HOME: home,
    TMPDIR: temporary,
    XDG_CONFIG_HOME: join(home, ".config"),
    XDG_DATA_HOME: join(home, ".local/share"),
    XDG_STATE_HOME: join(home, ".local/state"),
    XDG_CACHE_HOME: cache,
  };
}

async function ensureIdentity(file: string, agentId: string): Promise<void> {
  // A full disk leaves the file empty.
  if ((await tryLstat(file))?.size === 0) await removeTree(file);
  const identity = `[user]\n\tname = ${agentId}\n\temail = ${agentId}@wakelock.invalid\n`;
  await createIfMissing(file, identity);
}
