/** `wakelock dev`, from its options to its exit. */
import { dirname } from "node:path";
import type { Log } from "../../model/log.js";
import { shellQuote } from "../../system/shell-quote.js";
import { findConfigFile } from "../config/find.js";
import { loadConfig } from "../config/load.js";
import { absolutePath } from "../config/paths.js";
import { CliError } from "../errors.js";
import { type LongRunning, runLong } from "../long-running.js";
import { printBanner } from "./banner.js";
import { watchConfig } from "./config-watch.js";
import { findOwnDataDirectory } from "./data-directory.js";
import { type Instance, startInstance } from "./instance.js";
import { onInterrupt } from "./interrupts.js";
import { adoptDataDirectory, suggestHistory } from "./moved-history.js";
import { withProgress } from "./progress.js";
import { holdsCopy } from "./seed.js";

export interface DevOptions {
  readonly config?: string;
  readonly data?: string;
  readonly port?: number;
  readonly runner: boolean;
  readonly awsEndpoint?: string;
  readonly awsName?: string;
  readonly seedFrom?: string;
}

export function serve(options: DevOptions): Promise<void> {
  return runLong((context) => run(options, context));
}

async function run(options: DevOptions, { log, onUncaught }: LongRunning): Promise<void> {
  const { awsEndpoint: endpoint, awsName: name, seedFrom } = options;
  if (name !== undefined && endpoint === undefined) {
    throw new CliError("--aws-name has no effect without --aws-endpoint.");
  }
  const cwd = process.cwd();
  const file = options.config ? absolutePath(cwd, options.config) : findConfigFile(cwd);
  const dataDirectory = absolutePath(cwd, options.data ?? findOwnDataDirectory(file));
  if (file === undefined && seedFrom === undefined && !holdsCopy(dataDirectory)) {
    const hint = "`wakelock init` writes one, and --config names one elsewhere.";
    throw new CliError(`There is no wakelock.yaml in ${cwd} or above it.`, { hint });
  }
  const loaded = file === undefined ? undefined : await loadConfig(file);
  const here = file === undefined ? [cwd] : [cwd, dirname(file)];
  for (const warning of loaded?.warnings ?? []) log.warn(warning);

  const config = options.config ? ` --config ${shellQuote(options.config)}` : "";
  const start = { configFile: file, dataDirectory, command: `wakelock dev${config}`, log };
  await adoptDataDirectory(start);

  const starting = startInstance({
    config: loaded?.config,
    file: loaded,
    dataDirectory,
    port: options.port,
    withRunners: options.runner,
    aws: endpoint === undefined ? undefined : { endpoint, name },
    seed: seedFrom === undefined ? undefined : { from: absolutePath(cwd, seedFrom), here },
    log: withProgress(log),
  });
  // Catch signals before startup ends, since one may arrive as soon as connection.json exists.
  const interrupts = onInterrupt();
  try {
    const instance = await starting;
    // An uncaught error may leave any worker in a bad state, so all of them are replaced.
    onUncaught(instance.replaceWorkers);
    if (endpoint === undefined) await suggestHistory(start, instance.client);
    printBanner({ instance, file, config: loaded?.config, dataDirectory, options });
    const watch = loaded && watchConfig(loaded.path, instance, log);
    await interrupts.first;
    await watch?.stop();
    await shutDown(instance, interrupts.second, log);
  } finally {
    interrupts.release();
  }
}

async function shutDown(instance: Instance, hurried: Promise<void>, log: Log): Promise<void> {
  log.info("Letting live runs end. Press Ctrl-C again to stop them now; they will be retried.");
  await Promise.race([instance.drain(), hurried.then(() => instance.stop())]);
  log.info("Stopped.");
}
