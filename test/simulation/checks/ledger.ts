/** The table as the checkers see it: plain records, and what each commit changed. */
import { Config } from "../../../lib/model/config.js";
import type { Installation, OutboxJob } from "../../../lib/model/stored/installation.js";
import type { Comment, Issue } from "../../../lib/model/stored/issue.js";
import type * as resources from "../../../lib/model/stored/resources.js";
import type { Run } from "../../../lib/model/stored/run.js";
import type { Wake } from "../../../lib/model/stored/wake.js";
import type { Stage } from "../world/stage.js";
import type { Write } from "../world/table.js";

interface Records {
  installation: Installation;
  revision: { config: Config };
  // The keys are the stored names: `chore` is an outbox job, `line` a wait queue's row, and
  // `errand` a runner task.
  chore: OutboxJob;
  issue: Issue;
  comment: Comment;
  wake: Wake;
  run: Run;
  folder: resources.Folder;
  slot: { id: string; runId: string };
  line: { runId: string };
  lineTimer: { dueAt: number };
  gate: resources.Gate;
  tally: resources.Tally;
  lease: resources.Lease;
  worktree: resources.Worktree;
  errand: resources.RunnerTask;
}
type Kind = keyof Records;

export interface Change<T> {
  readonly before: T | undefined;
  readonly after: T | undefined;
}

const emptyConfig = Config.parse({});
const none: never[] = [];

export class Commit {
  readonly changes = new Map<string, (Change<unknown> & { id: string })[]>();

  constructor(
    private readonly ledger: Ledger,
    readonly size: number,
  ) {}

  of<K extends Kind>(kind: K): Change<Records[K]>[] {
    return (this.changes.get(kind) ?? none) as Change<Records[K]>[];
  }

  /** The records that were put, each with what it replaced. */
  puts<K extends Kind>(kind: K): [after: Records[K], before: Records[K] | undefined][] {
    return this.of(kind).flatMap(({ before, after }) => (after ? [[after, before] as const] : []));
  }

  /** The runs that came into this status. */
  became(status: Run["status"]): Run[] {
    const runs = this.of("run").filter(
      ({ before, after }) => after?.status === status && before?.status !== status,
    );
    return runs.map(({ after }) => after!);
  }

  /** A record as it was just before. */
  was<K extends Kind>(kind: K, id: string | null | undefined): Records[K] | undefined {
    const change = this.changes.get(kind)?.find((each) => each.id === id);
    return change ? (change.before as Records[K]) : this.ledger.get(kind, id);
  }
}

export class Ledger {
  /** The runs that are claimed or running, and those that are queued, deferred or parked. */
  readonly live = new Map<string, Run>();
  readonly waiting = new Map<string, Run>();
  /** When each run was last claimed, by the true clock. */
  readonly claimedAt = new Map<string, number>();
  /** When each run was created and each gate was last written, by the true clock. */
  readonly createdAt = new Map<string, number>();
  readonly changedAt = new Map<string, number>();
  /** Runs that an operator asked to cancel, which the table does not record of a parked one. */
  readonly cancelled = new Set<string>();
  private readonly kinds = new Map<string, Map<string, unknown>>();

  constructor(private readonly stage: Stage) {}

  get config(): Config {
    return this.configOf(this.get("installation", "current")?.revision);
  }

  configOf(revision: string | null | undefined): Config {
    return this.get("revision", revision)?.config ?? emptyConfig;
  }

  get<K extends Kind>(kind: K, id: string | null | undefined): Records[K] | undefined {
    return this.kinds.get(kind)?.get(id ?? "") as Records[K] | undefined;
  }

  all<K extends Kind>(kind: K): Records[K][] {
    return [...(this.kinds.get(kind)?.values() ?? [])] as Records[K][];
  }

  liveWhere(test: (run: Run) => boolean): Run[] {
    return [...this.live.values()].filter(test);
  }

  record(writes: readonly Write[]): Commit {
    const commit = new Commit(this, writes.length);
    for (const { key, item } of writes) {
      const cut = key.pk.indexOf("#");
      const kind = key.pk.slice(0, cut);
      const id = key.pk.slice(cut + 1) + (key.sk === "-" ? "" : `/${key.sk}`);
      const records = this.kinds.get(kind) ?? new Map();
      const change = { id, before: records.get(id), after: item && JSON.parse(item.data) };
      this.kinds.set(kind, records);
      if (item) records.set(id, change.after);
      else records.delete(id);
      commit.changes.set(kind, [...(commit.changes.get(kind) ?? none), change]);
    }
    for (const { id } of commit.changes.get("gate") ?? none)
      this.changedAt.set(id, this.stage.time.now);
    for (const [run, before] of commit.puts("run")) {
      if (!before) this.createdAt.set(run.id, this.stage.time.now);
      const isWaiting = run.status === "queued" || run.status === "deferred" || run.awaitsRecovery;
      keep(this.live, run, run.status === "claimed" || run.status === "running");
      keep(this.waiting, run, isWaiting);
    }
    for (const run of commit.became("claimed")) this.claimedAt.set(run.id, this.stage.time.now);
    return commit;
  }
}

function keep(runs: Map<string, Run>, run: Run, belongs: boolean): void {
  if (belongs) runs.set(run.id, run);
  else runs.delete(run.id);
}

export function isOpen(issue: Issue | undefined): boolean {
  return issue !== undefined && issue.status !== "done" && issue.status !== "cancelled";
}
