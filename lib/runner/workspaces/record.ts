import { readdirSync, readFileSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod";
import { TolerantEnvironment, WorkspaceSpec } from "../../model/protocol.js";
import { unless } from "../../system/os-error.js";
import { folderId } from "../machine/data-directories.js";
import { readPlainFile } from "../machine/files.js";
import type { RunContext } from "../processes/run-context.js";

/** What the runner knows of a workspace that it made. No sandbox can write this file. */
const WorkspaceRecord = z.object({
  spec: WorkspaceSpec,
  /** False while it is being made or removed. After a crash, files may then be missing. */
  whole: z.boolean(),
  /** Whether a `provisionCommand` has ever succeeded in it. */
  provisioned: z.boolean(),
  /** The `provisionCommand` that ran last, if it succeeded. */
  provisionedWith: z.string().nullish(),
  /** The patterns of `copyFiles` that have been copied. */
  copied: z.array(z.string()).default([]),
  /** Some files are checked out as they are stored, without their content filter. */
  awaitsFilters: z.boolean().default(false),
  /** The branch that it started from and is to be merged into, else a tag or a commit. */
  baseRef: z.string(),
  /** The last environment that confined a run in it. Its teardown command runs there too. */
  confinedBy: TolerantEnvironment.nullable(),
});
export type WorkspaceRecord = z.infer<typeof WorkspaceRecord>;

const recordName = "record.json";

/** The folder for what lasts as long as the workspace: its record and its agents' homes. */
export function stateDirectory(context: RunContext, spec: WorkspaceSpec): string {
  return join(context.directories.root, "state", spec.kind, folderId(spec.path));
}

export function blankRecord(spec: WorkspaceSpec): WorkspaceRecord {
  const baseRef = spec.parentBranch ?? spec.strategy.baseRef ?? "";
  const progress = { provisioned: false, provisionedWith: null, copied: [], awaitsFilters: false };
  return { spec, whole: true, ...progress, baseRef, confinedBy: null };
}

/** Two installations that share a data directory can each have an APP-1, with the same path. */
export function isForeign(record: WorkspaceRecord, spec: WorkspaceSpec): boolean {
  return record.spec.branch !== spec.branch;
}

export function recordFile(context: RunContext, spec: WorkspaceSpec): string {
  return join(stateDirectory(context, spec), recordName);
}

/** Undefined if there is none, or if it is damaged. The caller then goes by what is on the disk. */
export async function readRecord(
  context: RunContext,
  spec: WorkspaceSpec,
): Promise<WorkspaceRecord | undefined> {
  const text = await readPlainFile(recordFile(context, spec));
  return text === undefined ? undefined : parseRecord(text);
}

function parseRecord(text: string): WorkspaceRecord | undefined {
  try {
    const record = WorkspaceRecord.parse(JSON.parse(text));
    if (record.provisionedWith !== undefined || !record.provisioned) return record;
    // An older runner's record has the command only in the spec that it was written with.
    return { ...record, provisionedWith: record.spec.strategy.provisionCommand ?? null };
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof z.ZodError) return undefined;
    throw error;
  }
}

export async function writeRecord(context: RunContext, record: WorkspaceRecord): Promise<void> {
  const file = recordFile(context, record.spec);
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  // Not `writeWholeFile`, whose flush would hold up the runner's other runs on a busy disk.
  await writeFile(`${file}.new`, JSON.stringify(record), { flush: true });
  await rename(`${file}.new`, file);
}

/** The records of one kind on this runner's disk, in use or not, and the files that are damaged. */
export function listRecords(
  root: string,
  kind: WorkspaceSpec["kind"],
): { records: WorkspaceRecord[]; damaged: string[] } {
  const folder = join(root, "state", kind);
  const [records, damaged]: [WorkspaceRecord[], string[]] = [[], []];
  for (const name of unless(["ENOENT"], () => readdirSync(folder)) ?? []) {
    const file = join(folder, name, recordName);
    const text = unless(["ENOENT", "ENOTDIR", "EISDIR"], () => readFileSync(file, "utf8"));
    const record = text === undefined ? undefined : parseRecord(text);
    if (record) records.push(record);
    else if (text !== undefined) damaged.push(file);
  }
  return { records, damaged };
}
