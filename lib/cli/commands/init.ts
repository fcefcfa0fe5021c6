import { type CliCommand, jsonOption } from "../command.js";

export function register(program: CliCommand): void {
  program
    .command("init")
    .summary("write a config for this repository")
    .description(
      "Looks at this repository and at the agent CLIs that are installed, and writes a short " +
        "wakelock.yaml.",
    )
    .option("--force", "replace the config that is there, and keep that as a .bak file")
    .option(...jsonOption)
    .examples("wakelock init && wakelock dev")
    .action(async (options) => (await import("../init/init.js")).init(process.cwd(), options));
}
