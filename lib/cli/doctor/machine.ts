/** What a runner on this machine needs. */
import { existsSync } from "node:fs";
import {
  type Agent,
  type Config,
  defaultModeOf,
  type Environment,
  environmentOf,
  type Project,
  strategyOf,
} from "../../model/config.js";
import { messageOf } from "../../model/fields.js";
import { findProgram } from "../../runner/machine/programs.js";
import { openSecrets } from "../../runner/machine/secrets.js";
import { readNeeds } from "../config/repository.js";
import { homely } from "../views/words.js";
import { type Check, failed, passed, probe, warned } from "./check.js";
import { checkCloudIdentity, checkToolchains } from "./inheritance.js";
import { checkWorktrees } from "./worktrees.js";

const installCommands = {
  claude: "npm install -g @anthropic-ai/claude-code",
  codex: "npm install -g @openai/codex",
};

export interface CheckedMachine {
  readonly config: Config;
  readonly dataDirectory: string;
  /** The environment that this machine serves. By default, each that `wakelock dev` runs here. */
  readonly environment: string | undefined;
  /** Follows a `wakelock secret` command, when the data directory is not the default. */
  readonly dataFlag: string;
}

export async function checkGit(): Promise<Check> {
  const { ok, line } = await probe("git", "--version");
  if (ok) return passed("git", line.replace("git version ", ""));
  return failed("git", "It is not on the PATH, or does not start.", "Install git.");
}

export async function checkMachine(machine: CheckedMachine): Promise<Check[]> {
  const { config, environment: only } = machine;
  const environments = Object.entries(config.environments).filter(([id]) => !only || id === only);
  const here = new Map(
    environments.filter(([, { kind }]) => only || (kind !== "ssh" && kind !== "kubernetes")),
  );
  const agents = Object.entries(config.agents).filter(([, agent]) =>
    here.has(environmentOf(config, agent)),
  );
  // A launcher takes its agent somewhere else, such as into a container.
  const direct = agents.filter(
    ([, agent]) => here.get(environmentOf(config, agent))?.kind !== "plugin",
  );
  const inUse = [...here].filter(([id]) =>
    agents.some(([, agent]) => environmentOf(config, agent) === id),
  );
  const projects = here.size > 0 ? Object.entries(config.projects) : [];
  const checks = await Promise.all([
    ...projects.flatMap(([id, project]) => [
      checkProject(`project ${id}`, project, config),
      checkRepository(`project ${id}`, project, config),
    ]),
    ...direct.map(([id, agent]) => checkAgent(`agent ${id}`, agent)),
    ...agents.map(([id, agent]) => checkCloudIdentity(`agent ${id}`, agent)),
    ...environments.map(([id, environment]) => checkEnvironment(id, environment, here.has(id))),
    ...inUse.map(([id, environment]) => checkToolchains(`environment ${id}`, environment)),
    checkBindings(agents, machine),
  ]);
  return checks.flat();
}

async function checkProject(name: string, project: Project, config: Config): Promise<Check> {
  const { cwd, repoUrl } = project.workspace ?? {};
  if (cwd === undefined || (repoUrl && !existsSync(cwd))) {
    return passed(name, repoUrl ? "Cloned by the runner" : "Uses a managed directory");
  }
  const place = homely(cwd);
  if (!existsSync(cwd)) {
    return failed(name, `${place} does not exist.`, "Clone it there, or correct workspace.cwd.");
  }
  const git = (...args: string[]): ReturnType<typeof probe> => probe("git", "-C", cwd, ...args);
  if (!(await git("rev-parse", "--verify", "HEAD")).ok) {
    if (defaultModeOf(config, project) === "shared_workspace") return passed(name, place);
    const message = `${place} is not a git repository with a commit, which worktrees need.`;
    return failed(name, message, "Run `git init` there and commit, or use shared_workspace.");
  }
  if ((await git("var", "GIT_COMMITTER_IDENT")).ok) return passed(name, place);
  const fix = "Set user.name and user.email with `git config --global`.";
  return warned(name, `git has no identity in ${place}, so an agent cannot commit.`, fix);
}

async function checkRepository(name: string, project: Project, config: Config): Promise<Check[]> {
  const cwd = project.workspace?.cwd;
  if (cwd === undefined || defaultModeOf(config, project) === "shared_workspace") return [];
  const needs = await readNeeds(cwd);
  return needs ? checkWorktrees(name, cwd, needs, strategyOf(project)) : [];
}

