import type { Log } from "../../model/log.js";
import type { RunnerHandle } from "../../runner/ports.js";
import { startServing } from "../../runner/serving.js";
import type { ConnectionOptions } from "../command.js";
import { findConfigFile } from "../config/find.js";
import { findConnection } from "../find-connection.js";
import { parseDurationMs } from "../input.js";
import { runLong } from "../long-running.js";
import { print } from "../output.js";
import { keepWithFolder, runnerDataDirectory } from "../runner-data.js";
import { readOrders } from "./runner-orders.js";

export interface RunnerFlags extends ConnectionOptions {
  readonly environment: string;
  readonly drainTimeout?: string;
  readonly tokenStdin?: boolean;
  readonly podsOnly?: boolean;
  readonly pod?: string;
}

export function serveEnvironment(options: RunnerFlags): Promise<void> {
  const { environment, pod } = options;
  return runLong(({ log }) => (pod ? serveInPod(environment, pod, log) : serve(options, log)));
}

/** A pod gets SIGTERM when it is deleted or evicted, which leaves no time to drain. */
async function serveInPod(environment: string, handoffFile: string, log: Log): Promise<void> {
  const { startPodRunner } = await import("../../runner/kubernetes/pod-runner.js");
  const runner = startPodRunner(environment, handoffFile, log);
  process.on("SIGTERM", () => void runner.stop());
  await runner.done;
}

async function serve(options: RunnerFlags, terminal: Log): Promise<void> {
  const input = options.tokenStdin ? await readOrders(terminal) : undefined;
  const log = input?.log ?? terminal;
  try {
    const runner = await start({ ...options, token: input?.token ?? options.token }, log);
    let isDraining = false;
    const onSignal = (): void => {
      log.info(isDraining ? "Stopping live runs" : "Draining. Signal again to stop live runs");
      void (isDraining ? runner.stop() : runner.drain());
      isDraining = true;
    };
    process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
    process.on("SIGHUP", () => void runner.stop());
    void input?.ended.then(() => runner.stop());
    void input?.drain.then(() => runner.drain());
    await runner.ready;
    if (input) print("ready");
    if (!isDraining) log.info("The runner is ready", { environment: options.environment });
    await runner.done;
  } finally {
    if (input) process.stdin.destroy();
  }
}

async function start(options: RunnerFlags, log: Log): Promise<RunnerHandle> {
  const { environment, drainTimeout, tokenStdin = false, podsOnly = false } = options;
  const drainMs =
    drainTimeout === undefined ? undefined : parseDurationMs("--drain-timeout", drainTimeout);
  const { url, token } = await findConnection(options);
  const dataDirectory = runnerDataDirectory(options.data);
  keepWithFolder(dataDirectory, findConfigFile(process.cwd()), log);
  const runner = { url, token, environment, dataDirectory, log, drainMs };
  return startServing({ ...runner, wasLaunched: tokenStdin, podsOnly });
}
