/**
 * What a runner keeps on disk for its successor: a folder for each lease, with the lease's identity
 * and its unacknowledged results. Nothing is flushed to the disk, since after a power cut the lease
 * has lapsed and the control plane would ignore the results.
 */
import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { dayMs } from "../../model/duration.js";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import { FinishRequest } from "../../model/protocol.js";
import { hasCode, machineFaultCodes, unless } from "../../system/os-error.js";
import { writeWholeFile } from "../../system/whole-file.js";
import { fence, type LeaseIdentity } from "../guard/fence.js";
import { leaseMarkPattern } from "../guard/marks.js";
import type { AbandonedLease, ResultStore, RunReport } from "../ports.js";
import { removeTree } from "./files.js";
import { isLeaseAlive } from "./liveness-socket.js";

const LeaseFile = z.object({
  lockDirectory: z.string(),
  mark: z.string().regex(leaseMarkPattern),
  /** The host name and PID namespace. Containers and hosts can share a data directory. */
  processSpace: z.string(),
});
const SavedResult = FinishRequest.extend({ runId: z.uuid() });

const leaseFileName = "lease.json";
const suffixes = { result: ".result.json", provisional: ".provisional.json" } as const;
/** A lease's folder is touched by each of its runs, and no run lasts this long. */
const abandonedAfterMs = 8 * dayMs;

type ReportKind = keyof typeof suffixes;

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

  /** Call this after the liveness socket is open, and before any process starts. */
  record(leaseId: string, { lockDirectory, mark }: LeaseIdentity): void {
    mkdirSync(this.folderOf(leaseId), { recursive: true, mode: 0o700 });
    const lease = { lockDirectory, mark, processSpace: this.processSpace };
    writeWholeFile(join(this.folderOf(leaseId), leaseFileName), JSON.stringify(lease));
  }

  save(report: RunReport, kind: ReportKind = "result"): void {
    const file = this.fileOf(report, kind);
    this.tolerate("save a result", () => writeWholeFile(file, JSON.stringify(report)));
  }

  remove(report: RunReport): void {
    this.tolerate("remove a result", () => {
      for (const kind of ["provisional", "result"] as const) {
        rmSync(this.fileOf(report, kind), { force: true });
      }
    });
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
        if (await isLeaseAlive(lease)) continue;
        await fence(lease);
      } else if (isUntouchedFor(folder, abandonedAfterMs)) await this.forgetLease(leaseId);
      const read = (kind: ReportKind): RunReport[] =>
        (unless(["ENOENT"], () => readdirSync(folder)) ?? [])
          .filter((name) => name.endsWith(suffixes[kind]))
          .flatMap((name) => this.read(join(folder, name), SavedResult) ?? []);
      // A run under another machine's lease may be alive. A result replaces a provisional one.
      const all = [...(isLocal ? read("provisional") : []), ...read("result")];
      const reports = [...new Map(all.map((report) => [report.claimId, report])).values()];
      abandoned.push({ leaseId, reports, isEmpty: isLocal });
    }
    return abandoned;
  }

  private fileOf({ leaseId, claimId }: RunReport, kind: ReportKind): string {
    return join(this.folderOf(leaseId), `${claimId}${suffixes[kind]}`);
  }

  private read<T>(file: string, schema: z.ZodType<T>): T | undefined {
    try {
      return schema.parse(JSON.parse(readFileSync(file, "utf8")));
    } catch (error) {
      // A fault of the machine does not mean that the file is damaged, so it must be read later.
      if (hasCode(error, ...machineFaultCodes)) throw error;
      if (!hasCode(error, "ENOENT")) this.log.warn("Ignored a damaged file. Delete it", { file });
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
