import { isDeepStrictEqual } from "node:util";
import { Config } from "../../model/config.js";
import { type ConfigProblem, checkConfig } from "../../model/config-checks.js";
import { byteLength, isUuid, lookUp } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { ApplyReply, ApplyRequest } from "../../model/operations.js";
import { describeEdit, type EditView } from "../../model/policy.js";
import { isFinal, isLive, isMerge } from "../../model/run.js";
import type { PolicyEdit } from "../../model/stored/installation.js";
import { agentOf, type Run } from "../../model/stored/run.js";
import { allScopes, monthOf } from "../../rules/budgets.js";
import { changedSettings, splitEdits } from "../../rules/policy/settings.js";
import { freeParkedRuns } from "../accounts/gates.js";
import { recountTotals } from "../accounts/totals.js";
import { restartBackfill, startBackfillIfDue } from "../outbox/backfill.js";
import { addOutboxJob } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { RequestError } from "../replies/request-error.js";
import { editView } from "../replies/views.js";
import { Effects } from "../store/effects.js";
import { loadReplaceable, readRevision, saveCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { notificationQueueOf, notifyRunners } from "../store/notifications.js";
import { read, readEach } from "../store/read.js";
import { step } from "../store/step.js";

const maxStrandedNamed = 5;

/** A revision lists at most this many edits, so that it fits an item. Older ones lose protection. */
const maxEdits = 200;

export interface ApplyContext {
  /** The installation's own URL, as the caller reached it. */
  readonly url?: string;
  readonly author?: string;
  /** The project whose policy this edits. The edit is then protected from later applies. */
  readonly editedProject?: string;
  /** Overrides what `request.force` says about edits. */
  readonly mayOverwrite?: boolean;
}

export async function applyConfig(
  plane: Plane,
  request: ApplyRequest,
  { url, author, editedProject, mayOverwrite = request.force }: ApplyContext = {},
): Promise<ApplyReply> {
  // The config goes through JSON as the stored one did, so a comparison finds only real changes.
  const text = JSON.stringify(request.config);
  const config = Config.parse(JSON.parse(text));
  const warnings = [...requireValid(config, text), ...pollingWarnings(plane, config)];
  const revision = plane.uuid();

  const applied = await step(plane, async (tx) => {
    const stored = await loadReplaceable(tx);
    const current = url && config.settings.webhookUrl ? { ...stored, url } : stored;
    if (!request.dryRun) {
      if (current.url !== stored.url) saveCurrent(tx, current);
      tx.afterCommit.run(() => startBackfillIfDue(plane, current));
      tx.afterCommit.run(() => recountTotals(plane, monthOf(tx.now), "all"));
    }
    const isReadWhole = current.problem === undefined && current.unknownKeys.length === 0;
    if (current.revision !== null && isReadWhole && isDeepStrictEqual(current.config, config)) {
      return { revision: current.revision, changed: current.revision === revision, warnings };
    }
    if (request.ifRevision !== undefined && request.ifRevision !== current.revision) {
      const message = "Somebody has changed the config meanwhile. Apply it again.";
      throw new RequestError("conflict", "config_changed", message);
    }
    const parent = await readRevision(plane, current.problem ? null : current.revision);
    const { kept, overwritten } = splitEdits(parent.edits ?? [], current.config, config);
    const unseen = await findUnseen(plane, overwritten, request.pulledRevision);
    const mayStrand = current.problem !== undefined || removesNames(current.config, config);
    const stranding = mayStrand && !request.force ? await findStranding(plane, config) : undefined;
    // `--force` lifts both refusals, so one message names both.
    if (unseen.length > 0 && !mayOverwrite) throw overwriteRefusal(unseen, stranding);
    if (stranding) throw new RequestError("conflict", "would_strand_work", stranding);
    const reply = { changed: true, warnings, ...(unseen.length > 0 && { overwritten: unseen }) };
    if (request.dryRun) return { revision: current.revision ?? "", ...reply };

    const createdAt = Math.max(tx.now, (parent.createdAt ?? 0) + 1);
    if (editedProject !== undefined) {
      const settings = changedSettings(current.config, config, editedProject);
      kept.push({ revision, author: author ?? "", createdAt, project: editedProject, settings });
    }
    const edits = kept.length > 0 ? kept.slice(-maxEdits) : undefined;
    const scopes = allScopes(config);
    const paused = current.paused.filter((scope) => scopes.includes(scope));
    tx.put(kinds.revision, {
      id: revision,
      config,
      parent: current.revision ?? undefined,
      author,
      createdAt,
      edits,
    });
    saveCurrent(tx, { ...current, revision, paused });
    if (Object.values(config.agents).some((agent) => agent.heartbeat)) {
      addOutboxJob(tx, { kind: "set_heartbeats", after: null });
    }
    if (config.schedules) addOutboxJob(tx, { kind: "set_schedules", after: null });
    tx.afterCommit.run(() => recheckAllWaiters(plane));
    for (const environment of Object.keys(config.environments)) notifyRunners(tx, environment);
    tx.afterCommit.run(() => freeParkedRuns(plane, current.config, config));
    return { revision, ...reply };
  });
  if (request.reindex && !request.dryRun) await restartBackfill(plane);
  return applied;
}

/** Throws if the config is too large or invalid. Returns its warnings. */
export function requireValid(config: Config, text = JSON.stringify(config)): string[] {
  if (byteLength(text) > limits.configBytes) {
    const message =
      "The config, with its instructions, may have at most " +
      `${limits.configBytes / 1024} KiB. Shorten them.`;
    throw new RequestError("too_large", "config_too_large", message);
  }
  const { errors, warnings } = checkConfig(config);
  const describe = ({ path, message }: ConfigProblem): string => `${path.join(".")}: ${message}`;
  if (errors.length > 0)
    throw new RequestError("invalid", "invalid_config", errors.map(describe).join("\n"));
  return warnings.map(describe);
}

function pollingWarnings(plane: Plane, config: Config): string[] {
  const count = plane.notificationQueues?.count;
  if (count === undefined) return [];
  return Object.keys(config.environments)
    .filter((name) => notificationQueueOf(plane, config, name) === undefined)
    .map(
      (name) =>
        `environments.${name}: its runners poll, so its runs start up to 5 s later. The stack's ` +
        `notification queues go to the first ${count} in the config. Move it up, or deploy with ` +
        "more notificationQueues.",
    );
}

function removesNames(before: Config, after: Config): boolean {
  return (["agents", "projects", "environments"] as const).some((section) =>
    Object.keys(before[section]).some((name) => !lookUp<unknown>(after[section], name)),
  );
}

/** The edits that were made after the revision that the config's file last pulled. */
async function findUnseen(
  plane: Plane,
  edits: readonly PolicyEdit[],
  pulledRevision = "",
): Promise<EditView[]> {
  const isWanted = edits.length > 0 && isUuid(pulledRevision);
  const pulled = isWanted ? await read(plane.table, kinds.revision, pulledRevision) : undefined;
  return edits.filter(({ createdAt }) => createdAt > (pulled?.createdAt ?? 0)).map(editView);
}

function overwriteRefusal(unseen: readonly EditView[], stranding = ""): RequestError {
  const lines = [
    `This config would overwrite ${unseen.length > 1 ? "edits" : "an edit"} that its file has not seen:`,
    ...unseen.map((edit) => `  ${describeEdit(edit)}`),
    "Run `wakelock config pull` to update the file, or overwrite with `wakelock apply --force`.",
    stranding,
  ];
  return new RequestError("conflict", "would_overwrite_edit", lines.join("\n").trimEnd());
}

/** Returns the refusal's message if the config would strand any run. */
async function findStranding(plane: Plane, after: Config): Promise<string | undefined> {
  const stranded: string[] = [];
  for await (const run of readEach(plane.table, kinds.run, lists.activeRuns)) {
    const missing = missingFor(run, after);
    if (missing) stranded.push(`${run.issueIdentifier ?? `run ${run.id}`} needs ${missing}`);
    if (stranded.length === maxStrandedNamed) break;
  }
  if (stranded.length === 0) return undefined;
  const fix = "Let those runs end or cancel them, or apply with --force.";
  return `This config would strand work: ${stranded.join(", ")}. ${fix}`;
}

function missingFor(run: Run, config: Config): string | undefined {
  const { project, environment } = run;
  const agent = agentOf(run);
  if (isFinal(run.status) && !run.awaitsRecovery) return undefined;
  if (!isMerge(run) && !lookUp(config.agents, agent)) return `agent ${agent}`;
  if (project !== null && !lookUp(config.projects, project)) return `project ${project}`;
  if (isLive(run.status) && !lookUp(config.environments, environment))
    return `environment ${environment}`;
  return undefined;
}

/**
 * Rechecks all waiting runs, since a new config can end any wait. The queues' timers back it up.
 */
async function recheckAllWaiters(plane: Plane): Promise<void> {
  const effects = new Effects(plane);
  for await (const { id } of readEach(plane.table, kinds.waitQueueTimer, lists.waitQueues))
    effects.admitAllIn(id);
  await effects.flush();
}
