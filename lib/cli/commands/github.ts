import { type CliCommand, configOption, withConnection } from "../command.js";

export function register(program: CliCommand): void {
  const command = program
    .command("github")
    .summary("turn labelled GitHub issues into work, and post the results back")
    .description(
      "Poll GitHub for each project that has a `github` key, with the token in GH_TOKEN or the " +
        "login of `gh`. `wakelock dev` does this by itself.",
    )
    .option(...configOption)
    .option(
      "--data <dir>",
      "where to keep its state; without a URL, also which `wakelock dev` to use",
    )
    .option("--once", "poll once and exit, with 1 if anything failed")
    .examples("wakelock github", "wakelock github --once");
  withConnection(command).action(async (options) =>
    (await import("../actions/github.js")).runBridge(options),
  );
}
