import { once } from "node:events";
import { resolve } from "node:path";
import type { Client } from "../../client/client.js";
import { type BridgeOptions, pollOnce, startBridge } from "../../github/bridge.js";
import { findGitHubToken } from "../../github/token.js";
import { secondMs } from "../../model/duration.js";
import type { Log } from "../../model/log.js";
import { pause } from "../../system/pause.js";
import type { ConnectionOptions } from "../command.js";
import { requireConfigFile } from "../config/find.js";
import { loadConfig } from "../config/load.js";
import { connect } from "../connect.js";
import { findDefaultDataDirectory } from "../dev/data-directory.js";
import { CliError, exitCodes } from "../errors.js";
import { runLong } from "../long-running.js";
import { warn } from "../output.js";
import { keepWithFolder } from "../runner-data.js";
import { isApiOutage } from "../watcher.js";

export interface GitHubOptions extends ConnectionOptions {
  readonly once?: boolean;
}

const retryMs = 2 * secondMs;

export function runBridge(options: GitHubOptions): Promise<void> {
  return runLong(({ log }) => run(options, log));
}

async function run(options: GitHubOptions, log: Log): Promise<void> {
  const bridge = await prepare(options, log);
  if (options.once) {
    await requireOperator(bridge.client);
    if (!(await pollOnce(bridge))) process.exitCode = exitCodes.failed;
    return;
  }
  const stopping = new AbortController();
  const { signal } = stopping;
  const stop = (): void => stopping.abort();
  process.once("SIGINT", stop).once("SIGTERM", stop);
  await waitForApi(bridge, signal);
  if (signal.aborted) return;
  const running = startBridge(bridge);
  await Promise.race([once(signal, "abort"), running.done]);
  await running.stop();
}

/** Waits out an outage. Only a rejection of the token by Wakelock itself ends the bridge. */
async function waitForApi({ client, log }: BridgeOptions, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      return await requireOperator(client, signal);
    } catch (error) {
      if (signal.aborted) return;
      if (!isApiOutage(error)) throw error;
      log.warn("Wakelock does not answer. Still trying", { error: error.message });
      await pause(retryMs, signal);
    }
  }
}

async function requireOperator(client: Client, signal?: AbortSignal): Promise<void> {
  const { role } = await client.getCaller({}, { signal });
  if (role === "operator" || role === "admin") return;
  throw new CliError(`The bridge needs an operator's token, and this one's role is ${role}.`, {
    exit: "denied",
    hint: "Make one with `wakelock token create`, and set WAKELOCK_URL and WAKELOCK_TOKEN.",
  });
}

/** Fails at once on a problem with the config or the tokens, which no later poll would fix. */
async function prepare(options: GitHubOptions, log: Log): Promise<BridgeOptions> {
  const file = requireConfigFile(options.config);
  const { config, warnings } = await loadConfig(file);
  for (const warning of warnings) warn(warning);
  const apiUrls = Object.values(config.projects).flatMap(({ github }) => github?.apiUrl ?? []);
  if (apiUrls.length === 0) {
    throw new CliError(`No project in ${file} has a \`github\` key.`, {
      hint: "Add one: `github: { repo: owner/name, assignee: AGENT }`.",
    });
  }
  await Promise.all([...new Set(apiUrls)].map(findGitHubToken)).catch((cause: Error) => {
    throw new CliError(cause.message, { exit: "denied", cause });
  });
  const client = await connect(options);
  const dataDirectory = resolve(options.data ?? findDefaultDataDirectory(file));
  keepWithFolder(dataDirectory, file, log);
  return { client, projects: config.projects, dataDirectory, log };
}
