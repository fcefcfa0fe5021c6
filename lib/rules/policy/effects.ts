/** What a setting does in one project, in plain words, by the rules that admission applies. */
import {
  Concurrency,
  type Config,
  defaultConcurrencyOf,
  defaultModeOf,
  environmentOf,
  isConfined,
  type Project,
  strategyOf,
  WorkspaceMode,
} from "../../model/config.js";
import { whyCannotMerge } from "../../model/config-checks.js";
import { lookUp } from "../../model/fields.js";
import { type PolicyView, type SettingValue, settingKeys } from "../../model/policy.js";
import { exampleBranch } from "../branch-name.js";
import { type Sharing, sharingOf } from "../folder-sharing.js";
import { trustAllows } from "../placement.js";
import { whyNoIsolation } from "../workspace-binding.js";

interface Subject {
  readonly config: Config;
  readonly name: string;
  readonly project: Project;
}

const mergeTimes = ["requested", "approved", "verified"] as const;

export function choicesOf(subject: Subject): PolicyView["choices"] {
  const each = <T extends SettingValue | null>(
    values: readonly T[],
    effect: (subject: Subject, value: T) => string,
  ): PolicyView["choices"][string] =>
    values.map((value) => ({ value, effect: effect(subject, value) }));
  return {
    [settingKeys.defaultMode]: each(WorkspaceMode.options, modeEffect),
    [settingKeys.sharing]: each(Concurrency.options, sharingEffect),
    [settingKeys.reviewer]: each([null, ...Object.keys(subject.config.agents)], reviewerEffect),
    [settingKeys.mergeWhen]: each(mergeTimes, mergeWhenEffect),
    [settingKeys.mergePush]: each([false, true], pushEffect),
  };
}

/** What the project's settings do as they stand, for those whose value does not say it. */
export function effectsOf(subject: Subject): Record<string, string | undefined> {
  const { config, name, project } = subject;
  const { verify, review, merge } = project;
  const { baseRef, branchTemplate, worktreeParentDir, finishCommand, teardownCommand } =
    strategyOf(project);
  const branch = exampleBranch(branchTemplate, name, Object.keys(config.agents)[0]);
  const kept = "Existing worktrees stay as they are.";
  const moved =
    "Open issues that set no mode of their own move there at their next run, without the work that they have done so far.";
  const commands = [
    ...(finishCommand ? [settingKeys.finishCommand] : []),
    ...(teardownCommand ? [settingKeys.teardownCommand] : []),
    ...Object.keys(project.services).map((service) => `services.${service}.command`),
  ];
  const confinement = byEnvironment(config, (confined) =>
    confined ? "it is confined as the agent is." : "it can do whatever the runner's user can.",
  );
  return {
    ...Object.fromEntries(commands.map((key) => [key, confinement])),
    [settingKeys.defaultMode]: `${modeEffect(subject, defaultModeOf(config, project))} ${moved}`,
    [settingKeys.sharing]: sharingEffect(subject, defaultConcurrencyOf(project)),
    [settingKeys.baseRef]: `New branches start from ${baseRef ?? "the remote's default branch, or else HEAD"}.`,
    [settingKeys.branchTemplate]: `New branches are named like ${branch}. ${kept}`,
    [settingKeys.worktreeParentDir]: `New worktrees go in ${worktreeParentDir ?? "the runner's data directory"}. ${kept}`,
    [settingKeys.provisionCommand]:
      strategyOf(project).provisionCommand &&
      `It runs in each new worktree, and once more in each existing one. ${confinement}`,
    [settingKeys.verifyCommand]: verify
      ? `It must pass after each successful run, and before a merge. ${confinement}`
      : "Nothing tests a change.",
    [settingKeys.reviewer]: review && reviewerEffect(subject, review.agent ?? null),
    [settingKeys.mergeWhen]: mergeWhenEffect(subject, merge?.when ?? "requested"),
    [settingKeys.mergePush]: merge && pushEffect(subject, merge.push),
  };
}

/** Any agent may work in any project. Environments with the same outcome share a sentence. */
function byEnvironment(config: Config, outcome: (confined: boolean) => string | undefined): string {
  const used = new Set(Object.values(config.agents).map((agent) => environmentOf(config, agent)));
  const groups = new Map<string, string[]>();
  for (const [name, { kind }] of Object.entries(config.environments)) {
    const text = used.size === 0 || used.has(name) ? outcome(isConfined(kind)) : undefined;
    if (text) groups.set(text, [...(groups.get(text) ?? []), name]);
  }
  const list = new Intl.ListFormat("en-GB");
  return [...groups].map(([text, names]) => `On ${list.format(names)}, ${text}`).join(" ");
}

const untrusted = "runs are refused, since the project is untrusted.";

function modeEffect({ config, name, project }: Subject, mode: WorkspaceMode): string {
  const isolated = mode === "isolated_workspace";
  const obstacle = isolated && whyNoIsolation(config, name);
  if (obstacle) return `Not possible: ${obstacle}.`;
  const folder =
    project.workspace?.cwd ?? (project.workspace ? "the runner's clone" : "one managed folder");
  const where = isolated
    ? "Each issue gets its own git worktree and branch, so issues run at once."
    : `All issues work in ${folder}, with no branch to review or merge.`;
  const refusals = byEnvironment(config, (confined) =>
    trustAllows(project, isolated, confined) ? undefined : untrusted,
  );
  return `${where} ${refusals}`.trim();
}

export function sharingEffect({ config, project }: Subject, policy: Concurrency): string {
  const outcomes: Record<Sharing, string> = {
    shares:
      "runs work in the shared folder at the same time, and can overwrite each other's files.",
    waits: "runs take turns in the shared folder.",
    waits_unless_stale: `a run waits for the shared folder, and fails if its holder has been silent for ${config.settings.staleAfter}.`,
    fails: "a run fails if the shared folder is in use.",
  };
  return byEnvironment(config, (confined) =>
    trustAllows(project, false, confined) ? outcomes[sharingOf(policy, confined)] : untrusted,
  );
}

function reviewerEffect({ config, project }: Subject, name: string | null): string {
  const agent = lookUp(config.agents, name);
  if (!agent) return "A person reviews each change.";
  const environment = environmentOf(config, agent);
  const kind = lookUp(config.environments, environment)?.kind ?? "local";
  return trustAllows(project, true, isConfined(kind))
    ? `${name} reviews each change, on ${environment}. A person reviews those that ${name} made.`
    : `${name} is on ${environment}, where ${untrusted}`;
}

function mergeWhenEffect({ project }: Subject, when: (typeof mergeTimes)[number]): string {
  if (when === "requested") return "A change is merged only when a person asks.";
  if (project.trust === "untrusted")
    return "Not possible: an untrusted project merges only when a person asks.";
  const effect =
    when === "approved"
      ? "A change is merged once it passes verify and is approved."
      : "A change is merged once it passes verify, and nobody has to approve it.";
  return project.verify ? effect : `${effect} This needs a verify command.`;
}

function pushEffect({ project }: Subject, push: boolean): string {
  const obstacle = whyCannotMerge({ ...project, merge: { when: "requested", push } });
  if (obstacle) return `Not possible. ${obstacle}`;
  return push
    ? "A merge is pushed to the remote's branch. No checkout is touched."
    : `A merge moves the local branch in ${project.workspace?.cwd}, and pushes nothing.`;
}
