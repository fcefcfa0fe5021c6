import { type CliCommand, callsApi, configOption } from "../command.js";

export function register(program: CliCommand): void {
  const apply = program
    .command("apply")
    .description("show how the config differs, and apply it")
    .option(...configOption)
    .option("--dry-run", "check it and show the difference, but change nothing")
    .option(
      "--force",
      "apply it even if that strands runs, or overwrites an edit from the dashboard",
    )
    .option("--reindex", "also rebuild the lists, after an older version has used the store");
  callsApi(apply)
    .examples("wakelock apply --dry-run", "wakelock apply --config prod.yaml")
    .action(async (options) => (await import("../actions/apply.js")).applyConfig(options));

  const pull = program
    .command("config")
    .description("bring the installation's config into the file")
    .examples("wakelock config pull")
    .command("pull")
    .summary("write the installation's changes into the file")
    .description(
      "Writes the installation's changes, such as edits from the dashboard, into the file. " +
        "It keeps the file's comments, its layout and its own unapplied changes.",
    )
    .option(...configOption)
    .option("--dry-run", "show what would change in the file, but write nothing");
  callsApi(pull)
    .examples("wakelock config pull --dry-run", "wakelock config pull --config prod.yaml")
    .action(async (options) => (await import("../actions/config-pull.js")).pullConfig(options));
}
