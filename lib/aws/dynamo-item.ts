/** An item as DynamoDB holds it. Attribute names are billed with every write, so they are short. */
import * as z from "zod";
import { type Item, listPositions } from "../plane/ports/table.js";

const listName = z.string().optional();

const Stored = z.object({
  pk: z.string(),
  sk: z.string(),
  /** Version, format and data. A missing one is reported as damage when the item is decoded. */
  v: z.string().catch(""),
  f: z.number().catch(0),
  d: z.string().catch(""),
  /** The due index's shard and time. */
  ds: z.number().optional(),
  da: z.number().optional(),
  /** The names of the lists, and the order that they share. */
  l0: listName,
  l1: listName,
  l2: listName,
  l3: listName,
  o: z.string().optional(),
  /** Time to live. */
  x: z.number().optional(),
});

export const StoredListEntry = Stored.pick({ pk: true, sk: true }).extend({ o: z.string() });
export const StoredDueEntry = Stored.pick({ pk: true, sk: true }).extend({ da: z.number() });

/** A counter has only its key and this attribute. It is not an `Item`, and reads skip it. */
export const StoredCounter = z.object({ n: z.number() });

export function toStored(item: Item): z.infer<typeof Stored> {
  const { pk, sk, due, listed, expiresAtSeconds } = item;
  const stored: z.infer<typeof Stored> = { pk, sk, v: item.version, f: item.format, d: item.data };
  for (const position of listPositions) {
    const name = listed?.names[position];
    if (typeof name === "string") stored[`l${position}`] = name;
  }
  return {
    ...stored,
    ...(due && { ds: due.shard, da: due.at }),
    ...(listed && { o: listed.order }),
    ...(expiresAtSeconds !== undefined && { x: expiresAtSeconds }),
  };
}

export function fromStored(attributes: object | undefined): Item | undefined {
  if (attributes === undefined || "n" in attributes) return undefined;
  const stored = Stored.parse(attributes);
  const { pk, sk, ds, da, o, x } = stored;
  const names = listPositions.map((position) => stored[`l${position}`] ?? null);
  while (names.at(-1) === null) names.pop();
  return {
    pk,
    sk,
    version: stored.v,
    format: stored.f,
    data: stored.d,
    ...(ds !== undefined && da !== undefined && { due: { shard: ds, at: da } }),
    ...(o !== undefined && { listed: { names, order: o } }),
    ...(x !== undefined && { expiresAtSeconds: x }),
  };
}
