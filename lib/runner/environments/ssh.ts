import { formatDuration, minuteMs, secondMs } from "../../model/duration.js";
import type { Log } from "../../model/log.js";
import { pause } from "../../system/pause.js";
import type { RunnerHandle } from "../ports.js";
import { type Connection, connect, type SshTarget } from "./ssh-connection.js";

const firstRetryMs = secondMs;
const longestRetryMs = minuteMs;

/**
 * Keeps a runner going on another host, for as long as this process lives. It never gives up on
 * the host, so `ready` stays pending until one connection succeeds or the runner is stopped.
 */
export function startSshRunner(options: SshTarget & { readonly log: Log }): RunnerHandle {
  const { environment, config, log } = options;
  const fields = { environment, host: config.host };
  const leaving = new AbortController();
  let connection: Connection | undefined;
  let announce = (): void => {};
  const connected = new Promise<void>((resolve) => {
    announce = resolve;
  });

  async function keepConnected(): Promise<void> {
    let retryMs = firstRetryMs;
    while (!leaving.signal.aborted) {
      let readyAt: number | undefined;
      const early: string[] = [];
      connection = connect(options, {
        onReady() {
          readyAt = performance.now();
          log.info("The runner is connected over SSH", fields);
          announce();
        },
        onLine(line) {
          if (readyAt === undefined) early.splice(0, early.push(line) - 5);
          else relay(log, line, environment);
        },
      });
      const reason = await connection.ended;
      if (leaving.signal.aborted) return;
      // A runner that falls over as soon as it is up must not be restarted every second.
      if (readyAt !== undefined && performance.now() - readyAt > longestRetryMs) {
        retryMs = firstRetryMs;
      }
      const what =
        readyAt === undefined
          ? `Could not start the runner over SSH: ${early.join("\n") || reason}`
          : `The SSH connection ended: ${reason}`;
      log.warn(what, { ...fields, retryIn: formatDuration(retryMs) });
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
function relay(log: Log, line: string, environment: string): void {
  const [, label, message = line] = /^\S+Z (warning: |error: )?(.*)$/.exec(line) ?? [];
  const level = label === undefined ? "info" : label === "error: " ? "error" : "warn";
  log[level](message, { via: environment });
}
