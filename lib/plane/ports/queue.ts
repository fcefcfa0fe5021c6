import type { QueueName } from "../../model/messages.js";

/** SQS's limits. Every implementation clamps times to them and refuses larger messages. */
export const queueLimits = {
  delayMs: 900_000,
  hideMs: 12 * 3_600_000,
  messageBytes: 256 * 1024,
  batchSize: 10,
} as const;

/** A message that is received this many times without being deleted becomes a dead letter. */
export const maxReceiveCount = 8;

export interface OutgoingMessage {
  readonly body: string;
  /** SQS counts whole seconds, so its implementation rounds up. */
  readonly delayMs: number;
}

export interface DeadLetter {
  readonly id: string;
  readonly body: string;
  /** Null if the queue itself moved the message, because every handler of it crashed. */
  readonly reason: string | null;
  readonly sentAt: number;
}

/** The queue port: standard queues, at least once and in no order. */
export interface Queue {
  /** Sends any number of messages. Throws unless all were accepted. */
  send(queue: QueueName, messages: readonly OutgoingMessage[]): Promise<void>;
  /** `ChangeMessageVisibility`: the received message comes back after `forMs`. */
  hide(queue: QueueName, receipt: string, forMs: number): Promise<void>;
  /** Puts a copy in the queue's dead-letter queue. */
  deadLetter(queue: QueueName, body: string, reason: string): Promise<void>;
  /** Reads up to `limit` dead letters, without removing them. */
  deadLetters(queue: QueueName, limit: number): Promise<DeadLetter[]>;
  /** Moves up to `limit` dead letters back to their queue, and says how many. */
  redrive(queue: QueueName, limit: number): Promise<number>;
}

/** The part of Lambda's SQS event that the handlers read. */
export interface QueueRecord {
  readonly messageId: string;
  readonly receiptHandle: string;
  readonly body: string;
  readonly attributes: { readonly ApproximateReceiveCount: string };
}

export interface QueueEvent {
  readonly Records: readonly QueueRecord[];
}

/** Lambda's partial batch reply. Every message that is not listed gets deleted. */
export interface QueueReply {
  readonly batchItemFailures: { readonly itemIdentifier: string }[];
}

/** The part of Lambda's context that the handlers read. A poller has no deadline, and gives none. */
export interface Deadline {
  getRemainingTimeInMillis(): number;
}

export type QueueHandler = (event: QueueEvent, deadline?: Deadline) => Promise<QueueReply>;

/** What Lambda's event source does on AWS, and a poller does anywhere else. */
export interface PollableQueue extends Queue {
  /** Waits for a batch of messages. It is empty if `signal` aborts or the long poll times out. */
  receive(queue: QueueName, signal: AbortSignal): Promise<QueueRecord[]>;
  delete(queue: QueueName, receipts: readonly string[]): Promise<void>;
}
