/** The rules of a config that span keys. `Config` holds the shape of each key alone. */

import { posix } from "node:path";
import { checkSeparateLogins } from "./account-checks.js";
import { checkAdapterSettings } from "./adapter-checks.js";
import { checkBudgets } from "./budget-checks.js";
import {
  type Agent,
  type Config,
  defaultModeOf,
  EnvironmentKind,
  environmentOf,
  isConfined,
  type Project,
  type Schedule,
} from "./config.js";
import { absolute, error, type Findings, runnable, warning } from "./config-fields.js";
import { whyNotCopyable } from "./copy-files.js";
import { checkTiming } from "./cron.js";
import { environmentKinds } from "./environment-kinds.js";
import { lookUp } from "./fields.js";
import { suggestName } from "./nearest.js";

export interface ConfigProblem {
  readonly path: string[];
  readonly message: string;
}

export interface ConfigProblems {
  readonly errors: ConfigProblem[];
  readonly warnings: ConfigProblem[];
}

const branchPlaceholders = ["issue.identifier", "issue.id", "slug", "project", "agent"];

const runVariable =
  /^WAKELOCK_(URL|TOKEN|(RUN|AGENT|ISSUE)_ID|ISSUE_IDENTIFIER|WAKE_REASON|(CONTEXT|RESULT)_FILE)$/;

/** A caller that can see the file system passes `realPath`, so that a link cannot hide nesting. */
export function checkConfig(config: Config, realPath = posix.normalize): ConfigProblems {
  const problems: ConfigProblems = { errors: [], warnings: [] };
  for (const { isError, ...problem } of findings(config, realPath)) {
    (isError ? problems.errors : problems.warnings).push(problem);
  }
  return problems;
}

function* findings(config: Config, realPath: (path: string) => string): Findings {
  yield* absolute(["directory"], config.directory);
  yield* checkForcedEnvironment(config);
  for (const section of ["environments", "accounts", "agents", "projects"] as const) {
    yield* distinctNames([section], config[section]);
  }
  for (const [name, environment] of Object.entries(config.environments)) {
    yield* checkEnvironment(["environments", name], environment);
  }
  for (const [name, account] of Object.entries(config.accounts)) {
    yield* checkEnv(["accounts", name, "env"], account.env);
  }
  for (const [name, agent] of Object.entries(config.agents)) {
    yield* checkAgentReferences(["agents", name], agent, config);
    yield* checkAgent(["agents", name], agent);
  }
  for (const [name, project] of Object.entries(config.projects)) {
    yield* checkProject(name, project, config);
    yield* checkPolicy(["projects", name, "executionWorkspacePolicy"], project, config);
    yield* checkDelivery(["projects", name], project, config);
    yield* checkTrust(["projects", name, "trust"], project, config);
    yield* checkNesting(name, project, config, realPath);
  }
  for (const [name, schedule] of Object.entries(config.schedules ?? {})) {
    yield* checkSchedule(["schedules", name], schedule, config);
  }
  yield* checkBudgets(config);
}

function* checkSchedule(path: string[], schedule: Schedule, config: Config): Findings {
  yield* checkTiming(path, schedule);
  const at = [...path, "issue"];
  const { project, assignee } = schedule.issue;
  if (project !== undefined)
    yield* resolves([...at, "project"], "project", project, Object.keys(config.projects));
  if (assignee === undefined) yield* warning(at, "has no assignee, so no agent will work on it.");
  else yield* resolves([...at, "assignee"], "agent", assignee, Object.keys(config.agents));
}

function* checkForcedEnvironment({ settings, environments }: Config): Findings {
  const name = settings.forceKubernetes;
  if (name === undefined) return;
  const path = ["settings", "forceKubernetes"];
  yield* resolves(path, "environment", name, Object.keys(environments));
  const kind = lookUp(environments, name)?.kind;
  if (kind !== undefined && !environmentKinds[kind].isCluster) {
    yield* error(path, `"${name}" is of kind ${kind}. Name an environment of kind kubernetes.`);
  }
}

function* checkEnvironment(path: string[], environment: Config["environments"][string]): Findings {
  const { kind } = environment;
  for (const [key, value] of Object.entries(environment)) {
    const owner = EnvironmentKind.options.find((each) => key in environmentKinds[each].keys);
    if (value === undefined || owner === undefined || key in environmentKinds[kind].keys) continue;
    yield* error([...path, key], `applies only to kind ${owner}, and this is ${kind}. Remove it.`);
  }
  yield* environmentKinds[kind].check?.(path, environment) ?? [];
}

function* checkAgentReferences(path: string[], agent: Agent, config: Config): Findings {
  const defaultIsUnused = config.settings.forceKubernetes && agent.environment === "local";
  if (!defaultIsUnused) {
    const known = Object.keys(config.environments);
    yield* resolves([...path, "environment"], "environment", agent.environment, known);
  }
  const accounts = [agent.account ?? []].flat();
  for (const [index, name] of accounts.entries()) {
    const at = [...path, "account", ...(Array.isArray(agent.account) ? [String(index)] : [])];
    yield* resolves(at, "account", name, Object.keys(config.accounts));
    if (accounts.indexOf(name) < index) yield* error(at, `"${name}" is listed twice. Remove one.`);
  }
  yield* checkSeparateLogins([...path, "account"], [...new Set(accounts)], config);
  for (const [index, name] of agent.canDelegateTo.entries()) {
    const known = Object.keys(config.agents);
    yield* resolves([...path, "canDelegateTo", String(index)], "agent", name, known);
  }
}

