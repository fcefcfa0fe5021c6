import * as z from "zod";
import { WakeOutcome, WakeReason, WakeSource } from "../wake.js";

export const Wake = z.object({
  id: z.string(),
  agent: z.string(),
  /** A UUID, unless an outside producer named an issue that does not exist. */
  issueId: z.string().nullable(),
  source: WakeSource,
  wakeReason: WakeReason,
  note: z.string().nullable(),
  byPerson: z.boolean(),
  /** Of a recovery wake, whose scope is resolved from this run. */
  parkedRunId: z.string().nullable(),
  outcome: WakeOutcome,
  reason: z.string().nullable(),
  runId: z.string().nullable(),
  createdAt: z.number(),
  dueAt: z.number().nullable(),
});
export type Wake = z.infer<typeof Wake>;

/** All the wakes that a run answers, folded so that the run's item stays small. */
export const MergedWakes = z.object({
  /** Each once, in order of arrival. The first is the run's `wakeReason`. */
  reasons: z.tuple([WakeReason], WakeReason),
  /** The latest of the wakes that have a note. */
  noteWakeIds: z.array(z.string()),
  omittedNotes: z.number(),
  count: z.number(),
  byPerson: z.boolean(),
});
export type MergedWakes = z.infer<typeof MergedWakes>;
