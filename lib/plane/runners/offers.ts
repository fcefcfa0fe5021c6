/** The claimed runs and runner tasks that a runner may take. */
import type * as z from "zod";
import type { SyncRequest } from "../../model/protocol.js";
import type { Plane } from "../ports/plane.js";
import { readRows, readRunners, rows } from "../store/rows.js";
import { step } from "../store/step.js";
import { expireTeardown } from "./tasks.js";

export type Offer = z.infer<typeof rows.offer.schema>;

const pageSize = 200;
const maxPages = 25;
/** Each expiry is three actions of one commit. */
const expiriesPerSync = 8;

/** Reads a volume's offers, best first. Offers for other volumes never hide them. */
export async function readOffers(
  plane: Plane,
  { environment, capabilities = [] }: Pick<SyncRequest, "environment" | "capabilities">,
  volume: string,
): Promise<Offer[]> {
  const own: Offer[] = [];
  const others: Offer[] = [];
  let after: string | undefined;
  for (let count = 0; count < maxPages && own.length < pageSize; count++) {
    const page = await readRows(plane.table, rows.offer, environment, { after, limit: pageSize });
    const possible = page.filter(({ needs = [] }) =>
      needs.every((need) => capabilities.includes(need)),
    );
    for (const offer of possible) ((offer.volume ?? volume) === volume ? own : others).push(offer);
    if (page.length < pageSize) break;
    after = page.at(-1)?.sk;
  }
  await expireOrphans(plane, environment, others);
  return own;
}

/** Withdraws the teardowns on volumes that have no runner, such as a retired host's. */
async function expireOrphans(plane: Plane, environment: string, offers: Offer[]): Promise<void> {
  const tasks = offers.filter((offer) => "errandId" in offer);
  if (tasks.length === 0) return;
  const runners = await readRunners(plane.table, environment);
  const orphans = tasks.filter(({ volume }) => !runners.some(({ site }) => site.volume === volume));
  await step(plane, async (tx) => {
    const batch = orphans.slice(0, expiriesPerSync);
    await Promise.all(batch.map(({ errandId }) => expireTeardown(tx, errandId)));
  });
}
