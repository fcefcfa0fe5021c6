import type { Command } from "commander";
import { callsApi, examples } from "../command.js";

export function register(program: Command): void {
  const status = program
    .command("status")
    .description("show runners, live runs, lines, gates and spend")
    .option("--all", "show each run, however long the lines are");
  callsApi(status)
    .addHelpText("after", examples("wakelock status", "wakelock status --json"))
    .action(async (options) => (await import("../actions/status.js")).showStatus(options));
}
