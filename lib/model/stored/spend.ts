import * as z from "zod";

const Amounts = z.object({ costUsd: z.number(), tokens: z.number(), runs: z.number() });
export type Amounts = z.infer<typeof Amounts>;

/** A tally's id is `<month>/<agent>:<project>:<agent slot>:<account>`, so it has one writer at a time. */
export const Tally = Amounts.extend({
  id: z.string(),
  agent: z.string(),
  project: z.string().nullable(),
  /** The tallies of 0.1.0 have none, here or in their ids. */
  account: z.string().optional(),
});
export type Tally = z.infer<typeof Tally>;

/** The sum of a share of a month's tallies. Its id is `<month>/<shard>`. */
export const Total = z.object({
  id: z.string(),
  /** The config revision that the total was counted for. It is not used under any other. */
  revision: z.string().nullable(),
  byScope: z.record(z.string(), Amounts),
  /** Rises with each charge, so that a recount can tell whether it has missed one. */
  charges: z.number(),
  recountAt: z.number(),
});
export type Total = z.infer<typeof Total>;
