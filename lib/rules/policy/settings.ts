/** A project's policy as a flat map of settings, and the edits that a new config would undo. */
import {
  type Config,
  defaultConcurrencyOf,
  defaultModeOf,
  strategyOf,
} from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import {
  type PolicySettings,
  SettingValue,
  serviceFields,
  settingKeys,
} from "../../model/policy.js";
import { hiddenCredentials, redactUrlsIn } from "../../model/redact-url.js";
import type { PolicyEdit } from "../../model/stored/installation.js";
import { differences, valueAt } from "../../model/tree.js";

/** The values that runs obey, with defaults filled in. They may hold credentials. */
export function settingsOf(config: Config, name: string): PolicySettings {
  const project = lookUp(config.projects, name);
  if (!project) return {};
  const executionWorkspacePolicy = {
    defaultMode: defaultModeOf(config, project),
    sharedWorkspaceConcurrency: defaultConcurrencyOf(project),
    workspaceStrategy: strategyOf(project),
  };
  const effective = { ...project, executionWorkspacePolicy };
  const serviceKeys = Object.keys(project.services).flatMap((service) =>
    serviceFields.map((field) => `services.${service}.${field}`),
  );
  const entries = [...Object.values(settingKeys), ...serviceKeys].flatMap((key) => {
    const value = valueAt(effective, key.split("."));
    return value === undefined ? [] : [[key, SettingValue.parse(value)]];
  });
  return Object.fromEntries(entries);
}

/** `settingsOf`, as a reply may show them. */
export function shownSettingsOf(config: Config, name: string): PolicySettings {
  const entries = Object.entries(settingsOf(config, name)).map(([key, value]) => [
    key,
    typeof value === "string" ? redactUrlsIn(value, hiddenCredentials) : value,
  ]);
  return Object.fromEntries(entries);
}

export function changedSettings(before: Config, after: Config, name: string): string[] {
  const changes = differences(settingsOf(before, name), settingsOf(after, name));
  return changes.map(({ path }) => path.join("."));
}

/** Splits the edits into the parts that the config `after` keeps and those that it overwrites. */
export function splitEdits(
  edits: readonly PolicyEdit[],
  before: Config,
  after: Config,
): { kept: PolicyEdit[]; overwritten: PolicyEdit[] } {
  const parts = edits.map((edit) => ({
    edit,
    changed: changedSettings(before, after, edit.project),
  }));
  const select = (isChanged: boolean): PolicyEdit[] =>
    parts.flatMap(({ edit, changed }) => {
      const settings = edit.settings.filter((key) => changed.includes(key) === isChanged);
      return settings.length > 0 ? { ...edit, settings } : [];
    });
  return { kept: select(false), overwritten: select(true) };
}