async function checkAgent(name: string, agent: Agent): Promise<Check> {
  const { adapter, command: [command = adapter, ...args] = [] } = agent;
  if (command.includes("/") && !command.startsWith("/")) {
    return passed(name, `${command}, looked for in the folder of each run`);
  }
  const program = find(command, agent.env.PATH);
  if (!program) {
    const fix = adapter === "process" ? "Install it" : `Run \`${installCommands[adapter]}\``;
    const message = `${command} was not found, or is not executable.`;
    return failed(name, message, `${fix}, or correct the agent's command.`);
  }
  // Only the two CLIs are known to do no work when asked for their version.
  if (adapter === "process") return passed(name, homely(program));
  const { ok, line } = await probe(program, ...args, "--version");
  if (ok) return passed(name, line);
  const fix = `Install it again: \`${installCommands[adapter]}\``;
  return failed(name, `${command} does not start: ${line}`, fix);
}

async function checkEnvironment(
  id: string,
  environment: Environment,
  isHere: boolean,
): Promise<Check[]> {
  const name = `environment ${id}`;
  const { kind, launcher: [launcher] = [] } = environment;
  if (kind === "sandbox") return [await checkSandbox(name, environment)];
  if (launcher) {
    if (find(launcher)) return [passed(name, `Launched by ${homely(launcher)}`)];
    const message = `Its launcher, ${launcher}, was not found or is not executable.`;
    return [failed(name, message, "Install it, or correct the environment's launcher.")];
  }
  if (isHere) return [];
  if (kind === "ssh" && !find("ssh")) {
    return [failed(name, "ssh is not on the PATH.", "Install an OpenSSH client.")];
  }
  return [passed(name, `Runs elsewhere. There, run \`wakelock doctor --environment ${id}\`.`)];
}

async function checkSandbox(name: string, { readOnlyPaths = [] }: Environment): Promise<Check> {
  if (!find("bwrap")) {
    const fix =
      process.platform === "linux"
        ? "Install bubblewrap, such as with `apt install bubblewrap`."
        : "bubblewrap is for Linux only. Use a plugin environment instead.";
    return failed(name, "A sandbox needs bwrap, which is not on the PATH.", fix);
  }
  const missing = readOnlyPaths.find((path) => !existsSync(path));
  if (missing) return failed(name, `${missing} does not exist.`, "Take it out of readOnlyPaths.");
  const trial = ["--unshare-user-try", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc"];
  const { ok, line } = await probe("bwrap", ...trial, "/bin/sh", "-c", ":");
  if (ok) return passed(name, "bubblewrap can make a sandbox");
  const fix = "Allow this user to create user namespaces.";
  return failed(name, `bubblewrap cannot make a sandbox: ${line}`, fix);
}

function checkBindings(agents: [string, Agent][], machine: CheckedMachine): Check[] {
  const bindings = agents.flatMap(([, agent]) => Object.values(agent.env));
  const secrets = new Set<string>();
  const variables = new Set<string>();
  for (const binding of bindings.filter((binding) => typeof binding !== "string")) {
    if ("secret" in binding) secrets.add(binding.secret);
    else variables.add(binding.fromEnv);
  }
  const ofVariables = [...variables].map((variable) => {
    const name = `variable ${variable}`;
    if (process.env[variable] !== undefined) return passed(name, "Set");
    return warned(name, "It is not set in this shell.", "Export it where the runner starts.");
  });
  return [...checkSecrets([...secrets], machine), ...ofVariables];
}

function checkSecrets(wanted: string[], machine: CheckedMachine): Check[] {
  if (wanted.length === 0) return [];
  try {
    const secrets = openSecrets(machine.dataDirectory);
    return wanted.map((secret) => {
      const name = `secret ${secret}`;
      if (secrets.get(secret) !== undefined) return passed(name, "Set");
      const fix = `Run \`wakelock secret set ${secret}${machine.dataFlag}\`.`;
      return failed(name, "It is not set on this machine.", fix);
    });
  } catch (error) {
    return [failed("secrets", messageOf(error), "Restore the store, or set the secrets again.")];
  }
}

function find(command: string, path?: unknown): string | undefined {
  const PATH = typeof path === "string" ? path : (process.env.PATH ?? "");
  return findProgram(command, { PATH }, process.cwd());
}
