import type { QueueName } from "../../lib/model/messages.js";
import { sendable } from "../../lib/plane/ports/limits.js";
import type { DeadLetter, Queue, QueueHandler } from "../../lib/plane/ports/queue.js";

interface Message {
  id: string;
  queue: QueueName;
  body: string;
  at: number;
  count: number;
}

/** A queue that delivers only when told to, in order, on the test's own clock. */
export function createManualQueue(now: () => number) {
  const messages: Message[] = [];
  const dead: (DeadLetter & { queue: QueueName })[] = [];

  const queue: Queue = {
    async send(name, outgoing) {
      for (const { body, delayMs } of sendable(outgoing)) {
        messages.push({
          id: crypto.randomUUID(),
          queue: name,
          body,
          at: now() + delayMs,
          count: 0,
        });
      }
    },
    async hide(_, receipt, forMs) {
      messages.find(({ id }) => id === receipt)!.at = now() + forMs;
    },
    async deadLetter(name, body, reason) {
      dead.push({ id: crypto.randomUUID(), queue: name, body, reason, sentAt: now() });
    },
    deadLetters: async (name) => dead.filter((letter) => letter.queue === name),
    async redrive(name) {
      const moved = dead.filter((letter) => letter.queue === name);
      for (const letter of moved) dead.splice(dead.indexOf(letter), 1);
      await queue.send(
        name,
        moved.map(({ body }) => ({ body, delayMs: 0 })),
      );
      return moved.length;
    },
  };

  /** Hands the first visible message to its handler. False if there is none. */
  async function deliver(handlers: Record<QueueName, QueueHandler>) {
    const message = messages.find(({ at }) => at <= now());
    if (!message) return false;
    message.at = now() + 180_000;
    const { id, body } = message;
    const attributes = { ApproximateReceiveCount: String(++message.count) };
    const Records = [{ messageId: id, receiptHandle: id, body, attributes }];
    const reply = await handlers[message.queue]({ Records });
    if (reply.batchItemFailures.length === 0) messages.splice(messages.indexOf(message), 1);
    return true;
  }

  return { queue, messages, dead, deliver };
}
