/** The table and the queues, made from `lib/aws/definitions.ts`. */
import { Duration, RemovalPolicy, Validations } from "aws-cdk-lib";
import {
  type Attribute,
  AttributeType,
  BillingMode,
  type ITable,
  ProjectionType,
  Table,
} from "aws-cdk-lib/aws-dynamodb";
import { Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import {
  type KeyAttribute,
  notificationRetentionSeconds,
  queueDefinition,
  tableDefinition,
} from "../lib/aws/definitions.js";
import type { QueueName } from "../lib/model/messages.js";
import { maxReceiveCount } from "../lib/plane/ports/queue.js";
import type { Settings } from "./props.js";

export interface QueuePair {
  readonly queue: Queue;
  readonly deadLetters: Queue;
}

export interface Storage {
  readonly table: ITable;
  readonly queues: Readonly<Record<QueueName, QueuePair>>;
  readonly notificationQueues: readonly Queue[];
}

const secured = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };

export function createStorage(scope: Construct, settings: Settings): Storage {
  const { existingTable, removalPolicy, notificationQueues: length } = settings;
  return {
    table:
      existingTable === undefined
        ? createTable(scope, removalPolicy)
        : Table.fromTableName(scope, "ExistingTable", existingTable),
    notificationQueues: Array.from({ length }, (_, index) => createNotificationQueue(scope, index)),
    queues: {
      wake: createQueues(new Construct(scope, "WakeQueue")),
      claim: createQueues(new Construct(scope, "ClaimQueue")),
      recovery: createQueues(new Construct(scope, "RecoveryQueue")),
    },
  };
}

function createTable(scope: Construct, removalPolicy: RemovalPolicy): Table {
  const table = new Table(scope, "Table", {
    partitionKey: toAttribute(tableDefinition.partitionKey),
    sortKey: toAttribute(tableDefinition.sortKey),
    timeToLiveAttribute: tableDefinition.timeToLiveAttribute,
    billingMode: BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    deletionProtection: removalPolicy !== RemovalPolicy.DESTROY,
    removalPolicy,
  });
  for (const { indexName, partitionKey, sortKey } of tableDefinition.indexes) {
    table.addGlobalSecondaryIndex({
      indexName,
      partitionKey: toAttribute(partitionKey),
      sortKey: toAttribute(sortKey),
      projectionType: ProjectionType.KEYS_ONLY,
    });
  }
  return table;
}

function toAttribute({ name, type }: KeyAttribute): Attribute {
  return { name, type: type === "S" ? AttributeType.STRING : AttributeType.NUMBER };
}

function createQueues(scope: Construct): QueuePair {
  const deadLetters = new Queue(scope, "DeadLetters", {
    ...secured,
    retentionPeriod: Duration.seconds(queueDefinition.deadLetterRetentionSeconds),
  });
  const queue = new Queue(scope, "Default", {
    ...secured,
    retentionPeriod: Duration.seconds(queueDefinition.retentionSeconds),
    maxMessageSizeBytes: queueDefinition.messageBytes,
    visibilityTimeout: Duration.seconds(queueDefinition.visibilitySeconds),
    deadLetterQueue: { queue: deadLetters, maxReceiveCount },
  });
  return { queue, deadLetters };
}

function createNotificationQueue(scope: Construct, index: number): Queue {
  const queue = new Queue(scope, `NotificationQueue${index}`, {
    ...secured,
    retentionPeriod: Duration.seconds(notificationRetentionSeconds),
  });
  Validations.of(queue).acknowledge({
    id: "AwsSolutions-SQS3",
    reason: "A notification holds no data, and a runner that misses one finds its work by polling.",
  });
  return queue;
}
