import { createRunnerClient } from "../client/runner-client.js";
import { startSshRunner } from "./environments/ssh.js";
import { Caller } from "./lease/caller.js";
import { systemClock } from "./machine/system-clock.js";
import { type RunnerHandle, type RunnerOptions, startRunner } from "./runner.js";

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
  const caller = new Caller({ clock: systemClock, ids: { random: Math.random }, log });
  const { environment: config } = await caller.persist(new AbortController().signal, () =>
    client.getRunnerSetup(environment),
  );
  if (config.kind !== "ssh") return startRunner(options);
  return startSshRunner({ url, token, environment, config, log });
}
