/** What `wakelock init` finds out about a folder and its machine. */
import { basename } from "node:path";
import { parseRemoteUrl } from "../../github/urls.js";
import { findProgram } from "../../runner/environments/programs.js";
import { askGit, checkoutOf } from "../config/checkout.js";

export interface Survey {
  /** The checkout's root, or the folder itself outside a repository. */
  readonly folder: string;
  readonly project: string;
  /** A worktree needs a commit to start from. */
  readonly hasCommit: boolean;
  readonly provisionCommand: string | undefined;
  /** `owner/name`, if `origin` is on GitHub. */
  readonly githubRepo: string | undefined;
  readonly adapters: readonly string[];
}

const provisionCommands = [
  ["pnpm-lock.yaml", "pnpm install --frozen-lockfile"],
  ["yarn.lock", "yarn install --frozen-lockfile"],
  ["bun.lock", "bun install --frozen-lockfile"],
  ["package-lock.json", "npm ci"],
  ["uv.lock", "uv sync --frozen"],
  ["poetry.lock", "poetry install"],
  ["Gemfile.lock", "bundle install"],
] as const;

const projectNameLength = 24;

export async function survey(cwd: string): Promise<Survey> {
  const folder = (await checkoutOf(cwd))?.root ?? cwd;
  // A new worktree has only the committed files, so only a committed lock file counts.
  const committed = (await askGit(folder, "ls-tree", "--name-only", "HEAD"))?.split("\n");
  const origin = parseRemoteUrl((await askGit(folder, "remote", "get-url", "origin")) ?? "");
  const provision = provisionCommands.find(
    ([file, command]) => committed?.includes(file) && isInstalled(command.replace(/ .*/, "")),
  );
  return {
    folder,
    project: projectNameOf(folder),
    hasCommit: committed !== undefined,
    provisionCommand: provision?.[1],
    githubRepo: origin?.host === "github.com" ? origin.repo : undefined,
    adapters: ["claude", "codex"].filter(isInstalled),
  };
}

function isInstalled(program: string): boolean {
  return findProgram(program, { PATH: process.env.PATH ?? "" }, "/") !== undefined;
}

function projectNameOf(folder: string): string {
  const name = basename(folder)
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{Mark}/gu, "")
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^[^a-z]+/, "")
    .slice(0, projectNameLength)
    .replace(/-$/, "");
  return name === "" || name === "wl" ? "app" : name;
}
