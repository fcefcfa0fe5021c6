import type { CliCommand } from "../command.js";

export function register(program: CliCommand): void {
  program
    .command("demo")
    .summary("watch Wakelock work on a scratch repository")
    .description(
      "Shows turns in one folder, worktrees, a waiting comment, a killed runner and a quota " +
        "limit, with real processes. It needs no config or account, and leaves nothing behind.",
    )
    .option("--dashboard", "print a link to the dashboard, and stay up until Ctrl-C")
    .examples("wakelock demo", "wakelock demo --dashboard")
    .action(async (options) => (await import("../demo/demo.js")).demo(options));
}
