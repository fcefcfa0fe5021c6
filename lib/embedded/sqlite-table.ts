import * as z from "zod";
import { checkCommit, checkKey, targetOf } from "../plane/ports/limits.js";
import {
  type Action,
  type Commit,
  type Item,
  type ItemDraft,
  type Key,
  listPositions,
  type Table,
} from "../plane/ports/table.js";
import { type Database, NumberRow, type Statement } from "./database.js";

const fields = `version, format, data, due_shard, due_at, expires_at_seconds, list_order,
  ${listPositions.map((position) => `list${position}`).join(", ")}`;
const columns = `pk, sk, ${fields}`;

const text = z.string();
/** A row is not validated, since every read would pay for that. Its record is, when it is decoded. */
type ItemRow = [
  pk: string,
  sk: string,
  version: string,
  format: number,
  data: string,
  dueShard: number | null,
  dueAt: number | null,
  expiresAtSeconds: number | null,
  order: string | null,
  ...names: (string | null)[],
];
const ListRow = z.tuple([text, text, text]);
const DueRow = z.tuple([text, text, z.number()]);

/** No UTF-8 text holds this byte, so it sorts after every text. */
const highest = "CAST(x'ff' AS TEXT)";

export function createSqliteTable(database: Database): Table {
  const { prepare } = database;
  const select = prepare(`SELECT ${columns} FROM items WHERE pk = ? AND sk = ?`);
  const ascending = prepare(`
    SELECT ${columns} FROM items
    WHERE pk = ?1 AND sk >= coalesce(?3, ?2) AND sk < ?2 || ${highest} AND sk IS NOT ?3
    ORDER BY sk LIMIT ?4`);
  const descending = prepare(`
    SELECT ${columns} FROM items
    WHERE pk = ?1 AND sk >= ?2 AND sk < coalesce(?3, ?2 || ${highest})
    ORDER BY sk DESC LIMIT ?4`);
  const list = (position: number): Statement =>
    prepare(`
      SELECT pk, sk, list_order FROM items
      WHERE list${position} = ? AND list_order < coalesce(?, ${highest})
      ORDER BY list_order DESC LIMIT ?`);
  const lists = [list(0), list(1), list(2), list(3)] as const;
  const due = prepare(`
    SELECT pk, sk, due_at FROM items
    WHERE due_shard = ? AND due_at <= ? AND (due_at, pk, sk) > (?, ?, ?)
    ORDER BY due_at, pk, sk LIMIT ?`);
  const increment = prepare(`
    INSERT INTO counters VALUES (?, ?, ?)
    ON CONFLICT DO UPDATE SET value = value + excluded.value`);
  const counter = prepare("SELECT value FROM counters WHERE pk = ? AND sk = ?");
  const apply = prepareCommit(database);

  function get({ pk, sk }: Key): Item | undefined {
    const row = select.first(pk, sk);
    return row === undefined ? undefined : toItem(row);
  }

  return {
    get: async (key) => get(key),
    getMany: async (keys) => keys.map(get),
    query: async (query) =>
      (query.descending ? descending : ascending)
        .all(query.pk, query.prefix ?? "", query.after ?? null, query.limit)
        .map(toItem),
    list: async ({ position, name, before, limit }) =>
      lists[position].all(name, before ?? null, limit).map((row) => {
        const [pk, sk, order] = ListRow.parse(row);
        return { pk, sk, order };
      }),
    due: async ({ shard, until, after = { at: Number.MIN_SAFE_INTEGER, pk: "", sk: "" }, limit }) =>
      due.all(shard, until, after.at, after.pk, after.sk, limit).map((row) => {
        const [pk, sk, at] = DueRow.parse(row);
        return { pk, sk, at };
      }),
    async commit(commit) {
      checkCommit(commit);
      return database.write(() => apply(commit), "synced");
    },
    async increment(key, by = 1) {
      checkKey(key);
      return database.write(() => {
        increment.run(key.pk, key.sk, by);
        return NumberRow.parse(counter.first(key.pk, key.sk))[0];
      }, "synced");
    },
  };
}

function prepareCommit({ prepare }: Database): (commit: Commit) => "committed" | "conflict" {
  const selectVersion = prepare("SELECT version FROM items WHERE pk = ? AND sk = ?");
  const remove = prepare("DELETE FROM items WHERE pk = ? AND sk = ?");
  // `OR REPLACE` would move the row, and so write more pages than a change in place does.
  const put = prepare(`
    INSERT INTO items (${columns}) VALUES (${columns.replace(/\w+/g, "?")})
    ON CONFLICT DO UPDATE SET ${fields.replace(/\w+/g, "$& = excluded.$&")}`);

  function versionOf(action: Action): string | undefined {
    const { pk, sk } = targetOf(action);
    return (selectVersion.first(pk, sk) as [string] | undefined)?.[0];
  }

  function holds(action: Action): boolean {
    const { expected } = action;
    if (expected === "anything") return true;
    return versionOf(action) === (expected === "absent" ? undefined : expected.version);
  }

  return ({ id, actions }) => {
    // As on DynamoDB, a commit that is sent again is recognised, and not applied twice.
    if (!actions.every(holds))
      return actions.map(versionOf).includes(id) ? "committed" : "conflict";
    for (const action of actions) {
      if (action.type === "put") put.run(...toRow(action.item));
      if (action.type === "delete") remove.run(action.key.pk, action.key.sk);
    }
    return "committed";
  };
}

function toRow(item: Item): ItemRow {
  return [
    item.pk,
    item.sk,
    item.version,
    item.format,
    item.data,
    item.due?.shard ?? null,
    item.due?.at ?? null,
    item.expiresAtSeconds ?? null,
    item.listed?.order ?? null,
    ...listPositions.map((position) => item.listed?.names[position] ?? null),
  ];
}

function toItem(row: unknown): Item {
  const [pk, sk, version, format, data, shard, at, expiresAtSeconds, order, ...names] =
    row as ItemRow;
  while (names.at(-1) === null) names.pop();
  const item: ItemDraft = { pk, sk, version, format, data };
  if (shard !== null && at !== null) item.due = { shard, at };
  if (order !== null) item.listed = { names, order };
  if (expiresAtSeconds !== null) item.expiresAtSeconds = expiresAtSeconds;
  return item;
}
