import type { Client } from "../client/client.js";
import type { Config } from "../model/config.js";
import { hourMs, toMs } from "../model/duration.js";
import { errorFields, type Log } from "../model/log.js";
import { type BackgroundTask, startBackgroundTask } from "../system/background-task.js";
import { pause } from "../system/pause.js";
import { GitHubApi } from "./api.js";
import { RateLimited } from "./errors.js";
import { ProjectBridge, type ProjectBridgeOptions } from "./project-bridge.js";

export interface BridgeOptions {
  /** With an operator's or an admin's token. */
  readonly client: Client;
  /** Projects without a `github` key are ignored. */
  readonly projects: Config["projects"];
  readonly dataDirectory: string;
  readonly log: Log;
}

/** Polls until it is stopped. An error is logged, and the next poll tries again. */
export function startBridge(options: BridgeOptions): BackgroundTask {
  const quiet = { ...options, log: withoutRepeats(options.log) };
  return startBackgroundTask(async (signal) => {
    await Promise.all(projectsOf(quiet, signal).map((each) => keepPolling(each, signal)));
  });
}

/** Polls each project once, logs any errors, and returns true if there were none. */
export async function pollOnce(options: BridgeOptions): Promise<boolean> {
  let complete = true;
  for (const project of projectsOf(options)) {
    const done = await new ProjectBridge(project).poll().catch((error) => report(project, error));
    complete &&= done === true;
  }
  return complete;
}

function projectsOf(options: BridgeOptions, signal?: AbortSignal): ProjectBridgeOptions[] {
  // Rate limits are per user, so projects on one GitHub host share a `GitHubApi`.
  const apis = new Map<string, GitHubApi>();
  return Object.entries(options.projects).flatMap(([project, { github: settings }]) => {
    if (!settings) return [];
    const api = apis.get(settings.apiUrl) ?? new GitHubApi({ apiUrl: settings.apiUrl, signal });
    apis.set(settings.apiUrl, api);
    return { ...options, project, settings, api, signal };
  });
}

async function keepPolling(options: ProjectBridgeOptions, signal: AbortSignal): Promise<void> {
  const { project, settings, log } = options;
  const bridge = new ProjectBridge(options);
  log.info("Watching GitHub", { project, repo: settings.repo, label: settings.label });
  while (!signal.aborted) {
    let waitMs = toMs(settings.pollEvery);
    try {
      await bridge.poll();
    } catch (error) {
      if (signal.aborted) return;
      report(options, error);
      if (error instanceof RateLimited) waitMs = Math.max(waitMs, error.untilMs - Date.now());
    }
    await pause(waitMs, signal);
  }
}

function report({ log, project }: ProjectBridgeOptions, error: unknown): void {
  if (error instanceof RateLimited) log.warn(error.message, { project });
  else log.error("A poll of GitHub failed", { project, ...errorFields(error) });
}

/** Logs each distinct warning or error once an hour, since it may recur in every poll. */
function withoutRepeats(log: Log): Log {
  const loggedAtMs = new Map<string, number>();
  const hourly =
    (level: "warn" | "error"): Log["warn"] =>
    (message, fields) => {
      for (const [line, atMs] of loggedAtMs) {
        if (Date.now() - atMs > hourMs) loggedAtMs.delete(line);
      }
      const line = JSON.stringify([message, { ...fields, stack: undefined }]);
      if (loggedAtMs.has(line)) return;
      loggedAtMs.set(line, Date.now());
      log[level](message, fields);
    };
  return { info: (...line) => log.info(...line), warn: hourly("warn"), error: hourly("error") };
}
