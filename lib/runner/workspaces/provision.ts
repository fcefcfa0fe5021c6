/** Makes a worktree ready for its agent: copied files, content filters and `provisionCommand`. */
import type { RunEnvironment } from "../environments/run-environment.js";
import { invalidWorkspace } from "../git/git.js";
import type { GitData } from "../git/git-data.js";
import { runCommand } from "./commands.js";
import { copyFiles } from "./copy-files.js";
import { applyFilters } from "./filters.js";
import { type WorkspaceRecord, writeRecord } from "./record.js";

/** Each finished step is recorded, so the next run does only the steps that are left. */
export async function provision(
  environment: RunEnvironment,
  isConfined: boolean,
  data: GitData,
  stored: WorkspaceRecord,
): Promise<void> {
  const { context } = environment;
  const { checkout, strategy } = stored.spec;
  let record = stored;
  async function save(changes: Partial<WorkspaceRecord>): Promise<void> {
    record = { ...record, ...changes };
    await writeRecord(context, record);
  }
  async function filter(): Promise<string | undefined> {
    if (!record.awaitsFilters) return undefined;
    const problem = await applyFilters(environment, data);
    if (problem === undefined) await save({ awaitsFilters: false });
    return problem;
  }

  const patterns = strategy.copyFiles?.filter((pattern) => !record.copied.includes(pattern)) ?? [];
  const copied =
    checkout && patterns.length > 0 && (await copyFiles(context, checkout.path, data, patterns));
  if (copied && copied.length > 0) await save({ copied: [...record.copied, ...copied] });

  let problem = await filter();
  const command = strategy.provisionCommand;
  if (command !== undefined && command !== record.provisionedWith) {
    // A command that fails half-way may have undone the one before it.
    if (record.provisionedWith) await save({ provisionedWith: null });
    await runCommand(environment, record, "provisionCommand");
    await save({ provisioned: true, provisionedWith: command });
    problem = await filter();
  }
  if (problem === undefined) return;
  const message = `A content filter failed in ${data.workTree}: ${problem}\n`;
  if (!isConfined) {
    throw invalidWorkspace(`${message}Give it its key or its program in provisionCommand.`);
  }
  // The filter's program may be hidden from the run on purpose, and most work does not need it.
  context.log(`${message}Its files are left as they are stored.`);
  await save({ awaitsFilters: false });
}
