/** Tells a failure of the machine from a failure of the run that met it. */
import { randomUUID } from "node:crypto";
import {
  closeSync,
  existsSync,
  openSync,
  readFileSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { lookUp } from "../../model/fields.js";
import { causesOf } from "../../model/log.js";
import { systemCodeOf, unless } from "../../system/os-error.js";

const noDescriptors = "The runner has run out of file descriptors.";
const sentences: Readonly<Record<string, string>> = {
  ENOSPC: "A disk of the runner is full.",
  EDQUOT: "The runner's user has reached a disk quota.",
  EMFILE: noDescriptors,
  ENFILE: noDescriptors,
  ENOMEM: "The runner's machine is out of memory.",
  EAGAIN: "The runner's machine cannot start another process.",
  EIO: "A disk of the runner reports I/O errors.",
};

/** Git and the shell report those errors only in these words. */
const codesByWords = {
  "No space left on device": "ENOSPC",
  "Disk quota exceeded": "EDQUOT",
  "Too many open files": "EMFILE",
  "Cannot allocate memory": "ENOMEM",
} as const;

/** A disk counts as full below this, since a failed write deletes its file and frees a little. */
const reserve = { bytes: 16 * 1024 * 1024, share: 0.01 };
const descriptorsForRun = 16;

export class Shortages {
  /** The last workspace that was found on a full disk. Probes include it until it has room. */
  private fullWorkspace: string | undefined;
  private oomKills = countOomKills();

  /** `directories` are the runner's own, which every run writes. */
  constructor(private readonly directories: readonly string[]) {}

  /** The shortage that a probe finds now, or else the one that caused `error`. */
  readonly find = (error?: unknown): string | undefined => this.probe() ?? shortageBehind(error);

  /** Whether the disk of a run's folder is full. The folder need not exist yet. */
  findInWorkspace(path: string): string | undefined {
    if (!isFull(path)) return undefined;
    this.fullWorkspace = path;
    return fullDisk(path);
  }

  /** Use this only on the output of Wakelock's own commands. An agent could quote these words. */
  findInOutput(text: string): string | undefined {
    const [, code] = Object.entries(codesByWords).find(([words]) => text.includes(words)) ?? [];
    return code && sentences[code];
  }

  /** Call this after a SIGKILL. It checks for any out-of-memory kill since the last call. */
  findOomKill(): string | undefined {
    const before = this.oomKills;
    this.oomKills = countOomKills();
    return this.oomKills > before ? sentences.ENOMEM : undefined;
  }

  private probe(): string | undefined {
    if (this.fullWorkspace && isFull(this.fullWorkspace)) return fullDisk(this.fullWorkspace);
    this.fullWorkspace = undefined;
    for (const directory of this.directories) {
      const problem = isFull(directory) ? fullDisk(directory) : tryWriting(directory);
      if (problem) return problem;
    }
    return tryOpening();
  }
}

function fullDisk(path: string): string {
  return `The disk that holds ${path} is full.`;
}

function shortageBehind(error: unknown): string | undefined {
  return causesOf(error)
    .map((each) => lookUp(sentences, systemCodeOf(each) ?? null))
    .find((sentence) => sentence !== undefined);
}

function findNearestExisting(path: string): string {
  return existsSync(path) || dirname(path) === path ? path : findNearestExisting(dirname(path));
}

function isFull(path: string): boolean {
  const unknown = ["ENOENT", "ENOTDIR", "EACCES", "ENOSYS", "EIO", "ESTALE"];
  const disk = unless(unknown, () => statfsSync(findNearestExisting(path)));
  // An image such as squashfs has no free block and no free inode, and was never writable.
  if (!disk || (disk.bfree === 0 && disk.ffree === 0)) return false;
  const leastBytes = Math.min(reserve.bytes, disk.blocks * disk.bsize * reserve.share);
  return disk.bavail * disk.bsize < leastBytes || (disk.files > 0 && disk.ffree === 0);
}

/** Finds what `statfs` does not show: a quota, a failing disk, or one that was made read-only. */
function tryWriting(directory: string): string | undefined {
  const file = join(directory, `.wakelock-probe-${randomUUID()}`);
  try {
    writeFileSync(file, "probe");
    rmSync(file);
    return undefined;
  } catch (error) {
    if (systemCodeOf(error) === "EROFS") return `The disk that holds ${directory} is read-only.`;
    unless(["EIO"], () => existsSync(file) && rmSync(file));
    return systemCodeOf(error) === "ENOSPC" ? fullDisk(directory) : shortageBehind(error);
  }
}

function tryOpening(): string | undefined {
  const opened: number[] = [];
  try {
    while (opened.length < descriptorsForRun) opened.push(openSync(devNull, "r"));
    return undefined;
  } catch (error) {
    return shortageBehind(error);
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

/** Zero on any system but Linux. */
function countOomKills(): number {
  const text = unless(["ENOENT", "EACCES", "EMFILE"], () => readFileSync("/proc/vmstat", "utf8"));
  return Number(/^oom_kill (\d+)/m.exec(text ?? "")?.[1] ?? 0);
}
