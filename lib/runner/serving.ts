/** Chooses what serves an environment: a runner here, a runner elsewhere, or a launcher of pods. */
import { createRunnerClient } from "../client/runner-client.js";
import { driverOf } from "./environments/drivers.js";
import { systemClock } from "./machine/system-clock.js";
import type { RunnerHandle } from "./ports.js";
import { ids, type RunnerOptions, startRunner } from "./runner.js";
import { Retrier } from "./supervisor/retrier.js";

interface ServingOptions extends RunnerOptions {
  /** Another machine's driver started this process, so it must not launch yet another. */
  readonly wasLaunched: boolean;
  /** Run no agent in this process, even if the environment has no `pod`. */
  readonly podsOnly: boolean;
}

export async function startServing(options: ServingOptions): Promise<RunnerHandle> {
  if (options.wasLaunched && !options.podsOnly) return startRunner(options);
  const client = createRunnerClient(options);
  const retrier = new Retrier({ clock: systemClock, ids, log: options.log });
  const { environment } = await retrier.retry(new AbortController().signal, () =>
    client.getRunnerSetup(options.environment),
  );
  if ((environment.kind === "kubernetes" && environment.pod) || options.podsOnly) {
    return (await import("./kubernetes/launcher.js")).startLauncher(options);
  }
  return driverOf(environment).launchRunner?.(options) ?? startRunner(options);
}
