import { count, shortId } from "../../model/phrases.js";
import { describeEdit } from "../../model/policy.js";
import type { ApiFlags } from "../command.js";
import { requireConfigFile } from "../config/find.js";
import { loadConfig } from "../config/load.js";
import { type Change, diffConfigs } from "../config-diff.js";
import { findConnection } from "../find-connection.js";
import { print, printJson, warn } from "../output.js";
import { createRetryingClient } from "../retrying-client.js";
import { joined } from "../text.js";
import { describeChange } from "../views/config-change.js";

export interface ApplyOptions extends ApiFlags {
  readonly dryRun?: boolean;
  readonly force?: boolean;
  readonly reindex?: boolean;
}

export async function applyConfig(options: ApplyOptions): Promise<void> {
  const { dryRun = false, force, reindex } = options;
  const file = requireConfigFile(options.config);
  const { config, warnings: ofFile, pulledRevision } = await loadConfig(file);
  const connection = await findConnection(options);
  const client = createRetryingClient(connection);
  const current = await client.getConfig();
  if (current.problem)
    warn(
      `The stored config cannot be read, so all of this one is shown as new. ${current.problem}`,
    );
  const changes = [
    ...diffConfigs(current.config, config),
    ...(current.unknownKeys ?? []).map((path): Change => ({ path, kind: "removed" })),
  ];
  if (!options.json && changes.length > 0) print(joined(changes.map(describeChange), "\n"), "\n");
  // With `ifRevision`, what is replaced is the config that the diff was made from.
  const reply = await client.applyConfig({
    config,
    ifRevision: current.revision,
    // An older API has no edits, and would refuse the field.
    pulledRevision: current.edits && pulledRevision,
    dryRun,
    force,
    reindex,
  });
  // The API repeats the file's warnings, without their lines.
  const ofApi = reply.warnings.filter((text) => !ofFile.some((known) => known.endsWith(text)));
  const warnings = [...ofFile, ...ofApi];
  if (options.json) return printJson({ ...reply, warnings, changes, dryRun });
  for (const warning of warnings) warn(warning);
  for (const edit of reply.overwritten ?? []) {
    warn(`${dryRun ? "Would overwrite" : "Overwrote"} an edit: ${describeEdit(edit)}`);
  }
  const { url } = connection;
  const amount = count(changes.length, "change");
  if (!reply.changed) print(`The config is applied to ${url} already. Nothing changed.`);
  else if (dryRun) print(`Would apply ${amount} to ${url}. Nothing changed.`);
  else print(`Applied ${amount} to ${url} as revision ${shortId(reply.revision)}.`);
  if (reindex && !dryRun)
    print("The lists are being rebuilt. Until that is done, filters are slower.");
}
