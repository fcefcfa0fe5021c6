/** Finds what a repository needs beyond its committed files, for `init` and `doctor`. */
import { isAbsolute, posix } from "node:path";
import { listIgnoredArguments } from "../../model/copy-files.js";
import { findProgram } from "../../runner/machine/programs.js";
import { tryGit } from "./checkout.js";

export interface LockFile {
  readonly file: string;
  readonly tool: string;
  /** Undefined where the tool fetches what it needs by itself. */
  readonly install: string | undefined;
  readonly isInstalled: boolean;
}

export interface Hooks {
  /** `core.hooksPath`. Undefined if husky's files are committed and husky is not installed. */
  readonly path: string | undefined;
  /** The files there that git ignores, and that a worktree therefore lacks. */
  readonly ignored: readonly string[];
  /** Whether a script in package.json installs the hooks along with the packages. */
  readonly comeWithPackages: boolean;
}

export interface RepositoryNeeds {
  /** One for each language. */
  readonly lockFiles: readonly LockFile[];
  readonly hasSubmodules: boolean;
  /** Ignored files such as `.env` and `web/.env.local`. */
  readonly envFiles: readonly string[];
  /** Undefined if a worktree has the same hooks as the checkout. */
  readonly hooks: Hooks | undefined;
  /** The content filters that committed attributes name, such as `lfs`. */
  readonly filters: readonly string[];
}

export const submoduleCommand = "git submodule update --init --recursive";

/** By language, and in order of preference. */
const lockFiles: readonly (readonly [file: string, tool: string, args?: string][])[] = [
  [
    ["pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"],
    ["yarn.lock", "yarn", "install --frozen-lockfile"],
    ["bun.lock", "bun", "install --frozen-lockfile"],
    ["bun.lockb", "bun", "install --frozen-lockfile"],
    ["package-lock.json", "npm", "ci"],
  ],
  [
    ["uv.lock", "uv", "sync --frozen"],
    ["poetry.lock", "poetry", "install"],
    ["Pipfile.lock", "pipenv", "sync --dev"],
  ],
  [["Gemfile.lock", "bundle", "install"]],
  [["composer.lock", "composer", "install"]],
  [["Cargo.lock", "cargo"]],
  [["go.sum", "go"]],
];

/** Undefined if `checkout` has no commit. A worktree has only committed files, so only they count. */
export async function readNeeds(checkout: string): Promise<RepositoryNeeds | undefined> {
  const committed = await list(checkout, "ls-tree", "-z", "--name-only", "HEAD");
  if (committed === undefined) return undefined;
  const [envFiles, hooks, filters] = await Promise.all([
    readEnvFiles(checkout),
    readHooks(checkout, committed),
    readFilters(checkout),
  ]);
  const found = lockFiles.flatMap((choices) => {
    const present = choices
      .filter(([file]) => committed.includes(file))
      .map(([file, tool, args]) => {
        return { file, tool, install: args && `${tool} ${args}`, isInstalled: isInstalled(tool) };
      });
    return present.find((each) => each.isInstalled) ?? present[0] ?? [];
  });
  const hasSubmodules = committed.includes(".gitmodules");
  return { lockFiles: found, hasSubmodules, envFiles, hooks, filters };
}

export function isInstalled(program: string): boolean {
  return findProgram(program, { PATH: process.env.PATH ?? "" }, "/") !== undefined;
}

/** The files that a pattern of `copyFiles` would copy. */
export async function listIgnored(checkout: string, pattern: string): Promise<string[]> {
  return (await list(checkout, ...listIgnoredArguments(pattern))) ?? [];
}

async function readEnvFiles(checkout: string): Promise<string[]> {
  // With `--directory`, git does not look into ignored folders such as node_modules.
  const flags = ["-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  const ignored = (await list(checkout, "ls-files", ...flags)) ?? [];
  return ignored.filter((path) => /(^|\/)\.env(rc|\.[^/]+)?$/.test(path));
}

async function readHooks(checkout: string, committed: string[]): Promise<Hooks | undefined> {
  const [setting, manifest] = await Promise.all([
    tryGit(checkout, "config", "--type=path", "core.hooksPath"),
    tryGit(checkout, "show", "HEAD:package.json"),
  ]);
  const comeWithPackages = /"(prepare|postinstall)"\s*:\s*"[^"]*husky/.test(manifest ?? "");
  if (!setting) {
    return committed.includes(".husky")
      ? { path: undefined, ignored: [], comeWithPackages }
      : undefined;
  }
  // Git resolves a relative path from the top of each worktree.
  if (isAbsolute(setting)) return undefined;
  const path = posix.normalize(setting).replace(/\/$/, "");
  const ignored = await listIgnored(checkout, path);
  const tracked = await tryGit(checkout, "ls-tree", "HEAD", "--", path);
  return tracked && ignored.length === 0 ? undefined : { path, ignored, comeWithPackages };
}

async function readFilters(checkout: string): Promise<string[]> {
  const search = ["grep", "-h", "filter=", "HEAD", "--", ":(glob)**/.gitattributes"];
  const lines = (await tryGit(checkout, ...search)) ?? "";
  return [
    ...new Set([...lines.matchAll(/^[^#\n].*\sfilter=(\S+)/gm)].map(([, name = ""]) => name)),
  ];
}

async function list(checkout: string, ...args: string[]): Promise<string[] | undefined> {
  return (await tryGit(checkout, ...args))?.split("\0").filter(Boolean);
}
