import type { Config } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import {
  type PolicyChange,
  type PolicyProblem,
  type PolicyReply,
  type PolicyRequest,
  settingKeys,
} from "../../model/policy.js";
import { valueAt } from "../../model/tree.js";
import { effectsOf } from "../../rules/policy/effects.js";
import { checkPolicy, patchPolicy } from "../../rules/policy/patch.js";
import { changedSettings, shownSettingsOf } from "../../rules/policy/settings.js";
import type { PreparedEdit } from "../ports/config-source.js";
import type { Plane } from "../ports/plane.js";
import { RequestError, requireName } from "../replies/request-error.js";
import { readCurrent } from "../store/installation.js";
import { applyConfig, requireValid } from "./apply-config.js";

/** Edits a project's policy: in the config's file if there is one, and else as a revision. */
export async function editPolicy(
  plane: Plane,
  project: string,
  request: PolicyRequest,
  author: string,
): Promise<PolicyReply> {
  const { configSource: source } = plane;
  const current = await readCurrent(plane);
  const before = (await source?.readIfRunning()) ?? current.config;
  const name = requireName("project", before.projects, project, "not_found");
  const revision = current.revision ?? "";
  const unchanged = { revision, changed: false, changes: [], errors: [], warnings: [], notes: [] };

  const patched = patchPolicy(before, name, request.settings);
  const typed = "config" in patched ? patched.config : before;
  const after = source?.resolvePaths(typed) ?? typed;
  const changes = changesOf(before, after, name);
  // This comes before the revision is compared, so that a request can be sent twice.
  if ("config" in patched && changes.length === 0) return unchanged;
  if (request.ifRevision !== revision) throw staleRefusal();
  requireReadWhole(current.unknownKeys);

  const { errors, warnings } =
    "errors" in patched ? { ...patched, warnings: [] } : checkPolicy(before, after, name);
  if (errors.length > 0 && request.dryRun) return { ...unchanged, errors };
  if (errors.length > 0) throw invalidRefusal(errors);
  requireValid(after);

  const edit = (await source?.prepare(before, typed)) ?? asRevision(plane, revision, after, name);
  const notes = [...noteOfKeptMode(before, after, name), ...edit.notes];
  const reply = { revision, changed: true, changes, errors, warnings, notes };
  return request.dryRun ? reply : { ...reply, revision: await edit.save(author) };
}

function asRevision(
  plane: Plane,
  ifRevision: string,
  config: Config,
  editedProject: string,
): PreparedEdit {
  return {
    notes: [],
    async save(author) {
      const context = { author, editedProject, mayOverwrite: true };
      const { revision } = await applyConfig(plane, { config, ifRevision }, context).catch(
        (error) => {
          throw error instanceof RequestError && error.code === "config_changed"
            ? staleRefusal()
            : error;
        },
      );
      await plane.onConfigApplied?.();
      return revision;
    },
  };
}

function changesOf(before: Config, config: Config, name: string): PolicyChange[] {
  const project = lookUp(config.projects, name);
  const effects = project ? effectsOf({ config, name, project }) : {};
  const [old, fresh] = [shownSettingsOf(before, name), shownSettingsOf(config, name)];
  return changedSettings(before, config, name).map((setting) => ({
    setting,
    before: lookUp(old, setting) ?? null,
    after: lookUp(fresh, setting) ?? null,
    effect: lookUp(effects, setting) ?? null,
  }));
}

function noteOfKeptMode(before: Config, after: Config, name: string): string[] {
  const path = ["projects", name, ...settingKeys.defaultMode.split(".")];
  const isAdded = valueAt(before, path) === undefined && valueAt(after, path) !== undefined;
  if (!isAdded || changedSettings(before, after, name).includes(settingKeys.defaultMode)) return [];
  return [
    `\`defaultMode: ${valueAt(after, path)}\` is added too, so that the mode stays as it is.`,
  ];
}

/** A new revision would drop the keys that this version cannot read. */
function requireReadWhole(unknownKeys: readonly string[]): void {
  if (unknownKeys.length === 0) return;
  const message =
    `A newer version of Wakelock stored ${unknownKeys.join(", ")}, which an edit would lose. ` +
    "Upgrade, or change the config's file and apply it.";
  throw new RequestError("conflict", "config_has_unknown_keys", message);
}

function staleRefusal(): RequestError {
  const message =
    "The config has changed since this edit was begun, so nothing was saved. Check the edit against the new one.";
  return new RequestError("conflict", "config_changed", message);
}

function invalidRefusal(errors: readonly PolicyProblem[]): RequestError {
  const lines = errors.map(({ setting, message }) => `${setting}: ${message}`);
  return new RequestError("invalid", "invalid_config", lines.join("\n"));
}
