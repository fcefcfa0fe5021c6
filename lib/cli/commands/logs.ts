import { Option } from "commander";
import { type CliCommand, callsApi } from "../command.js";

export function register(program: CliCommand): void {
  const logs = program
    .command("logs")
    .description("print the log of a run, or of an issue's latest")
    .argument("[run-or-issue]", "a run's id or short id, or an issue")
    .option("-f, --follow", "keep printing, through retries and parking, until the work ends")
    .addOption(new Option("--raw", "keep escape codes and control characters").conflicts("json"));
  callsApi(logs)
    .examples("wakelock logs APP-12 -f", "wakelock logs 3f9c2a71 > run.log")
    .action(async (name, options) => (await import("../actions/logs.js")).showLogs(name, options));
}
