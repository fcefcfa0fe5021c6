import {
  type BatchResultErrorEntry,
  ChangeMessageVisibilityBatchCommand,
  ChangeMessageVisibilityCommand,
  DeleteMessageBatchCommand,
  ReceiveMessageCommand,
  SendMessageBatchCommand,
  SendMessageCommand,
  type SQSClient,
} from "@aws-sdk/client-sqs";
import * as z from "zod";
import type { QueueName } from "../model/messages.js";
import {
  checkBody,
  clamp,
  polledVisibilityMs,
  sendable,
  sendableReason,
} from "../plane/ports/limits.js";
import { type OutgoingMessage, type PollableQueue, queueLimits } from "../plane/ports/queue.js";
import { inBatches } from "./batches.js";
import { clientConfig } from "./client-config.js";
import { longPollSeconds, queueDefinition } from "./definitions.js";

export interface QueueUrls {
  readonly url: string;
  readonly deadLetterUrl: string;
}

const Received = z.object({
  MessageId: z.string(),
  ReceiptHandle: z.string(),
  Body: z.string(),
  Attributes: z.object({ ApproximateReceiveCount: z.string(), SentTimestamp: z.string() }),
  MessageAttributes: z
    .object({ reason: z.object({ StringValue: z.string() }).optional() })
    .optional(),
});
type Received = z.infer<typeof Received>;

/** SQS counts its 12 hours from the receive, which was up to a visibility timeout ago. */
const longestHideMs = queueLimits.hideMs - queueDefinition.visibilitySeconds * 1000;

/** The errors that SQS returns for a receipt whose message is not in flight. */
const staleReceipt = /MessageNotInflight|ReceiptHandleIsInvalid|parameter ReceiptHandle is invalid/;

