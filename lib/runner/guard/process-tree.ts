import { setTimeout as sleep } from "node:timers/promises";
import { exponentialBackoff } from "../../model/backoff.js";
import { unless } from "../../system/os-error.js";
import { allProcesses, type ProcessEntry, type ProcessTable } from "./process-table.js";

export interface TreeOptions {
  readonly table?: ProcessTable;
  /** Process groups that the runner started, and whose ids cannot have been reused yet. */
  readonly groups?: ReadonlySet<number>;
  /** Called with the reason when the tree cannot be emptied yet. The tree keeps trying. */
  readonly onTrouble?: (message: string) => void;
}

const pollMs = exponentialBackoff(2, 200);
const stuckAfterPolls = 30;

/**
 * The processes that provably belong to a mark: those that carry it, their descendants, the groups
 * that they lead, and any that were once seen to be one of these.
 */
export class ProcessTree {
  private known = new Map<number, string>();

  constructor(
    private readonly marks: readonly string[],
    private readonly options: TreeOptions = {},
  ) {}

  /** Several trees as one, so that one listing serves them all. */
  static union(trees: readonly ProcessTree[], options: TreeOptions): ProcessTree {
    const union = new ProcessTree(
      trees.flatMap(({ marks }) => marks),
      options,
    );
    union.known = new Map(trees.flatMap(({ known }) => [...known]));
    return union;
  }

  async listMembers(): Promise<ProcessEntry[]> {
    const entries = await this.list();
    const members = new Map<number, ProcessEntry>();
    const belongs = ({ pid, parent, group, startedAt, marks }: ProcessEntry): boolean =>
      members.has(parent) ||
      members.has(group) ||
      this.options.groups?.has(group) ||
      this.known.get(pid) === startedAt ||
      marks.some((mark) => this.marks.some((own) => mark.startsWith(own)));
    for (let size = -1; size < members.size; ) {
      size = members.size;
      for (const entry of entries) if (belongs(entry)) members.set(entry.pid, entry);
    }
    this.known = new Map([...members].map(([pid, { startedAt }]) => [pid, startedAt]));
    return [...members.values()];
  }

  /** Whether the tree empties by itself within `waitMs`. */
  async waitUntilEmpty(waitMs: number): Promise<boolean> {
    const deadline = performance.now() + waitMs;
    for (let poll = 0; (await this.listMembers()).length > 0; poll++) {
      const leftMs = deadline - performance.now();
      if (leftMs <= 0) return false;
      await sleep(Math.min(leftMs, pollMs(poll)));
    }
    return true;
  }

  /** Sends `signals`, and SIGKILL after `graceMs`. Resolves when no process is left. */
  async terminate(
    graceMs: number,
    signals: readonly NodeJS.Signals[] = ["SIGTERM"],
  ): Promise<void> {
    const members = await this.listMembers();
    if (members.length === 0) return;
    for (const name of signals) for (const { pid } of members) signal(pid, name);
    if (!(await this.waitUntilEmpty(graceMs))) await this.kill();
  }

  /** Resolves when no process is left, however long that takes. */
  async kill(): Promise<void> {
    for (let poll = 0; ; poll++) {
      const members = await this.listMembers();
      if (members.length === 0) return;
      // Killing a whole group works however fast its members fork.
      for (const { pid, group } of members) signal(pid === group ? -pid : pid, "SIGKILL");
      if (poll === stuckAfterPolls) {
        const pids = members.map(({ pid }) => pid).join(", ");
        this.options.onTrouble?.(`Cannot kill process ${pids}. Its locks last until it has gone.`);
      }
      await sleep(pollMs(poll));
    }
  }

  /** Retries a failed listing, as when descriptors run out. It must never count as an empty one. */
  private async list(): Promise<ProcessEntry[]> {
    for (let poll = 0; ; poll++) {
      try {
        return await (this.options.table ?? allProcesses)();
      } catch (error) {
        if (poll === 0)
          this.options.onTrouble?.(`Cannot list processes, and will try again: ${error}`);
        await sleep(pollMs(poll));
      }
    }
  }
}

/** A process that has gone needs no signal, and one that refuses it shows in the next listing. */
function signal(pid: number, name: NodeJS.Signals): void {
  unless(["ESRCH", "EPERM"], () => process.kill(pid, name));
}
