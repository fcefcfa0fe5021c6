import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as z from "zod";
import type { QueueName } from "../model/messages.js";
import {
  checkBody,
  clamp,
  polledVisibilityMs,
  sendable,
  sendableReason,
} from "../plane/ports/limits.js";
import {
  maxReceiveCount,
  type PollableQueue,
  type QueueRecord,
  queueLimits,
} from "../plane/ports/queue.js";
import type { Database } from "./database.js";
import { type Deliveries, trackDeliveries } from "./deliveries.js";

/** Timers stop while a laptop sleeps, so a receiver looks at the clock at least this often. */
const longPollMs = 1_000;

/** Names one delivery of one message, so that the receipt of an earlier one matches nothing. */
const byReceipt = "seq = CAST(?1 AS INTEGER) AND ?1 = seq || ':' || id || ':' || receives";

const MessageRow = z.tuple([z.number(), z.string(), z.number(), z.string()]);
const DeadLetterRow = z.tuple([
  z.number(),
  z.string(),
  z.string(),
  z.string().nullable(),
  z.number(),
]);
const NextVisibleRow = z.tuple([z.number().nullable()]);

export function createSqliteQueue(database: Database, now: () => number): PollableQueue {
  const { prepare, transaction, write } = database;
  const insert = prepare(
    "INSERT INTO messages (id, queue, sent_at, visible_at, body) VALUES (?, ?, ?, ?, ?)",
  );
  const nextVisible = prepare("SELECT min(visible_at) FROM messages WHERE queue = ?");
  const hide = prepare(`UPDATE messages SET visible_at = ?2, in_flight = 0 WHERE ${byReceipt}`);
  const remove = prepare(`DELETE FROM messages WHERE ${byReceipt}`);
  const insertDead = prepare(
    "INSERT INTO dead_letters (id, queue, sent_at, reason, body) VALUES (?, ?, ?, ?, ?)",
  );
  const selectDead = prepare(
    "SELECT seq, id, body, reason, sent_at FROM dead_letters WHERE queue = ? ORDER BY seq LIMIT ?",
  );
  const removeDead = prepare("DELETE FROM dead_letters WHERE seq = ?");
  const deliveries = trackDeliveries(database);
  const take = prepareTake(database, deliveries);
  /** The visibility time of each message whose `hide` failed. The next receive stores it. */
  const failedHides = new Map<string, number>();
  /** Emits a queue's name when its receivers should check it again. */
  const changes = new EventEmitter().setMaxListeners(0);

  // This process holds the file's lock, so the process that received these messages has ended.
  const release = prepare("UPDATE messages SET visible_at = ?, in_flight = 0 WHERE in_flight");
  transaction(() => release.run(now()));

  function retryFailedHides(): void {
    if (failedHides.size === 0) return;
    transaction(() => {
      for (const [receipt, visibleAt] of failedHides) hide.run(receipt, visibleAt);
    });
    failedHides.clear();
  }

  function msUntilVisible(queue: QueueName): number {
    const [visibleAt] = NextVisibleRow.parse(nextVisible.first(queue));
    return visibleAt === null ? Number.POSITIVE_INFINITY : visibleAt - now();
  }

  function deadRows(queue: QueueName, limit: number): z.infer<typeof DeadLetterRow>[] {
    return selectDead.all(queue, limit).map((row) => DeadLetterRow.parse(row));
  }

  return {
    async send(queue, messages) {
      const accepted = sendable(messages);
      await write(() => {
        for (const { body, delayMs } of accepted) {
          insert.run(randomUUID(), queue, now(), now() + delayMs, body);
        }
      });
      changes.emit(queue);
    },
    async receive(queue, signal) {
      retryFailedHides();
      const waitMs = Math.min(msUntilVisible(queue), longPollMs);
      if (waitMs > 0) {
        const timer = setTimeout(() => changes.emit(queue), waitMs);
        // `once` rejects only when `signal` aborts, which is checked below.
        await once(changes, queue, { signal }).catch(() => {});
        clearTimeout(timer);
      }
      // Every call here is synchronous underneath, so a busy poller would otherwise starve all I/O.
      await nextTurn();
      if (signal.aborted || msUntilVisible(queue) > 0) return [];
      const records = transaction(() => take(queue, now()));
      for (const { receiptHandle } of records) deliveries.begin(receiptHandle);
      return records;
    },
    async hide(queue, receipt, forMs) {
      const visibleAt = now() + clamp(forMs, queueLimits.hideMs);
      try {
        await write(() => hide.run(receipt, visibleAt));
      } catch (error) {
        failedHides.set(receipt, visibleAt);
        throw error;
      }
      deliveries.end(receipt);
      changes.emit(queue);
    },
    async delete(_queue, receipts) {
      await write(() => {
        for (const receipt of receipts) remove.run(receipt);
      });
      for (const receipt of receipts) deliveries.forget(receipt);
    },
    async deadLetter(queue, body, reason) {
      checkBody(body);
      transaction(() => insertDead.run(randomUUID(), queue, now(), sendableReason(reason), body));
    },
    deadLetters: async (queue, limit) =>
      deadRows(queue, limit).map(([, id, body, reason, sentAt]) => ({ id, body, reason, sentAt })),
    async redrive(queue, limit) {
      const rows = deadRows(queue, limit);
      transaction(() => {
        for (const [seq, , body] of rows) {
          insert.run(randomUUID(), queue, now(), now(), body);
          removeDead.run(seq);
        }
      });
      changes.emit(queue);
      return rows.length;
    },
  };
}

/**
 * Receives a batch. As in SQS, the first receive past `maxReceiveCount` dead-letters a message. A
 * delivery during which the store failed does not count as a receive.
 */
function prepareTake(
  { prepare }: Database,
  deliveries: Deliveries,
): (queue: QueueName, now: number) => QueueRecord[] {
  const visible = prepare(`
    SELECT seq, id, receives, body FROM messages WHERE queue = ? AND visible_at <= ?
    ORDER BY visible_at, seq LIMIT ${queueLimits.batchSize}`);
  const deliver = prepare(
    "UPDATE messages SET visible_at = ?, receives = ?, in_flight = 1 WHERE seq = ?",
  );
  const insertDeadLetter = prepare(`
    INSERT INTO dead_letters (id, queue, sent_at, body)
    SELECT id, queue, sent_at, body FROM messages WHERE seq = ?`);
  const remove = prepare("DELETE FROM messages WHERE seq = ?");

  return (queue, now) =>
    visible.all(queue, now).flatMap((row) => {
      const [seq, messageId, before, body] = MessageRow.parse(row);
      const receiptOf = (count: number): string => `${seq}:${messageId}:${count}`;
      const receives = deliveries.metFault(receiptOf(before)) ? before : before + 1;
      if (receives > before) deliveries.forget(receiptOf(before));
      if (receives > maxReceiveCount) {
        insertDeadLetter.run(seq);
        remove.run(seq);
        return [];
      }
      deliver.run(now + polledVisibilityMs, receives, seq);
      return {
        messageId,
        receiptHandle: receiptOf(receives),
        body,
        attributes: { ApproximateReceiveCount: String(receives) },
      };
    });
}
