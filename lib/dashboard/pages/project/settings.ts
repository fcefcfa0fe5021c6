/** The page's words for a policy's settings, and the sections that it shows them in. */
import { Project } from "../../../model/config.js";
import { lookUp } from "../../../model/fields.js";
import { settingKeys as keys, type SettingValue, serviceFields } from "../../../model/policy.js";
import { valueAt } from "../../../model/tree.js";

export interface Setting {
  readonly key: string;
  readonly label: string;
  /** A `list` has an entry on each line. By default, one line of text. */
  readonly kind?: "command" | "list" | "number" | "choice";
  readonly hint?: string;
  /** What an empty value means, if it has no default. */
  readonly unset?: string;
  readonly isRequired?: boolean;
  /** The names of a choice's values, by their text. */
  readonly names?: Readonly<Record<string, string>>;
}

export interface Section {
  readonly title: string;
  readonly settings: readonly Setting[];
  readonly about?: string;
  /** For a section that a project may be without: its key, and what happens then. */
  readonly optional?: { readonly key: string; readonly label: string; readonly whenOff: string };
}

const durationHint = "Such as 90s, 15m or 1h.";

export const workspaceSections: readonly Section[] = [
  {
    title: "Workspace",
    about: "These are defaults. An issue can set its own.",
    settings: [
      {
        key: keys.defaultMode,
        label: "Issues work in",
        kind: "choice",
        names: { isolated_workspace: "A worktree each", shared_workspace: "The shared folder" },
      },
      {
        key: keys.sharing,
        label: "Sharing policy",
        kind: "choice",
        names: { auto: "Auto", serialize: "Serialize", allow: "Allow", exclusive: "Exclusive" },
      },
    ],
  },
  {
    title: "Worktrees",
    about: "For issues that have a worktree. One that exists keeps its branch and its folder.",
    settings: [
      {
        key: keys.baseRef,
        label: "Base ref",
        hint: "The branch, tag or commit where a new branch starts.",
        unset: "The remote's default branch, or HEAD",
      },
      {
        key: keys.branchTemplate,
        label: "Branch template",
        hint: "It can use {{issue.identifier}}, {{issue.id}}, {{slug}}, {{project}} and {{agent}}.",
      },
      {
        key: keys.worktreeParentDir,
        label: "Worktree folder",
        hint: "On the runner's machine. Each issue gets a folder in it.",
        unset: "The runner's data directory",
      },
      {
        key: keys.copyFiles,
        label: "Files to copy",
        kind: "list",
        hint: "Ignored files of the checkout, such as .env. One path or glob on each line.",
      },
    ],
  },
  {
    title: "Commands",
    about: "Each runs in /bin/sh in an issue's worktree, and is confined if the agent is.",
    settings: [
      {
        key: keys.provisionCommand,
        label: "Provision command",
        kind: "command",
        hint: "Prepares a worktree before the agent starts. If it fails, so does the run.",
      },
      {
        key: keys.finishCommand,
        label: "Finish command",
        kind: "command",
        hint: "Runs after the assignee's run has succeeded. If it fails, so does the run.",
      },
      {
        key: keys.teardownCommand,
        label: "Teardown command",
        kind: "command",
        hint: "Runs before a worktree is removed. If it fails, the worktree stays.",
      },
      { key: keys.commandTimeout, label: "Timeout of each command", hint: durationHint },
    ],
  },
];