function* checkEnv(path: string[], env: Agent["env"] = {}): Findings {
  for (const name of Object.keys(env).filter((name) => runVariable.test(name))) {
    yield* error([...path, name], "is set by Wakelock for each run. Remove it.");
  }
}

function* checkAgent(path: string[], agent: Agent): Findings {
  yield* runnable([...path, "command"], agent.command);
  if (typeof agent.instructions === "string") {
    const message = "names a file, which the API cannot read. Use `wakelock apply`, or { text }.";
    yield* error([...path, "instructions"], message);
  }
  yield* checkEnv([...path, "env"], agent.env);
  yield* checkAdapterSettings(path, agent);
}

function* checkProject(name: string, project: Project, config: Config): Findings {
  const path = ["projects", name];
  const { workspace, github } = project;
  if (name.toUpperCase() === "WL") {
    yield* error(path, "WL-1, WL-2, ... are the issues without a project. Choose another name.");
  }
  if (workspace && workspace.cwd === undefined && workspace.repoUrl === undefined) {
    yield* error([...path, "workspace"], "needs a cwd or a repoUrl. Add one, or remove it.");
  }
  yield* absolute([...path, "workspace", "cwd"], workspace?.cwd);
  yield* distinctNames([...path, "services"], project.services);
  if (github === undefined) return;
  const agents = Object.keys(config.agents);
  yield* resolves([...path, "github", "assignee"], "agent", github.assignee, agents);
  const split = "has a comma, at which GitHub would split it in two.";
  if (github.label.includes(",")) yield* error([...path, "github", "label"], split);
  const [first] =
    Object.entries(config.projects).find(([, other]) => feedOf(other) === feedOf(project)) ?? [];
  if (first !== name) {
    const message = `project "${first}" takes the same issues. Give one of them another label.`;
    yield* error([...path, "github"], message);
  }
}

function feedOf({ github }: Project): string | undefined {
  return github && `${github.apiUrl} ${github.repo} ${github.label}`.toLowerCase();
}

function* checkPolicy(path: string[], project: Project, config: Config): Findings {
  const policy = project.executionWorkspacePolicy;
  if (policy === undefined) return;
  if (policy.defaultMode === "isolated_workspace") {
    const at = [...path, "defaultMode"];
    if (!config.settings.enableIsolatedWorkspaces) {
      const fix = "Turn that on, or use shared_workspace.";
      yield* error(
        at,
        `asks for isolation, but settings.enableIsolatedWorkspaces is false. ${fix}`,
      );
    }
    if (project.workspace === undefined) {
      yield* error(at, "a worktree needs a repository. Give the project workspace: { cwd: . }.");
    }
  }

  if (policy.sharedWorkspaceConcurrency === "serialize" && unconfinedAgents(config).length > 0) {
    const message = "serialize has no effect on local and ssh. Use exclusive to make runs wait.";
    yield* warning([...path, "sharedWorkspaceConcurrency"], message);
  }
  const strategy = policy.workspaceStrategy;
  if (strategy === undefined) return;
  const at = [...path, "workspaceStrategy"];
  if (policy.defaultMode === undefined) {
    yield* error(
      at,
      "has no effect without a mode. Add defaultMode: isolated_workspace beside it.",
    );
  }
  yield* absolute([...at, "worktreeParentDir"], strategy.worktreeParentDir);
  yield* checkBranchTemplate([...at, "branchTemplate"], strategy.branchTemplate);
  yield* checkCopyFiles([...at, "copyFiles"], strategy.copyFiles ?? [], project);
}

function* checkCopyFiles(path: string[], patterns: readonly string[], project: Project): Findings {
  for (const [index, pattern] of patterns.entries()) {
    const why = whyNotCopyable(pattern);
    if (why) yield* error([...path, String(index)], `"${pattern}" ${why}`);
  }
  if (patterns.length === 0) return;
  if (project.workspace?.cwd === undefined) {
    const fix = "Set workspace.cwd, or make the files in provisionCommand.";
    yield* warning(path, `copies from the runner's own clone, which has no ignored files. ${fix}`);
  }
  if (project.trust === "untrusted") {
    yield* warning(path, "gives these files to an untrusted project's runs. List no secret.");
  }
}

function* checkBranchTemplate(path: string[], template: string): Findings {
  const placeholder = /\{\{\s*([^{}]*?)\s*\}\}/g;
  const used = [...template.matchAll(placeholder)].map(([, name = ""]) => name);
  for (const name of used) yield* resolves(path, "placeholder", name, branchPlaceholders);
  if (/[{}]/.test(template.replace(placeholder, ""))) {
    yield* error(path, "has a stray brace. Write a placeholder as {{issue.identifier}}.");
  } else if (!used.some((name) => name.startsWith("issue."))) {
    yield* warning(path, "can give two issues one branch. Add {{issue.identifier}}.");
  }
}

