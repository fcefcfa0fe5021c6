import { createHash } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod";
import { Environment } from "../../model/config.js";
import { WorkspaceSpec } from "../../model/protocol.js";
import type { RunHost } from "../run-host.js";
import { entriesOf, readPlainFile } from "./files.js";

/** What the runner knows of a workspace that it made. It is kept where no sandbox can write. */
const WorkspaceRecord = z.object({
  spec: WorkspaceSpec,
  /** False while it is being made or removed. After a crash, files may then be missing. */
  whole: z.boolean(),
  provisioned: z.boolean(),
  /** The branch that it started from and is to be merged into, else a tag or a commit. */
  baseRef: z.string(),
  /** The last sandbox or plugin that it was open to. Its teardown command runs there too. */
  confinedBy: z.object(Environment.shape).nullable(),
});
export type WorkspaceRecord = z.infer<typeof WorkspaceRecord>;

/** Names a folder in a form that fits a file name or a container's label. */
export function folderId(path: string): string {
  return createHash("sha256").update(path).digest("hex").slice(0, 20);
}

/** Holds all that lasts just as long as the workspace: its record and its agents' homes. */
export function stateDirectory(host: RunHost, spec: WorkspaceSpec): string {
  return join(shelfOf(host, spec.kind), folderId(spec.path));
}

function shelfOf(host: RunHost, kind: WorkspaceSpec["kind"]): string {
  return join(host.root, "state", kind);
}

export function blankRecord(spec: WorkspaceSpec): WorkspaceRecord {
  const baseRef = spec.parentBranch ?? spec.strategy.baseRef ?? "";
  return { spec, whole: true, provisioned: false, baseRef, confinedBy: null };
}

/** Two installations that share a runner's data each have an APP-1, and both lead to one path. */
export function isForeign(record: WorkspaceRecord, spec: WorkspaceSpec): boolean {
  return record.spec.branch !== spec.branch;
}

export function readRecord(
  host: RunHost,
  spec: WorkspaceSpec,
): Promise<WorkspaceRecord | undefined> {
  return readFrom(stateDirectory(host, spec));
}

async function readFrom(directory: string): Promise<WorkspaceRecord | undefined> {
  const text = await readPlainFile(join(directory, "record.json"));
  return text === undefined ? undefined : WorkspaceRecord.parse(JSON.parse(text));
}

export async function writeRecord(host: RunHost, record: WorkspaceRecord): Promise<void> {
  const file = join(stateDirectory(host, record.spec), "record.json");
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  // Not `writeWholeFile`, whose flush would hold up the runner's other runs on a busy disk.
  await writeFile(`${file}.new`, JSON.stringify(record), { flush: true });
  await rename(`${file}.new`, file);
}

/** Every ephemeral workspace on this runner's disk, whether its run is live or not. */
export async function listEphemeral(host: RunHost): Promise<WorkspaceSpec[]> {
  const shelf = shelfOf(host, "ephemeral");
  const entries = await entriesOf(shelf);
  const records = await Promise.all(entries.map(({ name }) => readFrom(join(shelf, name))));
  return records.flatMap((record) => (record ? [record.spec] : []));
}
