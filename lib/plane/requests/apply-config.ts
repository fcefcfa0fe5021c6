import { isDeepStrictEqual } from "node:util";
import { Config } from "../../model/config.js";
import { type ConfigProblem, checkConfig } from "../../model/config-checks.js";
import { byteLength, lookUp } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { ApplyReply, ApplyRequest } from "../../model/operations.js";
import { isFinal, isLive } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { allScopes, monthOf } from "../../rules/budgets.js";
import { freeParkedRuns } from "../accounts/gates.js";
import { recountTotals } from "../accounts/totals.js";
import { restartBackfill, startBackfillIfDue } from "../outbox/backfill.js";
import { addOutboxJob } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { RequestError } from "../replies/request-error.js";
import { Effects } from "../store/effects.js";
import { loadReplaceable, saveCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { notificationQueueOf, notifyRunners } from "../store/notifications.js";
import { readEach } from "../store/read.js";
import { step } from "../store/step.js";

const maxStrandedNamed = 5;

/** `url` is the installation's own, as the caller reached it. */
export async function applyConfig(
  plane: Plane,
  request: ApplyRequest,
  url?: string,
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
    const mayStrand = current.problem !== undefined || removesNames(current.config, config);
    if (mayStrand && !request.force) await refuseToStrand(plane, config);
    if (request.dryRun) return { revision: current.revision ?? "", changed: true, warnings };

    const scopes = allScopes(config);
    const paused = current.paused.filter((scope) => scopes.includes(scope));
    tx.put(kinds.revision, { id: revision, config });
    saveCurrent(tx, { ...current, revision, paused });
    if (Object.values(config.agents).some((agent) => agent.heartbeat)) {
      addOutboxJob(tx, { kind: "set_heartbeats", after: null });
    }
    if (config.schedules) addOutboxJob(tx, { kind: "set_schedules", after: null });
    tx.afterCommit.run(() => recheckAllWaiters(plane));
    for (const environment of Object.keys(config.environments)) notifyRunners(tx, environment);
    tx.afterCommit.run(() => freeParkedRuns(plane, current.config, config));
    return { revision, changed: true, warnings };
  });
  if (request.reindex && !request.dryRun) await restartBackfill(plane);
  return applied;
}

/** Throws if the config is too large or invalid. Returns its warnings. */
function requireValid(config: Config, text: string): string[] {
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

async function refuseToStrand(plane: Plane, after: Config): Promise<void> {
  const stranded: string[] = [];
  for await (const run of readEach(plane.table, kinds.run, lists.activeRuns)) {
    const missing = missingFor(run, after);
    if (missing) stranded.push(`${run.issueIdentifier ?? `run ${run.id}`} needs ${missing}`);
    if (stranded.length === maxStrandedNamed) break;
  }
  if (stranded.length === 0) return;
  const fix = "Let those runs end or cancel them, or apply with --force.";
  const message = `This config would strand work: ${stranded.join(", ")}. ${fix}`;
  throw new RequestError("conflict", "would_strand_work", message);
}

function missingFor(run: Run, config: Config): string | undefined {
  const { agent, project, environment } = run;
  if (isFinal(run.status) && !run.awaitsRecovery) return undefined;
  if (!lookUp(config.agents, agent)) return `agent ${agent}`;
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