function* checkDelivery(path: string[], project: Project, config: Config): Findings {
  const { verify, review, merge, workspace } = project;
  if (review?.agent !== undefined) {
    yield* resolves(
      [...path, "review", "agent"],
      "agent",
      review.agent,
      Object.keys(config.agents),
    );
  }
  if ((review || merge) && defaultModeOf(config, project) !== "isolated_workspace") {
    const fix = "Give the project a workspace and defaultMode: isolated_workspace.";
    yield* warning(
      [...path, review ? "review" : "merge"],
      `applies only to issues with a worktree. ${fix}`,
    );
  }
  if (!merge) return;
  if (merge.when !== "requested" && !verify) {
    const fix = "Add verify: { command: ... }, or use when: requested.";
    yield* error([...path, "merge", "when"], `would merge code that nothing has tested. ${fix}`);
  }
  if (merge.when !== "requested" && project.trust === "untrusted") {
    const message = "an untrusted project merges only when a person asks. Use when: requested.";
    yield* error([...path, "merge", "when"], message);
  }
  const problem = workspace && whyCannotMerge(project);
  if (problem) yield* error([...path, "merge"], problem);
}

/** Why no issue of the project can be merged into its base branch, if none can. */
export function whyCannotMerge({ workspace, trust, merge }: Project): string | undefined {
  if (trust === "untrusted" && workspace?.cwd !== undefined) {
    return "An untrusted project merges only from the runner's own clone. Give it a repoUrl and no cwd, and set merge.push.";
  }
  if (workspace?.cwd === undefined && !merge?.push) {
    return "The project has no cwd, so a merge would stay in the runner's own clone. Set merge: { push: true }.";
  }
  return undefined;
}

function* checkTrust(path: string[], project: Project, config: Config): Findings {
  if (project.trust === "trusted") return;
  if (defaultModeOf(config, project) !== "isolated_workspace") {
    const fix = "Give it a workspace and defaultMode: isolated_workspace.";
    yield* warning(path, `an untrusted project's runs are refused outside a worktree. ${fix}`);
  }
  const names = unconfinedAgents(config).join(", ");
  if (names !== "") {
    const need = "need a sandbox, plugin or kubernetes environment";
    yield* warning(path, `an untrusted project's runs ${need}, so those of ${names} are refused.`);
  }
}

/** Locks go by path, so a lock on the inner folder would not keep out a run in the outer one. */
function* checkNesting(
  name: string,
  { workspace, executionWorkspacePolicy: policy }: Project,
  config: Config,
  realPath: (path: string) => string,
): Findings {
  const asFolder = (path: string): string => posix.join(realPath(path), "/");
  const cwd = workspace?.cwd && asFolder(workspace.cwd);
  const parentDir = policy?.workspaceStrategy?.worktreeParentDir;
  const path = ["projects", name];
  const strategyPath = [...path, "executionWorkspacePolicy", "workspaceStrategy"];
  const parentPath = [...strategyPath, "worktreeParentDir"];
  for (const [other, project] of Object.entries(config.projects)) {
    if (project.workspace?.cwd === undefined) continue;
    const outer = asFolder(project.workspace.cwd);
    const nested = `is nested in the workspace of project "${other}" (${project.workspace.cwd})`;
    const why = `${nested}, so two runs could write to the same files.`;
    if (cwd && cwd !== outer && cwd.startsWith(outer)) {
      yield* error(
        [...path, "workspace", "cwd"],
        `${why} Name the same folder, or one outside it.`,
      );
    }
    if (parentDir !== undefined && asFolder(parentDir).startsWith(outer)) {
      yield* (cwd === outer ? warning : error)(parentPath, `${why} Name a folder outside it.`);
    }
  }
}

/** The names of the agents whose runs are not confined. */
function unconfinedAgents(config: Config): string[] {
  return Object.entries(config.agents).flatMap(([name, agent]) => {
    const kind = lookUp(config.environments, environmentOf(config, agent))?.kind;
    return kind === undefined || isConfined(kind) ? [] : name;
  });
}

function* resolves(path: string[], noun: string, name: string, known: string[]): Findings {
  if (known.includes(name)) return;
  const advice = known.length > 0 ? suggestName(name, known) : `Add it under ${noun}s.`;
  yield* error(path, `there is no ${noun} "${name}". ${advice}`);
}

/** Identifiers and mentions ignore letter case, and so do some file systems. */
function* distinctNames(path: string[], section: object): Findings {
  const seen = new Map<string, string>();
  for (const name of Object.keys(section)) {
    const twin = seen.get(name.toLowerCase());
    if (twin === undefined) seen.set(name.toLowerCase(), name);
    else yield* error([...path, name], `differs from "${twin}" only in letter case. Rename one.`);
  }
}
