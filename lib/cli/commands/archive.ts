import { type CliCommand, callsApi } from "../command.js";

export function register(program: CliCommand): void {
  const exporting = program
    .command("export")
    .description("write the issues, comments, finished runs, logs and spend to a file")
    .argument("<file>", "the file to write; - is standard output");
  callsApi(exporting)
    .examples("wakelock export backup.jsonl", "wakelock export - | gzip > backup.jsonl.gz")
    .action(async (file, options) =>
      (await import("../archive/export.js")).exportTo(file, options),
    );

  const importing = program
    .command("import")
    .description("add what an export holds, without starting any agent")
    .argument("<file>", "a file that `wakelock export` wrote")
    .option("--dry-run", "check the file and look for clashes, but write nothing");
  callsApi(importing)
    .examples("wakelock import backup.jsonl --dry-run", "wakelock import backup.jsonl")
    .action(async (file, options) =>
      (await import("../archive/import.js")).importFrom(file, options),
    );
}
