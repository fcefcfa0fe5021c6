import { type CliCommand, withConnection } from "../command.js";

export function register(program: CliCommand): void {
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
    .option("--token-stdin", "read the token from standard input, and stop when that ends")
    .option("--pods-only", "launch pods, and run no agent here even if the config has no pod")
    .option("--pod <file>", "used by a launcher's Jobs, to do one run");
  withConnection(command)
    .examples(
      "WAKELOCK_URL=https://… WAKELOCK_TOKEN=wl_… wakelock runner --environment local",
      "wakelock runner -e local --data /var/lib/wakelock --drain-timeout 1h",
    )
    .action(async (options) => (await import("../actions/runner.js")).serveEnvironment(options));
}
