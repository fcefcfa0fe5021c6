/** An unsaved edit of a policy: the text of each touched field, and the request that it makes. */
import * as z from "zod";
import type { PolicyRequest, PolicySettings, SettingValue } from "../../../model/policy.js";
import { hiddenCredentials, redactUrlsIn } from "../../../model/redact-url.js";
import { defaultOf, type Section, type Setting, sectionsFor, textOf } from "./settings.js";

export const PolicyDraft = z.object({
  /** By setting. `base` is the saved text that the edit began from. */
  edits: z.record(z.string(), z.object({ text: z.string(), base: z.string() })).default({}),
  /** The optional sections that were turned on or off, by key. */
  switches: z.record(z.string(), z.boolean()).default({}),
  newService: z.string().default(""),
});
export type PolicyDraft = z.infer<typeof PolicyDraft>;

export const emptyDraft = PolicyDraft.parse({});

/** A draft, and the saved settings that it is read against. */
export interface Editing {
  readonly draft: PolicyDraft;
  readonly saved: PolicySettings;
}

export function keysIn({ draft, saved }: Editing): string[] {
  return [saved, draft.switches, draft.edits].flatMap(Object.keys);
}

export function savedText(saved: PolicySettings, setting: Setting): string {
  return textOf(saved[setting.key] ?? defaultOf(setting));
}

export function fieldText({ draft, saved }: Editing, setting: Setting): string {
  return draft.edits[setting.key]?.text ?? savedText(saved, setting);
}

export function isEdited(editing: Editing, setting: Setting): boolean {
  return fieldText(editing, setting) !== savedText(editing.saved, setting);
}

export function isSavedOn(saved: PolicySettings, { optional, settings }: Section): boolean {
  return !optional || settings.some(({ key }) => key in saved);
}

/** A section that somebody has removed stays on while it holds typed text. */
export function isOn(editing: Editing, section: Section): boolean {
  const switched = section.optional && editing.draft.switches[section.optional.key];
  const hasEdits = section.settings.some((setting) => isEdited(editing, setting));
  return switched ?? (isSavedOn(editing.saved, section) || hasEdits);
}

export function withText({ draft, saved }: Editing, setting: Setting, text: string): PolicyDraft {
  const { [setting.key]: old, ...edits } = draft.edits;
  const current = savedText(saved, setting);
  if (text === current) return { ...draft, edits };
  const base = old && old.text !== current ? old.base : current;
  return { ...draft, edits: { ...edits, [setting.key]: { text, base } } };
}

/** Records the switch only if it differs from what the section would be without it. */
export function withSwitch({ draft, saved }: Editing, section: Section, on: boolean): PolicyDraft {
  const key = section.optional?.key ?? "";
  const { [key]: _old, ...switches } = draft.switches;
  const without = { ...draft, switches };
  const isSo = isOn({ draft: without, saved }, section) === on;
  return isSo ? without : { ...draft, switches: { ...switches, [key]: on } };
}

/** Makes the edit of a setting one of its current value, which settles a conflict. */
export function rebased(editing: Editing, setting: Setting): PolicyDraft {
  const { saved } = editing;
  const draft = withText(editing, setting, savedText(saved, setting));
  return withText({ draft, saved }, setting, fieldText(editing, setting));
}

/** Whether somebody has saved another value since this setting's edit began. */
export function hasConflict({ draft, saved }: Editing, setting: Setting): boolean {
  const edit = draft.edits[setting.key];
  if (!edit) return false;
  const onceSaved = redactUrlsIn(textOf(parseText(setting, edit.text)), hiddenCredentials);
  return ![edit.base, edit.text, onceSaved].includes(savedText(saved, setting));
}

export function conflictsOf(editing: Editing): Setting[] {
  return sectionsFor(keysIn(editing))
    .filter((section) => isOn(editing, section))
    .flatMap(({ settings }) => settings.filter((setting) => hasConflict(editing, setting)));
}

/** Holds only what was touched, so a save cannot undo another person's edit of another setting. */
export function patchOf(editing: Editing): PolicyRequest["settings"] {
  const entries = sectionsFor(keysIn(editing)).flatMap(
    (section): [string, SettingValue | null][] => {
      const wasOn = isSavedOn(editing.saved, section);
      if (!isOn(editing, section))
        return wasOn && section.optional ? [[section.optional.key, null]] : [];
      return section.settings
        .filter((setting) => !wasOn || isEdited(editing, setting))
        .map((setting) => [setting.key, parseText(setting, fieldText(editing, setting))]);
    },
  );
  return Object.fromEntries(entries);
}

/** Text that is not of the setting's type is sent as it is, for the API to say what is wrong. */
function parseText({ kind, names = {}, isRequired }: Setting, text: string): SettingValue | null {
  const trimmed = text.trim();
  if (trimmed === "") return isRequired ? "" : null;
  if (kind === "command") return text;
  if (kind === "list") return trimmed.split("\n").flatMap((line) => line.trim() || []);
  if (kind === "number" && /^-?\d{1,9}(\.\d+)?$/.test(trimmed)) return Number(trimmed);
  return Object.hasOwn(names, "true") ? trimmed === "true" : trimmed;
}

/** What is left once `sent` has been saved: whatever was changed while it was on its way. */
export function withoutSent(draft: PolicyDraft, sent: PolicyDraft): PolicyDraft {
  const edits = Object.entries(draft.edits)
    .filter(([key, { text }]) => text !== sent.edits[key]?.text)
    .map(([key, { text, base }]) => [key, { text, base: sent.edits[key]?.text ?? base }]);
  const switches = Object.entries(draft.switches).filter(([key, on]) => on !== sent.switches[key]);
  return { ...draft, edits: Object.fromEntries(edits), switches: Object.fromEntries(switches) };
}
