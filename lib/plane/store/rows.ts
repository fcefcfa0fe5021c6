/** The rows that are derived from records. Unlike an index, they can be read consistently. */
import * as z from "zod";
import { StopReason } from "../../model/run.js";
import { RunnerVolume } from "../../model/stored/resources.js";
import type { Waiter } from "../../rules/wait-queues.js";
import type { Key, Query, Table } from "../ports/table.js";
import type { Row } from "./kind.js";
import { tryDecode, type Unreadable } from "./read.js";

export interface RowKind<T> {
  readonly name: string;
  readonly schema: z.ZodType<T>;
}

export type RowOf<K> = K extends RowKind<infer T> ? T & { sk: string } : never;

const maxRunners = 1_000;

function rowKind<T>(name: string, schema: z.ZodType<T>): RowKind<T> {
  return { name, schema };
}

const RunRef = z.object({ runId: z.string() });
const IssueRef = z.object({ issueId: z.string() });
const Needs = z.array(z.string()).optional();

export const rows = {
  /** A wait queue's deferred runs, in rank order. The stored name is `line`. */
  waiter: rowKind("line", RunRef.extend({ issueId: z.string().nullish() })),
  /** An agent's issues that an unscoped wake may take, best first. */
  inbox: rowKind("inbox", IssueRef),
  /** An environment's claimed runs in rank order, then its runner tasks (`errandId`). */
  offer: rowKind(
    "offer",
    z.union([
      RunRef.extend({
        claimId: z.string(),
        volume: z.string(),
        needs: Needs,
      }),
      z.object({ errandId: z.string(), volume: z.string().nullable(), needs: Needs }),
    ]),
  ),
  /** A lease's running runs. */
  assigned: rowKind(
    "assigned",
    RunRef.extend({ claimId: z.string(), stop: StopReason.nullable(), stale: z.boolean() }),
  ),
  /** The live takeovers, which hold no slot that `status` could find them by. */
  takeover: rowKind("takeover", RunRef),
  /** An environment's leases that are not revoked. */
  runner: rowKind(
    "runner",
    z.object({
      site: RunnerVolume,
      host: z.string(),
      draining: z.boolean(),
      shortage: z.string().optional(),
      capabilities: z.array(z.string()).optional(),
      since: z.number(),
    }),
  ),
  /** An account's runs that await recovery. */
  parked: rowKind("parked", RunRef.extend({ agent: z.string(), issueId: z.string().nullable() })),
  /** The open issues that use a worktree. */
  worktreeUser: rowKind("user", IssueRef),
  /** By target branch, in turn: the issues whose conflicts are to be mended. */
  conflict: rowKind("conflict", IssueRef),
  /** The issues that need a person, and are in no list by status that says so. */
  stalled: rowKind("stalled", IssueRef),
} as const;

export function row<T extends object>(kind: RowKind<T>, owner: string, sk: string, data: T): Row {
  return { pk: `${kind.name}#${owner}`, sk, data };
}

/** The wait queue that a row is in, if it is a waiting run's row. */
export function waitQueueOfRow({ pk }: Key): string | undefined {
  const prefix = `${rows.waiter.name}#`;
  return pk.startsWith(prefix) ? pk.slice(prefix.length) : undefined;
}

export async function readRows<T>(
  table: Table,
  kind: RowKind<T>,
  owner: string,
  page: Pick<Query, "limit" | "after">,
  unreadable?: Unreadable,
): Promise<(T & { sk: string })[]> {
  const items = await table.query({ pk: `${kind.name}#${owner}`, ...page });
  return items.flatMap((item) => {
    const data = tryDecode(kind.schema, item, unreadable);
    return data ? Object.assign(data, { sk: item.sk }) : [];
  });
}

export async function readHead(table: Table, queue: string): Promise<Waiter | undefined> {
  const [head] = await readRows(table, rows.waiter, queue, { limit: 1 });
  return head && { runId: head.runId, rank: head.sk };
}

export type RunnerRow = RowOf<typeof rows.runner>;

export function readRunners(
  table: Table,
  environment: string,
  unreadable?: Unreadable,
): Promise<RunnerRow[]> {
  return readRows(table, rows.runner, environment, { limit: maxRunners }, unreadable);
}
