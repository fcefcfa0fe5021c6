/** The loop that the three queue handlers share. It replies with a batch's failed messages. */
import type * as z from "zod";
import { secondMs } from "../../model/duration.js";
import { describeProblems, messageOf } from "../../model/fields.js";
import { causesOf, errorFields } from "../../model/log.js";
import type { QueueName } from "../../model/messages.js";
import { backoffMs } from "../../rules/backoff.js";
import type { Plane } from "../ports/plane.js";
import { maxReceiveCount, type QueueHandler, type QueueRecord } from "../ports/queue.js";
import { ContentionError } from "../store/step.js";

const maxContentionDelayMs = 2 * secondMs;

/** No message is begun with less time left. It covers a webhook that hangs, and the hand-back. */
const reserveMs = 10 * secondMs;

export interface Delivery {
  readonly messageId: string;
  /** How often the message has been received, counting this time. */
  readonly count: number;
}

export type Handled =
  | { readonly as: "done" }
  /** The message is to reappear at `until`. This is not a failure. */
  | { readonly as: "hidden"; readonly until: number }
  | { readonly as: "invalid"; readonly reason: string };

export interface Consumer<T> {
  readonly queue: QueueName;
  schemaFor(body: unknown): z.ZodType<T>;
  handle(message: T, delivery: Delivery): Promise<Handled>;
  /** A new message to try again with, if this one is not at fault. Without one, it is redelivered. */
  retryMessage(message: T, delivery: Delivery): object | undefined;
}

export function batchHandler<T>(plane: Plane, consumer: Consumer<T>): QueueHandler {
  return async ({ Records }, deadline) => {
    const batchItemFailures: { itemIdentifier: string }[] = [];
    // Messages are handled in turn. They often concern the same items, and would conflict.
    for (const record of Records) {
      const isLate = (deadline?.getRemainingTimeInMillis() ?? Infinity) < reserveMs;
      const acting = isLate ? handingBack(plane, consumer) : consumer;
      const isDone = await consume(plane, acting, record).catch((error: unknown) =>
        fail(plane, consumer.queue, record, error),
      );
      if (!isDone) batchItemFailures.push({ itemIdentifier: record.messageId });
    }
    return { batchItemFailures };
  };
}

/** Returns each message to its queue. A new copy is best, since it uses up no delivery. */
function handingBack<T>(plane: Plane, consumer: Consumer<T>): Consumer<T> {
  return {
    ...consumer,
    async handle(message, delivery) {
      const copy = consumer.retryMessage(message, delivery);
      if (!copy) return { as: "hidden", until: plane.now() };
      await plane.queue.send(consumer.queue, [{ body: JSON.stringify(copy), delayMs: 0 }]);
      return { as: "done" };
    },
  };
}

function deliveryOf({ messageId, attributes }: QueueRecord): Delivery {
  return { messageId, count: Number(attributes.ApproximateReceiveCount) };
}

/** Handles one message, and returns whether it may be deleted. */
async function consume<T>(
  plane: Plane,
  consumer: Consumer<T>,
  record: QueueRecord,
): Promise<boolean> {
  const { queue } = consumer;
  const handled = await decodeAndHandle(plane, consumer, record);
  if (handled.as === "hidden") {
    await plane.queue.hide(queue, record.receiptHandle, Math.max(0, handled.until - plane.now()));
  } else if (handled.as === "invalid") {
    const { reason } = handled;
    await plane.queue.deadLetter(queue, record.body, reason);
    plane.log.warn("Message dead-lettered", { queue, messageId: record.messageId, reason });
  }
  return handled.as !== "hidden";
}

async function decodeAndHandle<T>(
  plane: Plane,
  consumer: Consumer<T>,
  record: QueueRecord,
): Promise<Handled> {
  let body: unknown;
  try {
    body = JSON.parse(record.body.replace(/^\uFEFF/, ""));
  } catch (error) {
    return { as: "invalid", reason: `The body is not JSON: ${messageOf(error)}` };
  }
  const message = consumer.schemaFor(body).safeParse(body);
  if (!message.success) return { as: "invalid", reason: describeProblems(message.error) };

  const delivery = deliveryOf(record);
  try {
    return await consumer.handle(message.data, delivery);
  } catch (error) {
    const replacement =
      error instanceof ContentionError && consumer.retryMessage(message.data, delivery);
    if (!replacement) throw error;
    const delayMs = plane.random() * maxContentionDelayMs;
    await plane.queue.send(consumer.queue, [{ body: JSON.stringify(replacement), delayMs }]);
    return { as: "done" };
  }
}

/** Schedules a failed message's redelivery, or dead-letters it on its last delivery. */
async function fail(
  plane: Plane,
  queue: QueueName,
  record: QueueRecord,
  error: unknown,
): Promise<boolean> {
  const { messageId, count } = deliveryOf(record);
  plane.log.error("Message failed", { queue, messageId, delivery: count, ...errorFields(error) });
  plane.count("Faults");

  const isLast = count >= maxReceiveCount;
  const reason = `Failed ${count} times: ${causesOf(error).map(messageOf).join(": ")}`;
  try {
    if (isLast) await plane.queue.deadLetter(queue, record.body, reason);
    else await plane.queue.hide(queue, record.receiptHandle, backoffMs.redelivery(count - 1));
    return isLast;
  } catch (also) {
    const fields = { queue, messageId, ...errorFields(also) };
    plane.log.warn("The queue is left to bring the message back", fields);
    return false;
  }
}
