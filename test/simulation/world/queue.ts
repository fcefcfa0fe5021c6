/** The queue port in memory, and Lambda's event source: visibility, batches and dead letters. */
import { secondMs } from "../../../lib/model/duration.js";
import type { QueueName } from "../../../lib/model/messages.js";
import { clamp, polledVisibilityMs, sendable } from "../../../lib/plane/ports/limits.js";
import * as port from "../../../lib/plane/ports/queue.js";
import type { Stage } from "./stage.js";

interface Message {
  readonly queue: QueueName;
  readonly id: string;
  readonly body: string;
  receives: number;
  receipt: string | undefined;
  cancelReturn(): void;
}

/** A message that is due this soon counts as current work, and any later one as a timer. */
const promptMs = 2 * secondMs;

function wholeSeconds(ms: number): number {
  return Math.ceil(ms / secondMs) * secondMs;
}

export class MemoryQueue implements port.Queue {
  readonly dead: { queue: QueueName; body: string; reason: string | null }[] = [];
  /** The bodies of producers' messages that have not been acknowledged or dead-lettered. */
  readonly produced = new Set<string>();
  private readonly received = new Map<string, Message>();
  private readonly ready: Record<QueueName, Message[]> = { wake: [], claim: [], recovery: [] };
  private receipts = 0;

  constructor(
    private readonly stage: Stage,
    private readonly handlerOf: (queue: QueueName) => port.QueueHandler,
  ) {}

  send(queue: QueueName, messages: readonly port.OutgoingMessage[]): Promise<void> {
    this.stage.requests += Math.ceil(messages.length / port.queueLimits.batchSize) - 1;
    const checked = sendable(messages);
    return this.stage.call({ kind: "send", target: queue }, () => {
      for (const { body, delayMs } of checked) this.add(queue, body, wholeSeconds(delayMs), true);
    });
  }

  /** Sends an outside producer's message. It is the only copy of its wake, so it is never lost. */
  produce(body: object): void {
    this.produced.add(JSON.stringify(body));
    this.add("wake", JSON.stringify(body), 0, false);
  }

  hide(queue: QueueName, receipt: string, forMs: number): Promise<void> {
    return this.stage.call({ kind: "send", target: queue }, () => {
      const message = this.received.get(receipt);
      if (!message) return;
      this.stage.reach("queue: message hidden");
      const target = `hidden ${message.body}`;
      const injection = this.stage.faults.injectionFor({ kind: "message", target });
      message.cancelReturn();
      if (injection?.fault === "message lost" && queue !== "wake") return;
      const hiddenMs = wholeSeconds(clamp(forMs, port.queueLimits.hideMs));
      this.returnIn(message, hiddenMs + (injection?.ms ?? 0));
    });
  }

  deadLetter(queue: QueueName, body: string, reason: string): Promise<void> {
    return this.stage.call({ kind: "send", target: queue }, () => this.bury(queue, body, reason));
  }

  async deadLetters(): Promise<port.DeadLetter[]> {
    throw new Error("No simulated operator lists dead letters.");
  }

  async redrive(): Promise<number> {
    throw new Error("No simulated operator redrives dead letters.");
  }

  private bury(queue: QueueName, body: string, reason: string | null): void {
    this.produced.delete(body);
    this.dead.push({ queue, body, reason });
    this.stage.reach("queue: dead letter");
    if (this.stage.faults.injectedCount > 0) return;
    this.stage.fail("P7", `${body} became a dead letter with no fault: ${reason}`);
  }

  private add(queue: QueueName, body: string, delayMs: number, mayBeLost: boolean): void {
    const { faults, random } = this.stage;
    const { fault, ms = 0 } = faults.injectionFor({ kind: "message", target: body }) ?? {};
    if (fault === "message lost" && mayBeLost) return;
    const id = random.uuid();
    const delays = fault === "message repeated" ? [delayMs, delayMs + ms] : [delayMs + ms];
    for (const delay of delays) {
      const message = { queue, id, body, receives: 0, receipt: undefined, cancelReturn() {} };
      this.returnIn(message, delay, delay <= promptMs ? this.stage.work() : undefined);
    }
  }

  private returnIn(message: Message, ms: number, done?: () => void): void {
    message.cancelReturn = this.stage.time.after(ms, () => {
      const { queue, body, receipt, receives } = message;
      if (receipt !== undefined) this.received.delete(receipt);
      if (receives >= port.maxReceiveCount) this.bury(queue, body, null);
      else if (this.ready[queue].push(message) === 1) this.poll(queue);
      done?.();
    });
  }

  private poll(queue: QueueName): void {
    const { time, faults, random } = this.stage;
    const done = this.stage.work();
    time.after(faults.latencyMs(), () => {
      const ready = this.ready[queue];
      while (ready.length > 0) {
        const size = random.pick([1, 1, 2, port.queueLimits.batchSize]);
        void this.invoke(queue, ready.splice(random.between(0, ready.length - 1), size));
      }
      done();
    });
  }

  private async invoke(queue: QueueName, batch: Message[]): Promise<void> {
    const done = this.stage.work();
    // These two requests are the receive and the delete.
    this.stage.requests += 2;
    const Records = batch.map((message) => {
      const receiptHandle = String(++this.receipts);
      message.receipt = receiptHandle;
      this.received.set(receiptHandle, message);
      this.returnIn(message, polledVisibilityMs);
      const attributes = { ApproximateReceiveCount: String(++message.receives) };
      return { messageId: message.id, receiptHandle, body: message.body, attributes };
    });
    const { batchItemFailures } = await this.handlerOf(queue)({ Records });
    for (const { messageId, receiptHandle, body } of Records) {
      if (batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === messageId)) continue;
      this.received.get(receiptHandle)?.cancelReturn();
      this.received.delete(receiptHandle);
      this.produced.delete(body);
    }
    done();
  }
}
