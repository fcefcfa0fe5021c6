import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { createIfMissing, removeTree, tryLstat } from "../machine/files.js";
import type { Env } from "../processes/launch.js";
import type { Isolation } from "./isolation.js";
import { userDirectoryVariables } from "./toolchains.js";

export interface Home {
  /** False for the user's real home. */
  readonly isSeparate: boolean;
  /** HOME, TMPDIR and the XDG variables. Empty for the user's own home. */
  readonly env: Env;
  /** The runner's variables that still apply. */
  readonly inherited: Env;
  readonly directories: readonly string[];
  close(): Promise<void>;
}

/** These lead back to the user's own logins and settings, wherever HOME points. */
function isPersonal(name: string): boolean {
  const pattern = /^(XDG_|SSH_|GIT_CONFIG|GIT_SSH|DBUS_|CLAUDE_CONFIG_DIR$|CODEX_HOME$)/;
  return pattern.test(name) || userDirectoryVariables.includes(name);
}

/** Makes the folders that `isolation` names, and the variables that lead programs to them. */
export async function openHome(
  { home, cache }: Isolation,
  agentId: string,
  baseEnv: Env,
  temporary: string,
): Promise<Home> {
  if (home.path === null || cache.path === null) {
    const close = async (): Promise<void> => {};
    return { isSeparate: false, env: {}, inherited: baseEnv, directories: [], close };
  }
  for (const path of [home.path, cache.path]) await mkdir(path, { recursive: true, mode: 0o700 });
  await ensureIdentity(join(home.path, ".gitconfig"), agentId);
  const ephemeral = [home, cache].flatMap(({ lifetime, path }) =>
    lifetime === "ephemeral" && path !== null ? [path] : [],
  );
  return {
    isSeparate: true,
    env: {
      HOME: home.path,
      TMPDIR: temporary,
      XDG_CONFIG_HOME: join(home.path, ".config"),
      XDG_DATA_HOME: join(home.path, ".local/share"),
      XDG_STATE_HOME: join(home.path, ".local/state"),
      XDG_CACHE_HOME: cache.path,
    },
    inherited: Object.fromEntries(Object.entries(baseEnv).filter(([name]) => !isPersonal(name))),
    directories: [home.path, cache.path],
    async close() {
      for (const path of ephemeral) await removeTree(path);
    },
  };
}

async function ensureIdentity(file: string, agentId: string): Promise<void> {
  // A full disk leaves the file empty.
  if ((await tryLstat(file))?.size === 0) await removeTree(file);
  const identity = `[user]\n\tname = ${agentId}\n\temail = ${agentId}@wakelock.invalid\n`;
  await createIfMissing(file, identity);
}
