/** What a runner on this machine needs. */
import { existsSync } from "node:fs";
import {
  type Agent,
  accountListOf,
  type Config,
  defaultModeOf,
  type Environment,
  environmentOf,
  type Project,
  strategyOf,
} from "../../model/config.js";
import { environmentKinds } from "../../model/environment-kinds.js";
import { lookUp, messageOf } from "../../model/fields.js";
import { adapters } from "../../runner/adapters/adapters.js";
import { driverOf } from "../../runner/environments/drivers.js";
import { findManagers } from "../../runner/environments/toolchains.js";
import { findProgram } from "../../runner/machine/programs.js";
import { openSecrets } from "../../runner/machine/secrets.js";
import { readNeeds } from "../config/repository.js";
import { withTilde } from "../views/words.js";
import { type Finding, failed, passed, probe, warned } from "./check.js";
import { checkWorktrees } from "./worktrees.js";

export interface CheckedMachine {
  readonly config: Config;
  readonly dataDirectory: string;
  /** The environment that this machine serves. By default, each that `wakelock dev` runs here. */
  readonly environment: string | undefined;
  /** Follows a `wakelock secret` command, when the data directory is not the default. */
  readonly dataFlag: string;
}

export async function checkGit(): Promise<Finding> {
  const { ok, line } = await probe("git", "--version");
  if (ok) return passed("git", line.replace("git version ", ""));
  return failed("git", "It is not on the PATH, or does not start.", "Install git.");
}

export async function checkMachine(machine: CheckedMachine): Promise<Finding[]> {
  const { config, environment: only } = machine;
  const environments = Object.entries(config.environments).filter(([id]) => !only || id === only);
  const here = new Map(
    environments.filter(([, { kind }]) => only || environmentKinds[kind].runner === "local"),
  );
  const agents = Object.entries(config.agents).filter(([, agent]) =>
    here.has(environmentOf(config, agent)),
  );
  const direct = agents.filter(([, agent]) => {
    const kind = here.get(environmentOf(config, agent))?.kind;
    return kind && environmentKinds[kind].hasRunnerPrograms;
  });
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
    ...agents.map(([id, agent]) => checkCredentials(`agent ${id}`, agent)),
    ...environments.map(([id, environment]) => checkEnvironment(id, environment, here.has(id))),
    ...inUse.map(([id, environment]) => checkToolchains(`environment ${id}`, environment)),
    checkBindings(agents, machine),
  ]);
  return checks.flat();
}

async function checkProject(name: string, project: Project, config: Config): Promise<Finding> {
  const { cwd, repoUrl } = project.workspace ?? {};
  if (cwd === undefined || (repoUrl && !existsSync(cwd))) {
    return passed(name, repoUrl ? "Cloned by the runner" : "Uses a managed directory");
  }
  const place = withTilde(cwd);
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

async function checkRepository(name: string, project: Project, config: Config): Promise<Finding[]> {
  const cwd = project.workspace?.cwd;
  if (cwd === undefined || defaultModeOf(config, project) === "shared_workspace") return [];
  const needs = await readNeeds(cwd);
  return needs ? checkWorktrees(name, cwd, needs, strategyOf(project)) : [];
}

async function checkAgent(name: string, agent: Agent): Promise<Finding> {
  const { adapter, command: [command = adapter, ...args] = [] } = agent;
  const installCommand = adapters[adapter].installCommand?.(agent);
  if (command.includes("/") && !command.startsWith("/")) {
    return passed(name, `${command}, looked for in the folder of each run`);
  }
  const program = find(command, agent.env.PATH);
  if (!program) {
    const fix = installCommand ? `Run \`${installCommand}\`` : "Install it";
    const message = `${command} was not found, or is not executable.`;
    return failed(name, message, `${fix}, or correct the agent's command.`);
  }
  // Only a known CLI is certain to do no work when it is asked for its version.
  if (!installCommand) return passed(name, withTilde(program));
  const { ok, line } = await probe(program, ...args, "--version");
  if (ok) return passed(name, line);
  const fix = `Install it again: \`${installCommand}\``;
  return failed(name, `${command} does not start: ${line}`, fix);
}

function checkCredentials(name: string, agent: Agent): Finding[] {
  const problems = adapters[agent.adapter].diagnose?.(agent, process.env) ?? [];
  return problems.map(({ message, fix }) => warned(name, message, fix));
}

async function checkEnvironment(
  id: string,
  environment: Environment,
  isHere: boolean,
): Promise<Finding[]> {
  const name = `environment ${id}`;
  const found = await driverOf(environment).diagnose?.({
    isHere,
    find,
    probe,
    showPath: withTilde,
  });
  if (found) return [{ name, state: found.fix ? "failed" : "ok", ...found }];
  if (isHere) return [];
  return [passed(name, `Runs elsewhere. There, run \`wakelock doctor --environment ${id}\`.`)];
}

function checkToolchains(name: string, environment: Environment): Finding[] {
  const hidden = Object.values(findManagers(process.env))
    .filter((path) => driverOf(environment).hides?.(path))
    .map((path) => withTilde(path))
    .join(", ");
  if (hidden === "") return [];
  const fix = `If its agents need them, add readOnlyPaths: [${hidden}].`;
  return [warned(name, `The toolchains in ${hidden} are hidden from it.`, fix)];
}

function checkBindings(agents: [string, Agent][], machine: CheckedMachine): Finding[] {
  const { config } = machine;
  const accounts = agents.flatMap(([id]) => accountListOf(config, id));
  const bindings = [
    ...agents.flatMap(([, agent]) => Object.values(agent.env)),
    ...accounts.flatMap((account) => Object.values(lookUp(config.accounts, account)?.env ?? {})),
  ];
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

function checkSecrets(wanted: string[], machine: CheckedMachine): Finding[] {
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
