import { createRunnerClient } from "../client/runner-client.js";
import { startSshRunner } from "./environments/ssh.js";
import { systemClock } from "./machine/system-clock.js";
import { type RunnerHandle, type RunnerOptions, startRunner } from "./runner.js";
import { Retrier } from "./supervisor/retrier.js";

/**
 * Starts the runner that the environment's kind calls for. One of kind `ssh` is started on its
 * host, unless this process `isFarEnd` of that connection already.
 */
export async function startServing(
  options: RunnerOptions,
  isFarEnd: boolean,
): Promise<RunnerHandle> {
  if (isFarEnd) return startRunner(options);
  const { url, token, environment, log } = options;
  const client = createRunnerClient(options);
  const retrier = new Retrier({ clock: systemClock, ids: { random: Math.random }, log });
  const { environment: config } = await retrier.retry(new AbortController().signal, () =>
    client.getRunnerSetup(environment),
  );
  if (config.kind !== "ssh") return startRunner(options);
  return startSshRunner({ url, token, environment, config, log });
}
