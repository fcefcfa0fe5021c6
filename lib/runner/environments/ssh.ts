import { formatDuration, minuteMs, secondMs } from "../../model/duration.js";
import { errorFields, type Log, type LogFields } from "../../model/log.js";
import { pause } from "../../system/pause.js";
import type { RunnerHandle } from "../ports.js";
import { connect, type SshConnection, type SshTarget } from "./ssh-connection.js";

const firstRetryMs = secondMs;
const longestRetryMs = minuteMs;
const notStarted = "Could not start the runner over SSH";

interface Disconnection {
  readonly message: string;
  /** How long the remote runner had been ready. */
  readonly upForMs?: number;
  readonly fault?: LogFields;
}

export interface SshRunnerOptions extends SshTarget {
  readonly log: Log;
  /** Gives the token for each connection, in case `token` has been revoked. */
  readonly renewToken?: () => Promise<string>;
}

/**
 * Keeps a runner going on another host, for as long as this process lives. It never gives up on
 * the host, so `ready` stays pending until one connection succeeds or the runner is stopped.
 */
export function startSshRunner(options: SshRunnerOptions): RunnerHandle {
  const { environment, config, log } = options;
  const fields = { environment, host: config.host };
  const leaving = new AbortController();
  let connection: SshConnection | undefined;
  let announce = (): void => {};
  const connected = new Promise<void>((resolve) => {
    announce = resolve;
  });

  async function connectOnce(): Promise<Disconnection> {
    const token = (await options.renewToken?.()) ?? options.token;
    if (leaving.signal.aborted) return { message: "It was stopped." };
    let readyAt: number | undefined;
    const early: string[] = [];
    connection = connect(
      { ...options, token },
      {
        onReady() {
          readyAt = performance.now();
          log.info("The runner is connected over SSH", fields);
          announce();
        },
        onEntry(line, continuation) {
          const entry = [line, ...continuation].join("\n");
          if (readyAt === undefined) early.splice(0, early.push(entry) - 5);
          else relay(log, line, continuation, environment);
        },
      },
    );
    const reason = await connection.ended;
    return readyAt === undefined
      ? { message: `${notStarted}: ${early.join("\n") || reason}` }
      : { message: `The SSH connection ended: ${reason}`, upForMs: performance.now() - readyAt };
  }

  async function keepConnected(): Promise<void> {
    let retryMs = firstRetryMs;
    while (!leaving.signal.aborted) {
      const {
        message,
        upForMs = 0,
        fault,
      } = await connectOnce().catch(
        (error: unknown): Disconnection => ({ message: notStarted, fault: errorFields(error) }),
      );
      if (leaving.signal.aborted) return;
      // A runner that falls over as soon as it is up must not be restarted every second.
      if (upForMs > longestRetryMs) retryMs = firstRetryMs;
      log.warn(message, { ...fields, retryIn: formatDuration(retryMs), ...fault });
      await pause(retryMs, leaving.signal);
      retryMs = Math.min(2 * retryMs, longestRetryMs);
    }
  }

  const done = keepConnected();
  function leave(how: "drain" | "stop"): Promise<void> {
    leaving.abort();
    connection?.[how]();
    return done;
  }
  return {
    ready: Promise.race([connected, done]),
    drain: () => leave("drain"),
    stop: () => leave("stop"),
    done,
  };
}

/** Logs a line of the remote runner's at its own level, without its own time. */
function relay(log: Log, line: string, continuation: readonly string[], environment: string): void {
  const [, label, message = line] = /^\S+Z (warning: |error: )?(.*)$/.exec(line) ?? [];
  const level = label === undefined ? "info" : label === "error: " ? "error" : "warn";
  // The lines below it, which are mostly a stack, stay below it.
  const stack = continuation.map((each) => each.replace(/^ {4}/, "")).join("\n") || undefined;
  log[level](message, { via: environment, stack });
}
