/** The machine's live processes: from /proc on Linux, and from `ps` elsewhere. */
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { unless } from "../../system/os-error.js";
import { markInEnvironment, markInLimits } from "./marks.js";

export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** Tells the process from a later one with the same id. */
  readonly startedAt: string;
  readonly marks: readonly string[];
}

/** Lists at least every live process that was born after the table was opened. */
export type ProcessTable = () => Promise<ProcessEntry[]>;

/** Process ids cannot wrap around within this many forks. */
const forksWithoutWrap = 2_000;
const maxListings = 8;

export const allProcesses: ProcessTable = async () =>
  process.platform === "linux" ? listFromProc(0) : listFromPs();

/** Lists only newer processes, so a short run need not read about every process on the machine. */
export function processesFromNow(): ProcessTable {
  const before = process.platform === "linux" && unless(["EMFILE", "ENFILE"], readForkCounters);
  if (!before) return allProcesses;
  return async () => {
    const entries = listFromProc(before.lastPid);
    const now = readForkCounters();
    const inOrder =
      now && now.lastPid >= before.lastPid && now.forks - before.forks < forksWithoutWrap;
    return inOrder ? entries : listFromProc(0);
  };
}

function readForkCounters(): { lastPid: number; forks: number } | undefined {
  const lastPid = Number(readProc("sys/kernel/ns_last_pid"));
  const forks = Number(/^processes (\d+)/m.exec(readProc("stat"))?.[1]);
  return lastPid > 0 && forks > 0 ? { lastPid, forks } : undefined;
}

function listFromProc(abovePid: number): ProcessEntry[] {
  const entries: ProcessEntry[] = [];
  const seen = new Set<number>();
  // A process that forks and exits while the list is read leaves a child that is not on it.
  for (let listing = 0, missed = true; missed && listing < maxListings; listing++) {
    missed = false;
    for (const pid of readdirSync("/proc").map(Number)) {
      if (!(pid > abovePid) || seen.has(pid)) continue;
      seen.add(pid);
      const entry = readEntry(pid);
      if (entry) entries.push(entry);
      else missed = true;
    }
  }
  return entries;
}

function readEntry(pid: number): ProcessEntry | undefined {
  const marks = [
    markInLimits(readProc(`${pid}/limits`)),
    markInEnvironment(readProc(`${pid}/environ`)),
  ].filter((mark) => mark !== undefined);
  // `stat` is read last, so a process that exits during these reads is not taken for unmarked.
  const stat = readProc(`${pid}/stat`);
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [state, parent, group] = fields;
  const [threads, , startedAt] = fields.slice(17);
  // A process whose first thread has ended shows as a zombie while its other threads work on.
  const isDead = (state === "Z" || state === "X") && Number(threads) <= 1;
  if (startedAt === undefined || isDead) return undefined;
  return { pid, parent: Number(parent), group: Number(group), startedAt, marks };
}

/** Empty if the process has gone, or is another user's. */
function readProc(path: string): string {
  const read = (): string => readFileSync(`/proc/${path}`, "utf8");
  return unless(["ENOENT", "ESRCH", "EACCES", "EPERM"], read) ?? "";
}

const psLine = /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\w+ +\w+ +\d+ [\d:]+ \d+) (.*)$/gm;

export async function listFromPs(): Promise<ProcessEntry[]> {
  const everyoneWithEnvironment = process.platform === "darwin" ? "-axwwE" : "axwwe";
  const { stdout } = await promisify(execFile)(
    "/bin/ps",
    [everyoneWithEnvironment, "-o", "pid=,ppid=,pgid=,stat=,lstart=,command="],
    { env: { LC_ALL: "C", TZ: "UTC" }, maxBuffer: 2 ** 28 },
  );
  return [...stdout.matchAll(psLine)]
    .filter(([, , , , state]) => !state?.startsWith("Z"))
    .map(([, pid, parent, group, , startedAt = "", command = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      startedAt,
      marks: [markInEnvironment(command)].filter((mark) => mark !== undefined),
    }));
}
