import { type CliCommand, callsApi } from "../command.js";

export function register(program: CliCommand): void {
  const why = program
    .command("why")
    .summary("say why an issue is not running")
    .description("Follow an issue's waits to their cause, and say what would help.")
    .argument("<issue>", "an identifier such as APP-12, or a UUID");
  callsApi(why)
    .examples("wakelock why APP-12")
    .action(async (name, options) =>
      (await import("../actions/issue-read.js")).explainIssue(name, options),
    );
}
