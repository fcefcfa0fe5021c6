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
  /** For a recovery wake, the parked run from which its scope is resolved. */
  parkedRunId: z.string().nullable(),
  outcome: WakeOutcome,
  reason: z.string().nullable(),
  runId: z.string().nullable(),
  createdAt: z.number(),
  dueAt: z.number().nullable(),
});
export type Wake = z.infer<typeof Wake>;

/** A summary of all the wakes that were merged into a run. It keeps the run's item small. */
export const MergedWakes = z.object({
  /** The distinct reasons, in order of arrival. The first is the run's `wakeReason`. */
  reasons: z.tuple([WakeReason], WakeReason),
  /** The latest of the wakes that have a note. */
  noteWakeIds: z.array(z.string()),
  omittedNotes: z.number(),
  count: z.number(),
  byPerson: z.boolean(),
});
export type MergedWakes = z.infer<typeof MergedWakes>;
