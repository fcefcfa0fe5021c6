import { createInterface } from "node:readline";
import type { Command } from "commander";
import type { Log, RunnerHandle } from "../../runner/ports.js";
import { type ConnectionOptions, examples, withConnection } from "../command.js";
import { CliError } from "../errors.js";
import { print } from "../output.js";
import { createTerminalLog } from "../terminal-log.js";

interface Options extends ConnectionOptions {
  readonly environment: string;
  readonly drainTimeout?: string;
  readonly tokenStdin?: boolean;
}

interface Orders {
  readonly token: string;
  readonly drain: Promise<void>;
  readonly ended: Promise<void>;
}

const longestSilenceMs = 60_000;

export function register(program: Command): void {
  const command = program
    .command("runner")
    .summary("run an environment's agents on this machine")
    .description(
      "Runs an environment's agents on this machine. SIGTERM or Ctrl-C lets live runs finish. " +
        "At the deadline, or on a second signal, they are stopped and retried.",
    )
    .requiredOption("-e, --environment <id>", "the environment to serve")
    .option("--data <dir>", "where to keep secrets, worktrees and logs")
    .option("--drain-timeout <duration>", "how long live runs get after a signal (default: 10m)")
    .option("--token-stdin", "read the token from standard input, and stop when that ends");
  withConnection(command)
    .addHelpText(
      "after",
      examples(
        "WAKELOCK_URL=https://… WAKELOCK_TOKEN=wl_… wakelock runner --environment local",
        "wakelock runner -e local --data /var/lib/wakelock --drain-timeout 1h",
      ),
    )
    .action(serve);
}

async function serve(options: Options): Promise<void> {
  const log = createTerminalLog();
  // A terminal or an SSH connection that has gone must not end the runner before its runs.
  for (const stream of [process.stdout, process.stderr]) {
    stream.removeAllListeners("error").on("error", () => undefined);
  }
  const input = options.tokenStdin ? await readOrders() : undefined;
  try {
    const runner = await start({ ...options, token: input?.token ?? options.token }, log);
    let isDraining = false;
    const onSignal = () => {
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
    log.flush();
  }
}

async function start(options: Options, log: Log): Promise<RunnerHandle> {
  const { parseDurationMs } = await import("../input.js");
  const { findConnection } = await import("../find-connection.js");
  const { runnerDataDirectory } = await import("../runner-data.js");
  const { startServing } = await import("../../runner/serve.js");
  const { environment, drainTimeout, tokenStdin } = options;
  const drainMs =
    drainTimeout === undefined ? undefined : parseDurationMs("--drain-timeout", drainTimeout);
  const { url, token } = await findConnection(options);
  const dataDirectory = runnerDataDirectory(options.data);
  const runner = { url, token, environment, dataDirectory, log, drainMs };
  return startServing(runner, tokenStdin === true);
}

/**
 * Signals do not cross SSH, so standard input carries the token, then `drain` if that is wanted.
 * A connection that is cut may never end, so the other side also sends empty lines.
 */
async function readOrders(): Promise<Orders> {
  const lines = createInterface({ input: process.stdin });
  let silence: NodeJS.Timeout | undefined;
  const ended = new Promise<void>((resolve) => lines.on("close", resolve).on("error", resolve));
  const first = new Promise<string>((resolve) => lines.once("line", resolve));
  const drain = new Promise<void>((resolve) => {
    lines.on("line", (line) => {
      if (line.trim() === "drain") resolve();
      // Only a sender that has shown that it sends them is missed.
      if (line === "") silence ??= setTimeout(() => lines.close(), longestSilenceMs).unref();
      silence?.refresh();
    });
  });
  const token = (await Promise.race([first, ended]))?.trim();
  if (token) return { token, drain, ended };
  process.stdin.destroy();
  throw new CliError("--token-stdin needs the token as the first line of standard input.");
}
