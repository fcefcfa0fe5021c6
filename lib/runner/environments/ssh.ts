import { exponentialBackoff } from "../../model/backoff.js";
import type { Environment } from "../../model/config.js";
import { formatDuration, minuteMs, secondMs } from "../../model/duration.js";
import { errorFields, type LogFields } from "../../model/log.js";
import { pause } from "../../system/pause.js";
import type { RunnerHandle } from "../ports.js";
import type { EnvironmentDriver, LaunchOptions } from "./driver.js";
import { connect, type SshConnection } from "./ssh-connection.js";

const longestRetryMs = minuteMs;
const retryMsAfter = exponentialBackoff(secondMs, longestRetryMs);
const notStarted = "Could not start the runner over SSH";

export function sshDriver(config: Environment<"ssh">): EnvironmentDriver {
  return {
    launchRunner: (options) => launchRunner(config, options),
    async diagnose({ isHere, find }) {
      if (isHere || find("ssh")) return undefined;
      return { message: "ssh is not on the PATH.", fix: "Install an OpenSSH client." };
    },
  };
}

/**
 * Keeps a runner going on another host, for as long as this process lives. It never gives up on
 * the host, so `ready` stays pending until one connection succeeds or the runner is stopped.
 */
function launchRunner(config: Environment<"ssh">, options: LaunchOptions): RunnerHandle {
  const { environment, log } = options;
  const fields = { environment, host: config.host };
  const leaving = new AbortController();
  let connection: SshConnection | undefined;
  let failures = 0;
  let onConnected = (): void => {};
  const connected = new Promise<void>((resolve) => {
    onConnected = resolve;
  });

  /** Resolves with the reason that the connection ended. */
  async function connectOnce(): Promise<string> {
    const token = (await options.renewToken?.()) ?? options.token;
    if (leaving.signal.aborted) return "It was stopped.";
    let readyAtMs: number | undefined;
    connection = connect({ ...options, token, config }, () => {
      readyAtMs = performance.now();
      log.info("The runner is connected over SSH", fields);
      onConnected();
    });
    const reason = await connection.ended;
    if (readyAtMs === undefined) return `${notStarted}: ${reason}`;
    // Only a long connection resets the backoff, or a crashing runner would restart every second.
    if (performance.now() - readyAtMs > longestRetryMs) failures = 0;
    return `The SSH connection ended: ${reason}`;
  }

  async function keepConnected(): Promise<void> {
    while (!leaving.signal.aborted) {
      let fault: LogFields | undefined;
      const message = await connectOnce().catch((error: unknown) => {
        fault = errorFields(error);
        return notStarted;
      });
      if (leaving.signal.aborted) return;
      const retryMs = retryMsAfter(failures++);
      log.warn(message, { ...fields, retryIn: formatDuration(retryMs), ...fault });
      await pause(retryMs, leaving.signal);
    }
  }

  const done = keepConnected();
  function leave(how: "drain" | "stop"): Promise<void> {
    leaving.abort();
    connection?.[how]();
    return done;
  }
  const ready = Promise.race([connected, done]);
  return { ready, drain: () => leave("drain"), stop: () => leave("stop"), done };
}
