import { type CliCommand, callsApi } from "../command.js";

export function register(program: CliCommand): void {
  const status = program
    .command("status")
    .description("show runners, live runs, lines, gates and spend")
    .option("--all", "show each run, however long the lines are");
  callsApi(status)
    .examples("wakelock status", "wakelock status --json")
    .action(async (options) => (await import("../actions/status.js")).showStatus(options));
}
