import { mkdir, mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Isolation } from "../isolation.js";
import type { Env } from "../run-host.js";
import { createIfMissing, removeTree } from "../workspaces/files.js";

export interface Home {
  /** HOME, TMPDIR and the XDG variables. Empty for the user's own home. */
  readonly env: Env;
  /** The runner's variables that still apply. */
  readonly inherited: Env;
  readonly directories: readonly string[];
  close(): Promise<void>;
}

/** These lead back to the user's own logins and settings, wherever HOME points. */
const personalVariable =
  /^(XDG_|SSH_|GIT_CONFIG|GIT_SSH|GNUPGHOME$|DBUS_|CLAUDE_CONFIG_DIR$|CODEX_HOME$)/;

/** Makes the folders that `isolation` names, and the variables that lead programs to them. */
export async function openHome(
  { home, cache }: Isolation,
  agentId: string,
  baseEnv: Env,
): Promise<Home> {
  if (home.path === null || cache.path === null) {
    return { env: {}, inherited: baseEnv, directories: [], close: async () => {} };
  }
  for (const path of [home.path, cache.path]) await mkdir(path, { recursive: true, mode: 0o700 });
  const identity = `[user]\n\tname = ${agentId}\n\temail = ${agentId}@wakelock.invalid\n`;
  await createIfMissing(join(home.path, ".gitconfig"), identity);
  // Not under the data directory: programs put sockets here, whose paths must fit in 104 bytes.
  const temporary = await mkdtemp(join(tmpdir(), "wakelock-"));
  const ephemeral = [home, cache].flatMap(({ lifetime, path }) =>
    lifetime === "ephemeral" && path !== null ? [path] : [],
  );
  return {
    env: {
      HOME: home.path,
      TMPDIR: temporary,
      XDG_CONFIG_HOME: join(home.path, ".config"),
      XDG_DATA_HOME: join(home.path, ".local/share"),
      XDG_STATE_HOME: join(home.path, ".local/state"),
      XDG_CACHE_HOME: cache.path,
    },
    inherited: Object.fromEntries(
      Object.entries(baseEnv).filter(([name]) => !personalVariable.test(name)),
    ),
    directories: [home.path, cache.path, temporary],
    async close() {
      for (const path of [temporary, ...ephemeral]) await removeTree(path);
    },
  };
}
