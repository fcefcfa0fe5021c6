/**
 * Reads an installation's history in pages. The cursor is a list of positions that are still to be
 * read. Reading one gives records and further positions, such as an issue and then its comments.
 */
import * as z from "zod";
import { byteLength } from "../../model/fields.js";
import { isFinal } from "../../model/run.js";
import type { Archived, ArchiveType } from "../../model/stored/archive.js";
import { atRest } from "../../rules/at-rest.js";
import { monthOf } from "../../rules/budgets.js";
import type { Plane } from "../ports/plane.js";
import type { Item } from "../ports/table.js";
import { RequestError } from "../replies/request-error.js";
import { firstThatFit } from "../replies/size.js";
import { memoryId } from "../runs/progress.js";
import { type Kind, keyOf, type Stored } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import {
  type Page,
  readEntries,
  readList,
  tryDecode,
  type Unreadable,
  withUnreadable,
} from "../store/read.js";
import { Transaction } from "../store/transaction.js";

/** How many positions are read side by side. It also bounds the cursor's length. */
const batchSize = 20;
const maxRounds = 40;
/** One position gives up to 1 MiB more, which keeps a reply well within Lambda's 6 MB. */
const pageBytes = 1024 * 1024;
/** No installation has spend from before this month. */
const firstMonth = "2025-01";

const Position = z.tuple([
  z.enum(["issues", "runs", "worktrees", "issue", "run", "comment", "diff", "log", "tally"]),
  /** The record's id, or the partition. */
  z.string(),
  /** Where the last read of the list or the partition ended. */
  z.string(),
]);
type Position = z.infer<typeof Position>;

interface Read {
  readonly entries?: Archived[];
  readonly next?: Position[];
}

export async function readExport(plane: Plane, cursor?: string): Promise<Page<Archived>> {
  const unreadable: Unreadable = new Set();
  const items: Archived[] = [];
  let positions = cursor === undefined ? firstPositions(plane) : parseCursor(cursor);
  let bytes = 0;
  for (let round = 0; round < maxRounds && positions.length > 0 && bytes < pageBytes; round++) {
    const tx = new Transaction(plane);
    // A list's next page waits until all before it has been read, or the positions would pile up.
    const firstList = positions.findIndex(([name]) => name in lists);
    const count = Math.min(batchSize, firstList < 0 ? positions.length : Math.max(1, firstList));
    const reads = positions.slice(0, count).map((position) => read(tx, position, unreadable));
    const next: Position[] = [];
    for (const { entries = [], next: more = [] } of await Promise.all(reads)) {
      if (bytes >= pageBytes) break;
      bytes += byteLength(JSON.stringify(entries));
      items.push(...entries.map(atRest));
      next.push(...more);
      positions = positions.slice(1);
    }
    positions = [...next, ...positions];
  }
  const text = Buffer.from(JSON.stringify(positions)).toString("base64url");
  return withUnreadable({ items, nextCursor: positions.length > 0 ? text : null }, unreadable);
}

function firstPositions(plane: Plane): Position[] {
  return [
    ["issues", "", ""],
    ["runs", "", ""],
    ["worktrees", "", ""],
    ["tally", monthOf(plane.now()), ""],
  ];
}

function parseCursor(cursor: string): Position[] {
  try {
    return z.array(Position).parse(JSON.parse(Buffer.from(cursor, "base64url").toString()));
  } catch {
    throw new RequestError("invalid", "invalid_request", "cursor: must be a page's nextCursor");
  }
}

async function read(tx: Transaction, position: Position, unreadable: Unreadable): Promise<Read> {
  const [name, id, after] = position;
  const { table } = tx.plane;
  const page = { cursor: after || undefined, limit: batchSize };
  const restOf = (cursor: string | null): Position[] => (cursor ? [[name, id, cursor]] : []);
  switch (name) {
    case "issues":
    case "runs": {
      const { items, nextCursor } = await readEntries(table, lists[name], page);
      const each = items.map(({ id }): Position => [name === "runs" ? "run" : "issue", id, ""]);
      return { next: [...each, ...restOf(nextCursor)] };
    }
    case "worktrees": {
      const found = await readList(table, kinds.worktree, lists.worktrees, page);
      for (const problem of found.unreadable ?? []) unreadable.add(problem);
      const entries = found.items.map((record) => ({ type: "worktree", record }) as const);
      return { entries, next: restOf(found.nextCursor) };
    }
    case "issue":
      return readIssue(tx, id, unreadable);
    case "run": {
      const [entry] = await readOne(tx, "run", id, unreadable);
      if (!entry || !isFinal(entry.record.status)) return {};
      return { entries: [entry], next: entry.record.start ? [["log", id, ""]] : [] };
    }
    default: {
      const { entries, lastKey } = await readPartitionPage(tx, name, id, after, unreadable);
      const goesBack = name === "tally" && lastKey === null && id > firstMonth;
      return {
        entries,
        next: goesBack ? [[name, monthOf(Date.parse(id) - 1), ""]] : restOf(lastKey),
      };
    }
  }
}

async function readIssue(tx: Transaction, id: string, unreadable: Unreadable): Promise<Read> {
  const [entry] = await readOne(tx, "issue", id, unreadable);
  if (!entry) return {};
  const { hasDescription, assignee, change, commentCount } = entry.record;
  const parts = await Promise.all([
    hasDescription ? readOne(tx, "description", id, unreadable) : [],
    assignee ? readOne(tx, "memory", memoryId(id, assignee), unreadable) : [],
    change ? readOne(tx, "changeLists", change.runId, unreadable) : [],
    readOne(tx, "verification", id, unreadable),
  ]);
  const next: Position[] = [];
  if (commentCount > 0) next.push(["comment", id, ""]);
  if (change?.diffBytes) next.push(["diff", change.runId, ""]);
  return { entries: [...parts.flat(), entry], next };
}

function decodeAs<Type extends ArchiveType>(
  type: Type,
  item: Item | undefined,
  unreadable: Unreadable,
): Archived<Type>[] {
  const record = tryDecode<Stored>(kinds[type].schema, item, unreadable);
  return record ? [{ type, record } as Archived<Type>] : [];
}

async function readOne<Type extends ArchiveType>(
  tx: Transaction,
  type: Type,
  id: string,
  unreadable: Unreadable,
): Promise<Archived<Type>[]> {
  const kind: Kind<Stored> = kinds[type];
  return decodeAs(type, await tx.reader.read(keyOf(kind, id)), unreadable);
}

/** `lastKey` is null at the partition's end. */
async function readPartitionPage(
  tx: Transaction,
  type: "comment" | "diff" | "log" | "tally",
  partition: string,
  after: string,
  unreadable: Unreadable,
): Promise<{ entries: Archived[]; lastKey: string | null }> {
  const query = { pk: `${kinds[type].name}#${partition}`, after: after || undefined };
  const found = await tx.plane.table.query({ ...query, limit: batchSize });
  const items = firstThatFit(found);
  const hasMore = found.length === batchSize || items.length < found.length;
  const entries = items.flatMap((item) => decodeAs(type, item, unreadable));
  return { entries, lastKey: hasMore ? (items.at(-1)?.sk ?? null) : null };
}
