/** The AWS resources, defined once for the CDK construct, the functions and `--aws-endpoint`. */
import type { QueueName } from "../model/messages.js";
import { deadLetterRetentionMs } from "../plane/ports/limits.js";
import { queueLimits } from "../plane/ports/queue.js";
import { type ListPosition, listPositions } from "../plane/ports/table.js";

export interface KeyAttribute {
  readonly name: string;
  readonly type: "S" | "N";
}

export interface KeySchema {
  readonly partitionKey: KeyAttribute;
  readonly sortKey: KeyAttribute;
}

export interface IndexDefinition extends KeySchema {
  readonly indexName: string;
}

export const dueIndex = {
  indexName: "due",
  partitionKey: { name: "ds", type: "N" },
  sortKey: { name: "da", type: "N" },
} as const satisfies IndexDefinition;

export function listIndex(position: ListPosition): IndexDefinition {
  return {
    indexName: `list${position}`,
    partitionKey: { name: `l${position}`, type: "S" },
    sortKey: { name: "o", type: "S" },
  };
}

/** Each index is sparse and keys-only, so it bills only for writes that change its keys. */
export const tableDefinition = {
  partitionKey: { name: "pk", type: "S" },
  sortKey: { name: "sk", type: "S" },
  timeToLiveAttribute: "x",
  indexes: [dueIndex, ...listPositions.map(listIndex)],
} as const;

/** How long a queue's function may run. */
export const handlerTimeoutSeconds = 30;

export const queueDefinition = {
  /** Lambda's guide asks for six times the timeout, so that it can retry a throttled batch. */
  visibilitySeconds: 6 * handlerTimeoutSeconds,
  /** SQS allows larger messages, but they could be neither dead-lettered nor redriven. */
  messageBytes: queueLimits.messageBytes,
  retentionSeconds: 4 * 24 * 3_600,
  /** Longer than `retentionSeconds`, because a dead letter keeps its original send time. */
  deadLetterRetentionSeconds: deadLetterRetentionMs / 1000,
} as const;

/** SQS's shortest retention. A runner that has not taken a message by then has polled. */
export const notificationRetentionSeconds = 60;

/** The longest that SQS lets a receive wait for a message. */
export const longPollSeconds = 20;

/** The environment variables in which the construct names each function's resources. */
export const functionVariables = {
  table: "WAKELOCK_TABLE",
  installation: "WAKELOCK_INSTALLATION",
  queueUrl: (queue: QueueName): string => `WAKELOCK_${queue.toUpperCase()}_QUEUE_URL`,
  deadLetterUrl: (queue: QueueName): string => `WAKELOCK_${queue.toUpperCase()}_DLQ_URL`,
  /** The URLs are separated by commas. */
  notificationQueueUrls: "WAKELOCK_NOTIFICATION_QUEUE_URLS",
} as const;

/** Metrics have one dimension, `service`, whose value is the stack's name. */
export const metricNamespace = "Wakelock";

/** `wakelock login --stack` finds an installation by these keys. */
export const stackOutputs = {
  apiUrl: "WakelockApiUrl",
  tableName: "WakelockTableName",
  wakeQueueUrl: "WakelockWakeQueueUrl",
  alarmTopicArn: "WakelockAlarmTopicArn",
} as const;
