/** Applies an edit's settings to a config, and checks the result. */
import { type Config, defaultModeOf, Project, strategyOf } from "../../model/config.js";
import { type ConfigProblem, checkConfig } from "../../model/config-checks.js";
import { describeIssue } from "../../model/config-issues.js";
import { lookUp, Name } from "../../model/fields.js";
import { suggestName } from "../../model/nearest.js";
import {
  type PolicyProblem,
  type PolicyRequest,
  serviceFields,
  settingKeys,
  stages,
} from "../../model/policy.js";
import { hiddenCredentials, redactUrlsIn, restoreUrlsIn } from "../../model/redact-url.js";
import { isSame, isTree, valueAt, withValueAt } from "../../model/tree.js";
import { exampleBranch, isBranchName } from "../branch-name.js";
import { changedSettings, settingsOf } from "./settings.js";

type Patch = PolicyRequest["settings"];

const fixedKeys: readonly string[] = Object.values(settingKeys);

/** Returns the edited config, or why the settings do not fit its schema. */
export function patchPolicy(
  config: Config,
  name: string,
  patch: Patch,
): { config: Config } | { errors: PolicyProblem[] } {
  const current = settingsOf(config, name);
  const errors: PolicyProblem[] = [];
  let project: unknown = lookUp(config.projects, name);
  // Removals go first, so that one edit can replace a section.
  const entries = Object.entries(patch).sort(
    ([, a], [, b]) => Number(a !== null) - Number(b !== null),
  );
  for (const [setting, given] of entries) {
    const old = lookUp(current, setting);
    const value = typeof given === "string" ? restoreUrlsIn(given, String(old)) : given;
    const message = whyNotSettable(project, setting, value);
    const isDefault = valueAt(project, setting.split(".")) === undefined && isSame(value, old);
    if (message) errors.push({ setting, message });
    else if (!(isDefault && setting.startsWith("executionWorkspacePolicy.")))
      project = withValueAt(project, setting.split("."), value ?? undefined);
  }
  const parsed = Project.safeParse(project, { error: describeIssue });
  for (const { path, message } of parsed.error?.issues ?? []) {
    const setting = path.filter((key) => typeof key === "string").join(".");
    if (!errors.some((known) => known.setting === setting))
      errors.push({ setting, message: redactUrlsIn(message, hiddenCredentials) });
  }
  if (!parsed.success || errors.length > 0) return { errors };
  const edited =
    patch[settingKeys.defaultMode] === null ? parsed.data : keepMode(config, name, parsed.data);
  return { config: { ...config, projects: { ...config.projects, [name]: edited } } };
}

function isSetting(key: string): boolean {
  const [section, , field, ...rest] = key.split(".");
  const isOfService = section === "services" && serviceFields.some((each) => each === field);
  return fixedKeys.includes(key) || (isOfService && rest.length === 0);
}

function whyNotSettable(project: unknown, key: string, value: unknown): string | undefined {
  const [section, service, ...rest] = key.split(".");
  const isService = section === "services" && service !== undefined;
  const badName = isService ? Name.safeParse(service).error?.issues[0] : undefined;
  if (badName) return `the name ${badName.message}.`;
  if (stages.some((stage) => stage === key) || (isService && rest.length === 0)) {
    return value === null
      ? whyNotRemovable(project, key)
      : "is a section. Set a key in it, or remove it with null.";
  }
  if (!isSetting(key)) return `cannot be edited here. ${suggestName(key, fixedKeys)}`;
  const text = [value].flat().join("");
  if (text.includes(`://${hiddenCredentials}`)) {
    return "has a URL whose hidden credentials belong to another host or setting. Type them again.";
  }
  const isUnprintable = /(?![\n\t])[\p{Cc}\p{Cs}\ufffd]/u.test(text);
  return isUnprintable ? "has a control or damaged character. Type it again." : undefined;
}

/** A key that the editor does not show, such as `merge.env`, must not go with its section. */
function whyNotRemovable(project: unknown, key: string): string | undefined {
  const section = valueAt(project, key.split("."));
  const hidden = Object.keys(isTree(section) ? section : {}).find(
    (each) => !isSetting(`${key}.${each}`),
  );
  return (
    hidden &&
    `has ${hidden}, which is not shown here and would be lost. Remove it in the config file.`
  );
}

/** A policy with no `defaultMode` means `shared_workspace`, so a first setting could change the mode. */
function keepMode(config: Config, name: string, edited: Project): Project {
  const policy = edited.executionWorkspacePolicy;
  const defaultMode = defaultModeOf(config, lookUp(config.projects, name));
  if (!policy || policy.defaultMode) return edited;
  if (!policy.workspaceStrategy && defaultModeOf(config, edited) === defaultMode) return edited;
  return { ...edited, executionWorkspacePolicy: { defaultMode, ...policy } };
}

/** The errors of the edited config, and the warnings that are about the project. */
export function checkPolicy(
  before: Config,
  after: Config,
  name: string,
): { errors: PolicyProblem[]; warnings: PolicyProblem[] } {
  const isOwn = ({ path }: ConfigProblem): boolean => path[0] === "projects" && path[1] === name;
  const locate = (problem: ConfigProblem): PolicyProblem => ({
    setting: (isOwn(problem) ? problem.path.slice(2) : problem.path)
      .join(".")
      .replace(/\.\d+$/, ""),
    message: problem.message,
  });
  const { errors, warnings } = checkConfig(after);
  const changed = changedSettings(before, after, name);
  const found = errors.map(locate);
  const isNew = ({ setting }: PolicyProblem): boolean =>
    changed.includes(setting) && !found.some((known) => known.setting === setting);
  return {
    errors: [...found, ...checkRefs(after, name).filter(isNew)],
    warnings: warnings.filter(isOwn).map(locate),
  };
}

/** Git would refuse these in every run. A config file may have them, as it always could. */
function checkRefs(config: Config, name: string): PolicyProblem[] {
  const { baseRef = "", branchTemplate } = strategyOf(lookUp(config.projects, name));
  const branch = exampleBranch(branchTemplate, name);
  const problems: PolicyProblem[] = [];
  if (/^-|\s/.test(baseRef)) {
    const message = "must be a branch, tag or commit, with no space or leading dash.";
    problems.push({ setting: settingKeys.baseRef, message });
  }
  if (!isBranchName(branch)) {
    const message = `gives "${branch}", which git refuses as a branch name. Use letters, digits, - and /.`;
    problems.push({ setting: settingKeys.branchTemplate, message });
  }
  return problems;
}
