import { type CliCommand, callsApi, configOption } from "../command.js";

export function register(program: CliCommand): void {
  const apply = program
    .command("apply")
    .description("show how the config differs, and apply it")
    .option(...configOption)
    .option("--dry-run", "check it and show the difference, but change nothing")
    .option("--force", "apply it even if that strands live or waiting runs")
    .option("--reindex", "also rebuild the lists, after an older version has used the store");
  callsApi(apply)
    .examples("wakelock apply --dry-run", "wakelock apply --config prod.yaml")
    .action(async (options) => (await import("../actions/apply.js")).applyConfig(options));
}