export function createSqsQueue(
  client: SQSClient,
  urlsOf: (queue: QueueName) => QueueUrls,
): PollableQueue {
  async function send(queue: QueueName, messages: readonly OutgoingMessage[]): Promise<void> {
    const entries = sendable(messages).map(({ body, delayMs }) => ({
      MessageBody: body,
      DelaySeconds: Math.ceil(delayMs / 1000),
    }));
    // A batch as a whole is held to the size limit of one message.
    const largest = entries.reduce(
      (most, entry) => Math.max(most, Buffer.byteLength(entry.MessageBody)),
      1,
    );
    const size = Math.min(queueLimits.batchSize, Math.floor(queueLimits.messageBytes / largest));
    await batchCall("SendMessageBatch", entries, size, (Entries) =>
      client.send(new SendMessageBatchCommand({ QueueUrl: urlsOf(queue).url, Entries })),
    );
  }

  function remove(QueueUrl: string, receipts: readonly string[]): Promise<void> {
    const entries = receipts.map((ReceiptHandle) => ({ ReceiptHandle }));
    return batchCall("DeleteMessageBatch", entries, queueLimits.batchSize, (Entries) =>
      client.send(new DeleteMessageBatchCommand({ QueueUrl, Entries })),
    );
  }

  function release(QueueUrl: string, messages: readonly Received[]): Promise<void> {
    const entries = messages.map(({ ReceiptHandle }) => ({ ReceiptHandle, VisibilityTimeout: 0 }));
    return batchCall("ChangeMessageVisibilityBatch", entries, queueLimits.batchSize, (Entries) =>
      client.send(new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries })),
    );
  }

  async function receive(
    QueueUrl: string,
    most: number,
    waitSeconds: number,
    abortSignal?: AbortSignal,
  ): Promise<Received[]> {
    const command = new ReceiveMessageCommand({
      QueueUrl,
      MaxNumberOfMessages: Math.min(most, queueLimits.batchSize),
      WaitTimeSeconds: waitSeconds,
      VisibilityTimeout: polledVisibilityMs / 1000,
      MessageSystemAttributeNames: ["ApproximateReceiveCount", "SentTimestamp"],
      MessageAttributeNames: ["reason"],
    });
    const requestTimeout = waitSeconds * 1000 + clientConfig.requestHandler.requestTimeout;
    const { Messages = [] } = await client.send(command, { abortSignal, requestTimeout });
    return Messages.map((message) => Received.parse(message));
  }

  /** SQS cannot peek, so this receives the messages. Only an empty long poll proves the end. */
  async function takeDeadLetters(queue: QueueName, limit: number): Promise<Received[]> {
    const taken = new Map<string, Received>();
    while (taken.size < limit) {
      const before = taken.size;
      const batch = await receive(urlsOf(queue).deadLetterUrl, limit - taken.size, 1);
      for (const message of batch) taken.set(message.MessageId, message);
      if (taken.size === before) break;
    }
    return [...taken.values()];
  }

  return {
    send,
    delete: (queue, receipts) => remove(urlsOf(queue).url, receipts),
    async receive(queue, signal) {
      try {
        const batch = await receive(
          urlsOf(queue).url,
          queueLimits.batchSize,
          longPollSeconds,
          signal,
        );
        return batch.map(({ MessageId, ReceiptHandle, Body, Attributes }) => ({
          messageId: MessageId,
          receiptHandle: ReceiptHandle,
          body: Body,
          attributes: { ApproximateReceiveCount: Attributes.ApproximateReceiveCount },
        }));
      } catch (error) {
        if (signal.aborted) return [];
        throw error;
      }
    },
    async hide(queue, ReceiptHandle, forMs) {
      const QueueUrl = urlsOf(queue).url;
      const VisibilityTimeout = Math.ceil(clamp(forMs, longestHideMs) / 1000);
      try {
        await client.send(
          new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout }),
        );
      } catch (error) {
        // The message is visible again already, and its next handler will hide it.
        if (!staleReceipt.test(String(error))) throw error;
      }
    },
    async deadLetter(queue, body, reason) {
      checkBody(body);
      const command = new SendMessageCommand({
        QueueUrl: urlsOf(queue).deadLetterUrl,
        MessageBody: body,
        MessageAttributes: { reason: { DataType: "String", StringValue: sendableReason(reason) } },
      });
      await client.send(command);
    },
    async deadLetters(queue, limit) {
      const taken = await takeDeadLetters(queue, limit);
      await release(urlsOf(queue).deadLetterUrl, taken);
      return taken.map(({ MessageId, Body, Attributes, MessageAttributes }) => ({
        id: MessageId,
        body: Body,
        reason: MessageAttributes?.reason?.StringValue ?? null,
        sentAt: Number(Attributes.SentTimestamp),
      }));
    },
    async redrive(queue, limit) {
      // Receive all before sending any, so that a message that fails again is not moved twice.
      const taken = await takeDeadLetters(queue, limit);
      await send(
        queue,
        taken.map(({ Body }) => ({ body: Body, delayMs: 0 })),
      );
      await remove(
        urlsOf(queue).deadLetterUrl,
        taken.map(({ ReceiptHandle }) => ReceiptHandle),
      );
      return taken.length;
    },
  };
}

/** Retries the entries that failed on SQS's side, and throws if SQS rejected one. */
function batchCall<Entry>(
  call: string,
  entries: readonly Entry[],
  size: number,
  send: (entries: (Entry & { Id: string })[]) => Promise<{ Failed?: BatchResultErrorEntry[] }>,
): Promise<void> {
  return inBatches(call, entries, size, async (batch) => {
    const { Failed = [] } = await send(batch.map((entry, index) => ({ ...entry, Id: `${index}` })));
    const failed = Failed.filter(({ Code, Message }) => !staleReceipt.test(`${Code} ${Message}`));
    const refused = failed.find((entry) => entry.SenderFault);
    if (refused) throw new Error(`${call} refused an entry: ${refused.Code}: ${refused.Message}`);
    return batch.filter((_, index) => failed.some(({ Id }) => Id === `${index}`));
  });
}
