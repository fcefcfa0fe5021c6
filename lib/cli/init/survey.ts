/** What `wakelock init` finds out about a folder and its machine. */

import { basename } from "node:path";
import { parseRemoteUrl } from "../../github/urls.js";
import { acpAgentNames, acpAgents } from "../../model/acp-agents.js";
import { adapterKinds } from "../../model/adapter-kinds.js";
import { Agent } from "../../model/config.js";
import { findCheckout, tryGit } from "../config/checkout.js";
import {
  isInstalled,
  type RepositoryNeeds,
  readNeeds,
  submoduleCommand,
} from "../config/repository.js";
import type { Finding } from "../doctor/check.js";
import { checkWorktrees } from "../doctor/worktrees.js";
import { findTestCommand, type TestCommand } from "./test-command.js";

export interface Survey {
  /** The checkout's root, or the folder itself outside a repository. */
  readonly folder: string;
  readonly project: string;
  /** A worktree needs a commit to start from. */
  readonly hasCommit: boolean;
  readonly provisionCommand: string | undefined;
  readonly copyFiles: string[];
  /** What worktrees lack even with those two. */
  readonly warnings: readonly Finding[];
  readonly tests: TestCommand | undefined;
  /** `owner/name`, if `origin` is on GitHub. */
  readonly githubRepo: string | undefined;
  /** The known agents whose CLI is installed. */
  readonly agents: readonly KnownAgent[];
}

export interface KnownAgent extends Pick<Agent, "adapter" | "command"> {
  /** The name of its program too. */
  readonly name: string;
}

const knownAgents: readonly KnownAgent[] = [
  ...Agent.shape.adapter.options
    .filter((adapter) => adapterKinds[adapter].exampleCommand === null)
    .map((adapter) => ({ name: adapter, adapter })),
  ...acpAgentNames.map(
    (name): KnownAgent => ({ name, adapter: "acp", command: [name, acpAgents[name].argument] }),
  ),
];

const projectNameLength = 24;

export async function survey(cwd: string): Promise<Survey> {
  const folder = (await findCheckout(cwd))?.root ?? cwd;
  const needs = await readNeeds(folder);
  const origin = parseRemoteUrl((await tryGit(folder, "remote", "get-url", "origin")) ?? "");
  const project = projectNameOf(folder);
  const strategy = needs ? strategyFor(needs) : { provisionCommand: undefined, copyFiles: [] };
  const checks = needs ? await checkWorktrees(`project ${project}`, folder, needs, strategy) : [];
  return {
    folder,
    project,
    hasCommit: needs !== undefined,
    ...strategy,
    warnings: checks.filter(({ state }) => state !== "ok"),
    tests: needs && (await findTestCommand(folder, needs.lockFiles)),
    githubRepo: origin?.host === "github.com" ? origin.repo : undefined,
    agents: knownAgents.filter(({ name }) => isInstalled(name)),
  };
}

function strategyFor(needs: RepositoryNeeds): Pick<Survey, "provisionCommand" | "copyFiles"> {
  const { hasSubmodules, lockFiles, envFiles, hooks } = needs;
  const commands = [
    ...(hasSubmodules ? [submoduleCommand] : []),
    ...lockFiles.flatMap((each) => (each.isInstalled && each.install) || []),
  ];
  const paths = [...envFiles, ...(hooks?.path && hooks.ignored.length > 0 ? [hooks.path] : [])];
  return {
    provisionCommand: commands.join(" && ") || undefined,
    // These are names, and an entry of `copyFiles` is a glob.
    copyFiles: paths.map((path) => path.replace(/[*?[\\]|^!/g, "\\$&")),
  };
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
