/**
 * What a runner keeps on disk for its successor: a folder for each lease, with where its processes
 * can be found and the results that have not been acknowledged. Nothing is synced to the disk,
 * since after a power cut the lease has lapsed and the control plane would ignore them.
 */
import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { dayMs } from "../../model/duration.js";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import { FinishRequest } from "../../model/protocol.js";
import { hasCode, unless } from "../../system/os-error.js";
import { writeWholeFile } from "../../system/whole-file.js";
import { type Footprint, fence } from "../guard/fence.js";
import { leaseMarkPattern } from "../guard/marks.js";
import type { AbandonedLease, Report, ResultStore } from "../ports.js";
import { removeTree } from "../workspaces/files.js";
import { isBeaconUp } from "./beacon.js";

const LeaseFile = z.object({
  lockDirectory: z.string(),
  mark: z.string().regex(leaseMarkPattern),
  /** Whose processes these are. Containers and hosts can share a data directory. */
  processSpace: z.string(),
});
const ResultFile = FinishRequest.extend({ runId: z.uuid() });

const leaseFileName = "lease.json";
const resultSuffix = ".result.json";
/** Longer than any run, each of which touches its lease's folder. */
const abandonedAfterMs = 8 * dayMs;

export class SavedLeases implements ResultStore {
  private readonly processSpace = [
    hostname(),
    unless(["ENOENT", "EACCES"], () => readlinkSync("/proc/self/ns/pid")),
  ].join(" ");

  constructor(
    private readonly directory: string,
    private readonly log: Log,
  ) {}

  folderOf(leaseId: string): string {
    return join(this.directory, leaseId);
  }

  /** Call it with the beacon up, and before any process starts. */
  record(leaseId: string, { lockDirectory, mark }: Footprint): void {
    mkdirSync(this.folderOf(leaseId), { recursive: true, mode: 0o700 });
    const lease = { lockDirectory, mark, processSpace: this.processSpace };
    writeWholeFile(join(this.folderOf(leaseId), leaseFileName), JSON.stringify(lease));
  }

  save(report: Report): void {
    this.tolerate("save a result", () =>
      writeWholeFile(this.fileOf(report), JSON.stringify(report)),
    );
  }

  remove(report: Report): void {
    this.tolerate("remove a result", () => rmSync(this.fileOf(report), { force: true }));
  }

  async forgetLease(leaseId: string): Promise<void> {
    await removeTree(this.folderOf(leaseId)).catch((error: unknown) =>
      this.log.warn("Cannot remove an old lease's folder", { error: messageOf(error) }),
    );
  }

  async recover(): Promise<AbandonedLease[]> {
    const abandoned: AbandonedLease[] = [];
    const names = unless(["ENOENT"], () => readdirSync(this.directory)) ?? [];
    for (const leaseId of names.filter((name) => z.uuid().safeParse(name).success)) {
      const folder = this.folderOf(leaseId);
      const lease = this.read(join(folder, leaseFileName), LeaseFile);
      const isLocal = lease?.processSpace === this.processSpace;
      if (lease && isLocal) {
        if (await isBeaconUp(lease)) continue;
        await fence(lease);
      } else if (isUntouchedFor(folder, abandonedAfterMs)) await this.forgetLease(leaseId);
      const reports = (unless(["ENOENT"], () => readdirSync(folder)) ?? [])
        .filter((name) => name.endsWith(resultSuffix))
        .flatMap((name) => this.read(join(folder, name), ResultFile) ?? []);
      abandoned.push({ leaseId, reports, isEmpty: isLocal });
    }
    return abandoned;
  }

  private fileOf({ leaseId, claimId }: Report): string {
    return join(this.folderOf(leaseId), `${claimId}${resultSuffix}`);
  }

  private read<T>(file: string, schema: z.ZodType<T>): T | undefined {
    try {
      return schema.parse(JSON.parse(readFileSync(file, "utf8")));
    } catch (error) {
      if (!hasCode(error, "ENOENT")) this.log.warn("Ignored a damaged file", { file });
      return undefined;
    }
  }

  /** A full disk must not keep a result from being reported. */
  private tolerate(what: string, write: () => void): void {
    try {
      write();
    } catch (error) {
      this.log.warn(`Cannot ${what} on disk`, { error: messageOf(error) });
    }
  }
}

function isUntouchedFor(path: string, ms: number): boolean {
  return Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > ms;
}
