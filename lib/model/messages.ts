/** The queue messages. All but an outside producer's wake only point to a stored record. */
import * as z from "zod";

export const QueueName = z.enum(["wake", "claim", "recovery"]);
export type QueueName = z.infer<typeof QueueName>;

/** The issue's id lets the handler read the issue in the same request as the wake or run. */
const issueId = z.string().nullish();

/** Asks for a stored wake to be resolved. The wake queue also takes a `WakeRequest`. */
export const WakeMessage = z.object({ wakeId: z.uuid(), issueId });
export type WakeMessage = z.infer<typeof WakeMessage>;

/** Asks for a pending run to be admitted. */
export const ClaimMessage = z.object({
  runId: z.uuid(),
  issueId,
  /** The id of the retry message that this one replaces. */
  replaces: z.string().optional(),
  /** Nothing has changed but the thing that the run waits for, which may be free now. */
  isHandOff: z.boolean().optional(),
});
export type ClaimMessage = z.infer<typeof ClaimMessage>;

/** Asks the recovery handler to check whether the item with this key is due. */
export const RecoveryMessage = z.object({ pk: z.string().min(1), sk: z.string().min(1) });