export const stageSections: readonly Section[] = [
  {
    title: "Verify",
    optional: { key: "verify", label: "Verify changes", whenOff: "Nothing tests a change." },
    settings: [
      {
        key: keys.verifyCommand,
        label: "Verify command",
        kind: "command",
        isRequired: true,
        hint: "Must pass after each successful run and before a merge. A failure goes back to the agent.",
      },
      {
        key: keys.verifyAttempts,
        label: "Verify attempts",
        kind: "number",
        hint: "This many failures in a row block the issue.",
      },
      { key: keys.verifyTimeout, label: "Verify timeout", hint: durationHint },
    ],
  },
  {
    title: "Review",
    about: "An agent cannot close an issue that has unmerged commits.",
    optional: {
      key: "review",
      label: "Have changes reviewed",
      whenOff: "No agent reviews a change. A person still can.",
    },
    settings: [
      { key: keys.reviewer, label: "Reviewer", kind: "choice", unset: "A person" },
      {
        key: keys.reviewRounds,
        label: "Review rounds",
        kind: "number",
        hint: "How often a reviewing agent can send a change back before a person is asked.",
      },
    ],
  },
  {
    title: "Merge",
    about: "An agent cannot close an issue that has unmerged commits.",
    optional: {
      key: "merge",
      label: "Set how changes are merged",
      whenOff: "A change is merged only when a person asks, and nothing is pushed.",
    },
    settings: [
      {
        key: keys.mergeWhen,
        label: "Merge when",
        kind: "choice",
        names: { requested: "A person asks", approved: "Approved", verified: "Verified" },
      },
      {
        key: keys.mergePush,
        label: "Merge into",
        kind: "choice",
        names: { false: "The local branch", true: "The remote's branch" },
      },
    ],
  },
];

export function serviceSection(name: string): Section {
  const key = `services.${name}`;
  const fields: Record<(typeof serviceFields)[number], Omit<Setting, "key">> = {
    command: {
      label: `Command of ${name}`,
      kind: "command",
      isRequired: true,
      hint: "Starts before the agent and stops with the run. It gets a free port in $PORT.",
    },
    readyPath: {
      label: `Ready path of ${name}`,
      hint: "An HTTP path that answers once it is ready, such as /health.",
      unset: "Ready once it listens",
    },
    readyTimeout: { label: `Ready timeout of ${name}`, hint: durationHint },
  };
  return {
    title: `Service ${name}`,
    optional: { key, label: `Start ${name} with each run`, whenOff: "The service is removed." },
    settings: serviceFields.map((field) => ({ key: `${key}.${field}`, ...fields[field] })),
  };
}

/** The services that any of these keys belong to. */
export function servicesIn(settingKeys: readonly string[]): string[] {
  const names = settingKeys.flatMap((key) => /^services\.([^.]+)/.exec(key)?.[1] ?? []);
  return [...new Set(names)];
}

export function sectionsFor(settingKeys: readonly string[]): Section[] {
  return [...workspaceSections, ...servicesIn(settingKeys).map(serviceSection), ...stageSections];
}

/** Also takes a section's key, and a key from a newer server. */
export function settingOf(key: string): Setting {
  const sections = sectionsFor([key]);
  const label = sections.find(({ optional }) => optional?.key === key)?.title ?? key;
  const known = sections.flatMap(({ settings }) => settings).find((each) => each.key === key);
  return known ?? { key, label };
}

const defaults = Project.parse({
  executionWorkspacePolicy: { workspaceStrategy: {} },
  services: { any: { command: "true" } },
  verify: { command: "true" },
  review: {},
  merge: {},
});

export function defaultOf({ key, isRequired }: Setting): SettingValue | undefined {
  const path = key.replace(/^services\.[^.]+/, "services.any").split(".");
  return isRequired ? undefined : (valueAt(defaults, path) as SettingValue | undefined);
}

/** A value as a field holds it. */
export function textOf(value: SettingValue | null | undefined): string {
  return [value ?? []].flat().join("\n");
}

/** A field's text in words. */
export function nameOf({ names = {}, unset = "None" }: Setting, text: string): string {
  return text === "" ? unset : (lookUp(names, text) ?? text);
}

/** The config's checks advise in YAML. These are the page's own controls for that advice. */
const advice = [
  ["defaultMode: isolated_workspace.", "choose “A worktree each”."],
  ["use shared_workspace", "choose “The shared folder”"],
  ["Add verify: { command: ... }", "Turn on “Verify changes”"],
  ["use when: requested", "choose “A person asks”"],
  ["Use when: requested", "Choose “A person asks”"],
  ["Set merge: { push: true }", "Choose “The remote's branch”"],
  ["set merge.push", "choose “The remote's branch”"],
  ["in provisionCommand", "in the provision command"],
] as const;

export function inPageWords(message: string): string {
  return advice.reduce((text, [yaml, words]) => text.replace(yaml, words), message);
}
