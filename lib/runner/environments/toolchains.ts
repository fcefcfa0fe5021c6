/** The variables by which toolchains, and the programs that manage them, find their files. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../machine/programs.js";

/** Managers whose shims on the PATH look for toolchains under `HOME`, and where they look. */
const managers = {
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  NODENV_ROOT: ".nodenv",
  VOLTA_HOME: ".volta",
};

/** Variables that name a folder of installed programs. A run with a separate home gets them too. */
export const installationVariables = [
  ...Object.keys(managers),
  ...["ASDF_DIR", "NVM_DIR", "FNM_DIR", "SDKMAN_DIR", "GOENV_ROOT", "PROTO_HOME"],
  ...["JAVA_HOME", "GOROOT", "DOTNET_ROOT", "ANDROID_HOME", "ANDROID_SDK_ROOT", "ANDROID_NDK_HOME"],
  ...["FLUTTER_ROOT", "UV_PYTHON_INSTALL_DIR", "PLAYWRIGHT_BROWSERS_PATH"],
  ...["HOMEBREW_PREFIX", "DEVELOPER_DIR", "SDKROOT"],
];

/** Variables that name the user's own packages, caches, settings or logins, as `HOME` does. */
export const userDirectoryVariables = [
  ...["CARGO_HOME", "GOPATH", "GOBIN", "GOMODCACHE", "GOCACHE", "GRADLE_USER_HOME"],
  ...["GEM_HOME", "GEM_PATH", "PNPM_HOME", "BUN_INSTALL", "DENO_DIR", "COREPACK_HOME"],
  ...["NPM_CONFIG_PREFIX", "NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "UV_CACHE_DIR"],
  ...["POETRY_HOME", "MAMBA_ROOT_PREFIX", "ASDF_CONFIG_FILE", "MISE_CONFIG_DIR", "MISE_CACHE_DIR"],
  ...["MISE_STATE_DIR", "MISE_GLOBAL_CONFIG_FILE", "GNUPGHOME", "DOCKER_CONFIG"],
];

/** The two lists above, and the variables that choose a version or a source of libraries. */
export const toolchainVariables = [
  new RegExp(`^(${[...installationVariables, ...userDirectoryVariables].join("|")})$`),
  /^((ASDF|MISE)_\w+|PYENV|RBENV|NODENV|GOENV)_VERSION$/,
  /^(RUSTUP_TOOLCHAIN|MISE_ENV|MISE_TRUSTED_CONFIG_PATHS|PKG_CONFIG_PATH|GRADLE_OPTS|MAVEN_OPTS)$/,
  /^GO(TOOLCHAIN|FLAGS|PROXY|PRIVATE|NOPROXY|NOSUMDB|SUMDB)$/,
];

/** The folders of the managers that are installed for the user whose variables are `env`. */
export function findManagers(env: Readonly<Record<string, string | undefined>>): Env {
  const found: Record<string, string> = {};
  for (const [name, usual] of Object.entries(managers)) {
    const path = env[name] ?? (env.HOME && inHome(usual, env.HOME, env.XDG_DATA_HOME));
    if (path && existsSync(path)) found[name] = path;
  }
  return found;
}

function inHome(path: string, home: string, dataHome: string | undefined): string {
  const [, underData] = path.split(".local/share/");
  return dataHome && underData ? join(dataHome, underData) : join(home, path);
}
