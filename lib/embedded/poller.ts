/** Feeds a queue's messages to a handler, as Lambda's event source does on AWS. */

import { exponentialBackoff } from "../model/backoff.js";
import { errorFields, type Log } from "../model/log.js";
import type { QueueName } from "../model/messages.js";
import type { PollableQueue, QueueHandler, QueueRecord } from "../plane/ports/queue.js";
import { type BackgroundTask, startBackgroundTask } from "../system/background-task.js";
import { pause } from "../system/pause.js";

export interface PollerOptions {
  readonly queue: PollableQueue;
  readonly name: QueueName;
  readonly handler: QueueHandler;
  readonly log: Log;
  /** How many batches may be in their handlers at once. */
  readonly concurrency?: number;
}

const defaultConcurrency = 8;
const backoffMs = exponentialBackoff(100, 10_000);

/** Stopping the poller waits for the batches in progress. */
export function startPoller(options: PollerOptions): BackgroundTask {
  return startBackgroundTask((signal) => poll(options, signal));
}

async function poll(options: PollerOptions, signal: AbortSignal): Promise<void> {
  const { queue, name, handler, log, concurrency = defaultConcurrency } = options;
  const batches = new Set<Promise<void>>();
  let failures = 0;

  /** An outage is logged when it starts and when it ends, however long it lasts. */
  async function receive(): Promise<QueueRecord[]> {
    try {
      const records = await queue.receive(name, signal);
      if (failures > 0 && !signal.aborted) {
        log.info("The queue can be read again", { queue: name, failures });
      }
      failures = 0;
      return records;
    } catch (error) {
      if (failures === 0)
        log.error("Cannot read the queue", { queue: name, ...errorFields(error) });
      await pause(backoffMs(failures), signal);
      failures += 1;
      return [];
    }
  }

  async function deliver(records: readonly QueueRecord[]): Promise<void> {
    try {
      const { batchItemFailures } = await handler({ Records: records });
      const kept = new Set(batchItemFailures.map((failure) => failure.itemIdentifier));
      const receipts = records
        .filter((record) => !kept.has(record.messageId))
        .map((record) => record.receiptHandle);
      if (receipts.length > 0) await queue.delete(name, receipts);
    } catch (error) {
      log.error("A batch failed, and will come back", { queue: name, ...errorFields(error) });
    }
  }

  while (!signal.aborted) {
    if (batches.size >= concurrency) {
      await Promise.race(batches);
      continue;
    }
    const records = await receive();
    if (records.length === 0) continue;
    const batch = deliver(records).then(() => void batches.delete(batch));
    batches.add(batch);
  }
  await Promise.all(batches);
}
