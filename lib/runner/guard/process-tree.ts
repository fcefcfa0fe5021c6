import { setTimeout as sleep } from "node:timers/promises";
import { unless } from "./os-error.js";
import { allProcesses, type ProcessEntry, type ProcessTable } from "./process-table.js";

export interface TreeOptions {
  readonly table?: ProcessTable;
  /** Process groups that the runner started, and whose ids cannot have been reused yet. */
  readonly groups?: ReadonlySet<number>;
  /** Trees within this one, whose knowledge it starts from. */
  readonly kin?: readonly ProcessTree[];
  /** Told once of processes that outlive SIGKILL, such as another user's. */
  readonly onStuck?: (pids: number[]) => void;
}

const longestPollMs = 200;
const stuckAfterPolls = 30;

/**
 * The processes that provably belong to a mark: those that carry it, their descendants, the groups
 * that they lead, and any that were once seen to be one of these.
 */
export class ProcessTree {
  private known: Map<number, string>;

  constructor(
    private readonly mark: string,
    private readonly options: TreeOptions = {},
  ) {
    this.known = new Map(options.kin?.flatMap(({ known }) => [...known]));
  }

  async members(): Promise<ProcessEntry[]> {
    const entries = await (this.options.table ?? allProcesses)();
    const members = new Map<number, ProcessEntry>();
    const belongs = ({ pid, parent, group, startedAt, marks }: ProcessEntry) =>
      members.has(parent) ||
      members.has(group) ||
      this.options.groups?.has(group) ||
      this.known.get(pid) === startedAt ||
      marks.some((mark) => mark.startsWith(this.mark));
    for (let size = -1; size < members.size; ) {
      size = members.size;
      for (const entry of entries) if (belongs(entry)) members.set(entry.pid, entry);
    }
    this.known = new Map([...members].map(([pid, { startedAt }]) => [pid, startedAt]));
    return [...members.values()];
  }

  /** Whether the tree empties by itself within `waitMs`. */
  async empties(waitMs: number): Promise<boolean> {
    const deadline = performance.now() + waitMs;
    for (let poll = 0; (await this.members()).length > 0; poll++) {
      const leftMs = deadline - performance.now();
      if (leftMs <= 0) return false;
      await sleep(Math.min(leftMs, pollMs(poll)));
    }
    return true;
  }

  /** Sends SIGTERM, and SIGKILL after `graceMs`. Resolves when no process is left. */
  async terminate(graceMs: number): Promise<void> {
    const members = await this.members();
    if (members.length === 0) return;
    for (const { pid } of members) signal(pid, "SIGTERM");
    if (!(await this.empties(graceMs))) await this.kill();
  }

  /** Resolves when no process is left, however long that takes. */
  async kill(): Promise<void> {
    for (let poll = 0; ; poll++) {
      const members = await this.members();
      if (members.length === 0) return;
      // A group dies as one, however fast its members fork.
      for (const { pid, group } of members) signal(pid === group ? -pid : pid, "SIGKILL");
      if (poll === stuckAfterPolls) this.options.onStuck?.(members.map(({ pid }) => pid));
      await sleep(pollMs(poll));
    }
  }
}

function pollMs(poll: number): number {
  return Math.min(2 ** (poll + 1), longestPollMs);
}

/** A process that has gone needs no signal, and one that refuses it shows in the next listing. */
function signal(pid: number, name: NodeJS.Signals): void {
  unless(["ESRCH", "EPERM"], () => process.kill(pid, name));
}
