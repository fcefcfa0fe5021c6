/** The table port in memory, with all that DynamoDB's consistency allows to go wrong. */
import { checkCommit, targetOf } from "../../../lib/plane/ports/limits.js";
import type * as port from "../../../lib/plane/ports/table.js";
import { type Injection, injected } from "./faults.js";
import type { Stage } from "./stage.js";

type Partition = Map<string, port.Item>;
type Outcome = "committed" | "conflict";

export interface Write {
  readonly key: port.Key;
  readonly item: port.Item | undefined;
}

const longestTearMs = 300;
/** Commits of this size and over are counted, to show how near the limit any comes. */
const crowdedActions = 15;

export class MemoryTable implements port.Table {
  /** Commits that lost to another, apart from injected conflicts. */
  conflicts = 0;
  private readonly partitions = new Map<string, Partition>();
  /** Each write to an item that is or was in an index, so that an index can be read as it was. */
  private readonly history: { at: number; name: string; before: port.Item | undefined }[] = [];
  private readonly indexed = new Map<string, port.Item>();
  private readonly counters = new Map<string, number>();

  constructor(
    private readonly stage: Stage,
    private readonly onCommit: (writes: Write[]) => void,
  ) {}

  get(key: port.Key): Promise<port.Item | undefined> {
    return this.stage.call({ kind: "get", target: key.pk }, () => this.find(key));
  }

  getMany(keys: readonly port.Key[]): Promise<(port.Item | undefined)[]> {
    const read = () => keys.map((key) => this.find(key));
    return this.stage.call({ kind: "query", target: keys[0]?.pk ?? "" }, async (injection) => {
      const first = read();
      if (injection?.fault !== "torn read") return first;
      await this.stage.time.sleep(injection.ms % longestTearMs);
      return read().map((later, index) => this.stage.random.pick([first[index], later]));
    });
  }

  query(query: port.Query): Promise<port.Item[]> {
    return this.stage.call({ kind: "query", target: query.pk }, (injection) =>
      injection?.fault === "torn read"
        ? this.tear(query.pk, injection).then((torn) => pageOf(torn, query))
        : pageOf(this.partitions.get(query.pk), query),
    );
  }

  list({ position, name, before, limit }: port.ListQuery): Promise<port.ListEntry[]> {
    return this.stage.call({ kind: "index", target: name }, (injection) =>
      this.index(injection)
        .filter(({ listed }) => listed?.names[position] === name)
        .map(({ pk, sk, listed }) => ({ pk, sk, order: listed!.order }))
        .filter(({ order }) => before === undefined || order < before)
        .sort((a, b) => (a.order < b.order ? 1 : -1))
        .slice(0, limit),
    );
  }

  due({ shard, until, after, limit }: port.DueQuery): Promise<port.DueEntry[]> {
    const order = (a: port.DueEntry, b: port.DueEntry) =>
      a.at - b.at || Number(a.pk > b.pk) - Number(a.pk < b.pk);
    return this.stage.call({ kind: "index", target: "due" }, (injection) =>
      this.index(injection)
        .filter(({ due }) => due?.shard === shard && due.at <= until)
        .map(({ pk, sk, due }) => ({ pk, sk, at: due!.at }))
        .filter((entry) => !after || order(after, entry) < 0)
        .sort(order)
        .slice(0, limit),
    );
  }

  increment({ pk }: port.Key, by = 1): Promise<number> {
    return this.stage.call({ kind: "get", target: pk }, () => {
      this.counters.set(pk, (this.counters.get(pk) ?? 0) + by);
      return this.counters.get(pk)!;
    });
  }

  commit(commit: port.Commit): Promise<Outcome> {
    const keys = commit.actions.map((action) => targetOf(action).pk);
    try {
      checkCommit(commit);
    } catch (error) {
      this.stage.fail("limits", `${error} It has: ${keys.join(", ")}`);
    }
    if (keys.length >= crowdedActions) this.stage.reach(`commit: ${keys.length} actions`);
    return this.stage.call<Outcome>({ kind: "commit", target: keys[0]!, commit }, (injection) => {
      if (injection?.fault === "conflict") return "conflict";
      if (injection?.fault === "commit's reply lost") this.apply(commit);
      else if (injection?.fault !== "commit lands late") return this.apply(commit);
      else this.stage.time.after(injection.ms, () => this.apply(commit));
      return Promise.reject(new Error(injected));
    });
  }

  private find({ pk, sk }: port.Key): port.Item | undefined {
    return this.partitions.get(pk)?.get(sk);
  }

  private apply({ actions }: port.Commit): Outcome {
    const writes: Write[] = [];
    for (const action of actions) {
      const key = targetOf(action);
      if (!meets(this.find(key), action.expected)) {
        this.conflicts++;
        return "conflict";
      }
      if (action.type === "check") continue;
      writes.push({ key, item: action.type === "put" ? action.item : undefined });
    }
    for (const write of writes) this.write(write);
    this.onCommit(writes);
    return "committed";
  }

  private write({ key: { pk, sk }, item }: Write): void {
    const partition: Partition = this.partitions.get(pk) ?? new Map();
    this.partitions.set(pk, partition);
    if (item) partition.set(sk, item);
    else partition.delete(sk);

    const before = this.indexed.get(pk);
    if (item?.due || item?.listed) this.indexed.set(pk, item);
    else if (!this.indexed.delete(pk)) return;
    this.history.push({ at: this.stage.time.now, name: pk, before });
  }

  /** Reads each item now or a moment later, so a commit in between can show in part. */
  private async tear(pk: string, { ms }: Injection): Promise<Partition> {
    const first = new Map(this.partitions.get(pk));
    await this.stage.time.sleep(ms % longestTearMs);
    const later: Partition = this.partitions.get(pk) ?? first;
    const torn: Partition = new Map();
    for (const sk of new Set([...first.keys(), ...later.keys()])) {
      const item = this.stage.random.pick([first, later]).get(sk);
      if (item) torn.set(sk, item);
    }
    return torn;
  }

  private index(injection: Injection | undefined): port.Item[] {
    if (injection?.fault !== "lagging index") return [...this.indexed.values()];
    const past = new Map(this.indexed);
    const undone = this.history.filter(({ at }) => at > this.stage.time.now - injection.ms);
    for (const { name, before } of undone.reverse()) {
      if (before) past.set(name, before);
      else past.delete(name);
    }
    return [...past.values()];
  }
}

function meets(item: port.Item | undefined, expected: port.Expected): boolean {
  if (expected === "anything") return true;
  return expected === "absent" ? item === undefined : item?.version === expected.version;
}

function pageOf(partition: Partition | undefined, query: port.Query): port.Item[] {
  if (!partition?.size) return [];
  const { prefix = "", after, descending = false, limit } = query;
  const isPast = (sk: string) => after === undefined || (descending ? sk < after : sk > after);
  const precedes = (a: port.Item, b: port.Item) => a.sk < b.sk !== descending;
  let items = [...partition.values()];
  if (prefix || after) items = items.filter(({ sk }) => sk.startsWith(prefix) && isPast(sk));
  // The first row of a long wait queue is read often, and needs no sorting.
  if (limit === 1 && items.length > 0) return [items.reduce((a, b) => (precedes(a, b) ? a : b))];
  return items.sort((a, b) => (precedes(a, b) ? -1 : 1)).slice(0, limit);
}
