/** What a project's worktrees would lack, of what works in its checkout. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { WorkspaceStrategy } from "../../model/config.js";
import { findCheckout, tryGit } from "../config/checkout.js";
import {
  type Hooks,
  isInstalled,
  type LockFile,
  listIgnored,
  type RepositoryNeeds,
  submoduleCommand,
} from "../config/repository.js";
import { type Finding, passed, warned } from "./check.js";

/** What a project's strategy does to each worktree. */
interface Setup {
  /** The `provisionCommand`, and the text of the committed scripts that it names. */
  readonly script: string;
  readonly copied: ReadonlySet<string>;
}

export async function checkWorktrees(
  name: string,
  checkout: string,
  needs: RepositoryNeeds,
  strategy: Pick<WorkspaceStrategy, "provisionCommand" | "copyFiles" | "baseRef">,
): Promise<Finding[]> {
  const { provisionCommand = "", copyFiles = [] } = strategy;
  const matches = await Promise.all(copyFiles.map((pattern) => listIgnored(checkout, pattern)));
  const setup = {
    script: await readScripts(checkout, provisionCommand),
    copied: new Set(matches.flat()),
  };
  const unmatched = copyFiles.filter((_, index) => matches[index]?.length === 0);
  const filters = await Promise.all(needs.filters.map((each) => checkFilter(name, checkout, each)));
  return [
    ...(await checkBaseRef(name, checkout, strategy.baseRef)),
    ...needs.lockFiles.flatMap((lockFile) => checkLockFile(name, lockFile, setup)),
    ...checkSubmodules(name, needs, setup),
    ...checkEnvFiles(name, needs, setup),
    ...(needs.hooks ? checkHooks(name, needs.hooks, setup) : []),
    ...filters.flat(),
    ...unmatched.map((pattern) =>
      warned(
        name,
        `${pattern}, of copyFiles, matches no file that git ignores, so nothing is copied for it.`,
        "Correct the path, or add the file to .gitignore. A committed file needs no copy.",
      ),
    ),
  ];
}

/** It is only a warning, since a runner fetches the ref and the remote may have it. */
async function checkBaseRef(
  name: string,
  checkout: string,
  ref: string | undefined,
): Promise<Finding[]> {
  if (ref === undefined) return [];
  const [commit, fetched] = await Promise.all([
    tryGit(checkout, "rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`),
    tryGit(checkout, "for-each-ref", `refs/remotes/*/${ref}`),
  ]);
  if (commit || fetched) return [];
  const message = `Its baseRef, ${ref}, is no branch, tag or commit that the checkout knows.`;
  return [warned(name, message, "Correct it, or run `git fetch` if only the remote has it.")];
}

async function readScripts(checkout: string, command: string): Promise<string> {
  const files = command
    .split(/[\s;&|'"]+/)
    .map((word) => (word === "make" ? "Makefile" : word))
    .filter((word) => word !== "" && existsSync(join(checkout, word)));
  const texts = await Promise.all(files.map((file) => tryGit(checkout, "show", `HEAD:./${file}`)));
  return [command, ...texts].join("\n");
}

function checkLockFile(name: string, lockFile: LockFile, { script }: Setup): Finding[] {
  const { file, tool, install } = lockFile;
  const isUsed = new RegExp(`\\b${tool}\\b`).test(script);
  const add = `add \`${install}\` to provisionCommand`;
  if (!lockFile.isInstalled) {
    const fix = install && !isUsed ? `Install ${tool}, and ${add}.` : `Install ${tool}.`;
    return [warned(name, `It has ${file}, but ${tool} is not on the PATH.`, fix)];
  }
  if (install === undefined || isUsed) return [];
  const message = `It has ${file}, but a new worktree has none of those packages.`;
  return [warned(name, message, `Under workspaceStrategy, ${add}.`)];
}

function checkSubmodules(name: string, needs: RepositoryNeeds, { script }: Setup): Finding[] {
  if (!needs.hasSubmodules || script.includes("submodule")) return [];
  const fix = `Under workspaceStrategy, start provisionCommand with \`${submoduleCommand}\`.`;
  return [warned(name, "It has submodules, which are empty in a new worktree.", fix)];
}

function checkEnvFiles(name: string, needs: RepositoryNeeds, { script, copied }: Setup): Finding[] {
  const missing = needs.envFiles.filter((file) => !copied.has(file) && !script.includes(file));
  if (missing.length === 0) return [];
  const files = missing.join(", ");
  const fix = `If agents need it, add copyFiles: [${files}] under workspaceStrategy.`;
  return [warned(name, `git ignores ${files}, which a worktree therefore lacks.`, fix)];
}

function checkHooks(name: string, hooks: Hooks, { script, copied }: Setup): Finding[] {
  const { path, ignored, comeWithPackages } = hooks;
  const isCopied = ignored.length > 0 && ignored.every((file) => copied.has(file));
  const installsPackages = /\b(npm|pnpm|yarn|bun)\b/.test(script) && !/ignore-scripts/.test(script);
  if (isCopied || /husky|hook/i.test(script) || (comeWithPackages && installsPackages)) return [];
  const message =
    path === undefined
      ? "It has husky's hooks, but core.hooksPath is not set, so commits skip them."
      : `Its hooks are in ${path} (core.hooksPath), which a worktree lacks, so commits skip them.`;
  const fix =
    ignored.length > 0
      ? `Add ${path} to copyFiles under workspaceStrategy.`
      : "Install the hooks in provisionCommand, such as with `npx husky`.";
  return [warned(name, message, fix)];
}

async function checkFilter(name: string, checkout: string, filter: string): Promise<Finding[]> {
  const isConfigured = async (): Promise<boolean> =>
    (await tryGit(checkout, "config", `filter.${filter}.clean`)) !== undefined;
  if (filter === "lfs") {
    const result = "so a worktree has pointers in place of its files";
    if (!isInstalled("git-lfs")) {
      const fix = "Install git-lfs, and run `git lfs install`.";
      return [warned(name, `It uses Git LFS, but git-lfs is not on the PATH, ${result}.`, fix)];
    }
    if (await isConfigured()) return [passed(name, "Git LFS is set up")];
    return [warned(name, `Git LFS is not set up, ${result}.`, "Run `git lfs install`.")];
  }
  if (!filter.startsWith("git-crypt")) return [];
  const keys = join((await findCheckout(checkout))?.repository ?? checkout, "git-crypt/keys");
  if (existsSync(keys) && (await isConfigured())) {
    return [passed(name, "git-crypt is unlocked, and worktrees use the same key")];
  }
  const fix = isInstalled("git-crypt") ? "run" : "install git-crypt and run";
  const message = "git-crypt is locked, so a worktree's files stay encrypted.";
  return [
    warned(name, message, `If agents need them, ${fix} \`git-crypt unlock\` in the checkout.`),
  ];
}
