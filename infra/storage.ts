/** The table and the queues, made from `lib/aws/definitions.ts`. */
import { Duration, RemovalPolicy } from "aws-cdk-lib";
import {
  type Attribute,
  AttributeType,
  BillingMode,
  ProjectionType,
  Table,
} from "aws-cdk-lib/aws-dynamodb";
import { Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { type KeyAttribute, queueDefinition, tableDefinition } from "../lib/aws/definitions.js";
import type { QueueName } from "../lib/model/messages.js";
import { maxReceiveCount } from "../lib/plane/ports/queue.js";

export interface QueuePair {
  readonly queue: Queue;
  readonly deadLetters: Queue;
}

export interface Storage {
  readonly table: Table;
  readonly queues: Readonly<Record<QueueName, QueuePair>>;
}

export function createStorage(scope: Construct, removalPolicy: RemovalPolicy): Storage {
  return {
    table: createTable(scope, removalPolicy),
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
    deletionProtection: removalPolicy === RemovalPolicy.RETAIN,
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
  const secured = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };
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
