/** What travels on the queues. Apart from an outside producer's wake, a message is only a hint. */
import * as z from "zod";

export const QueueName = z.enum(["wake", "claim", "recovery"]);
export type QueueName = z.infer<typeof QueueName>;

/** A stored wake wants resolving. The wake queue also takes a `WakeRequest`. */
export const WakeMessage = z.object({ wakeId: z.uuid() });

/** A pending run wants admitting. `replaces` is the id of a message that this one stands in for. */
export const ClaimMessage = z.object({ runId: z.uuid(), replaces: z.string().optional() });

/** The item with this key may be due. */
export const RecoveryMessage = z.object({ pk: z.string().min(1), sk: z.string().min(1) });
