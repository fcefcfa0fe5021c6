/** DynamoDB and SQS at an emulator such as LocalStack, where no CloudFormation stack made them. */

import {
  CreateTableCommand,
  DescribeTableCommand,
  DescribeTimeToLiveCommand,
  DynamoDBClient,
  type KeySchemaElement,
  ResourceInUseException,
  UpdateTimeToLiveCommand,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import {
  CreateQueueCommand,
  GetQueueAttributesCommand,
  GetQueueUrlCommand,
  QueueNameExists,
  SQSClient,
  type SQSClientConfig,
} from "@aws-sdk/client-sqs";
import * as z from "zod";
import { messageOf } from "../model/fields.js";
import type { QueueName } from "../model/messages.js";
import { maxReceiveCount, type PollableQueue } from "../plane/ports/queue.js";
import type { Table } from "../plane/ports/table.js";
import { clientConfig, sqsConfig } from "./client-config.js";
import { type KeySchema, queueDefinition, tableDefinition } from "./definitions.js";
import { createDynamoTable } from "./dynamo-table.js";
import { createSqsQueue, type QueueUrls } from "./sqs-queue.js";

export interface AwsStoreOptions {
  /** By default `AWS_ENDPOINT_URL`. `AWS_ENDPOINT_URL_SQS` and `…_DYNAMODB` override either. */
  readonly endpoint?: string;
  /** The table's name, which is also the prefix of each queue's name. */
  readonly name?: string;
}

export interface AwsStore {
  readonly table: Table;
  readonly queue: PollableQueue;
  readonly queueUrls: Readonly<Record<QueueName, QueueUrls>>;
  /** Stop the pollers first. */
  close(): void;
}

type EndpointConfig = Pick<SQSClientConfig, "region" | "credentials"> & { endpoint?: string };

/** An emulator handles a burst serially, and an early retry would only lengthen its backlog. */
const timeoutMs = 30_000;
const requestHandler = {
  ...clientConfig.requestHandler,
  connectionTimeout: timeoutMs,
  requestTimeout: timeoutMs,
};

export async function openAwsStore(options: AwsStoreOptions = {}): Promise<AwsStore> {
  const { endpoint, name = "wakelock" } = options;
  const dynamo = new DynamoDBClient({
    ...clientConfig,
    requestHandler,
    ...endpointConfigOf(endpoint, "DYNAMODB"),
  });
  const sqs = new SQSClient({ ...sqsConfig, requestHandler, ...endpointConfigOf(endpoint, "SQS") });
  function close(): void {
    dynamo.destroy();
    sqs.destroy();
  }

  try {
    await ensureTable(dynamo, name);
    const queueUrls = {
      wake: await ensureQueues(sqs, `${name}-wake`),
      claim: await ensureQueues(sqs, `${name}-claim`),
      recovery: await ensureQueues(sqs, `${name}-recovery`),
    };
    const queue = createSqsQueue(sqs, (queueName) => queueUrls[queueName]);
    return { table: createDynamoTable(dynamo, name), queue, queueUrls, close };
  } catch (cause) {
    close();
    throw new Error(
      `Could not set up DynamoDB and SQS at ${endpoint ?? "the SDK's endpoint"}: ` +
        `${describe(cause)}. Check that it is running and serves both.`,
      { cause },
    );
  }
}

/** An emulator takes any credentials and region, so a user who has none needs none. */
function endpointConfigOf(
  endpoint: string | undefined,
  service: "DYNAMODB" | "SQS",
): EndpointConfig {
  const { env } = process;
  const url = env[`AWS_ENDPOINT_URL_${service}`] || endpoint || env.AWS_ENDPOINT_URL;
  if (!url) return {};
  const hasCredentials = env.AWS_ACCESS_KEY_ID || env.AWS_PROFILE;
  return {
    endpoint: url,
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1",
    ...(!hasCredentials && { credentials: { accessKeyId: "test", secretAccessKey: "test" } }),
  };
}

async function ensureTable(client: DynamoDBClient, TableName: string): Promise<void> {
  const { indexes, timeToLiveAttribute } = tableDefinition;
  const keyTypes = new Map<string, "S" | "N">(
    [tableDefinition, ...indexes]
      .flatMap(({ partitionKey, sortKey }) => [partitionKey, sortKey])
      .map(({ name, type }) => [name, type]),
  );
  const create = new CreateTableCommand({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    KeySchema: toKeySchema(tableDefinition),
    AttributeDefinitions: [...keyTypes].map(([AttributeName, AttributeType]) => ({
      AttributeName,
      AttributeType,
    })),
    GlobalSecondaryIndexes: indexes.map((index) => ({
      IndexName: index.indexName,
      KeySchema: toKeySchema(index),
      Projection: { ProjectionType: "KEYS_ONLY" },
    })),
  });
  try {
    await client.send(create);
  } catch (error) {
    if (!(error instanceof ResourceInUseException)) throw error;
    await checkIndexes(client, TableName);
  }
  await waitUntilTableExists(
    { client, minDelay: 0.1, maxDelay: 2, maxWaitTime: 120 },
    { TableName },
  );

  const ttl = await client.send(new DescribeTimeToLiveCommand({ TableName }));
  if (ttl.TimeToLiveDescription?.TimeToLiveStatus !== "DISABLED") return;
  const TimeToLiveSpecification = { Enabled: true, AttributeName: timeToLiveAttribute };
  await client.send(new UpdateTimeToLiveCommand({ TableName, TimeToLiveSpecification }));
}

async function checkIndexes(client: DynamoDBClient, TableName: string): Promise<void> {
  const { Table: found } = await client.send(new DescribeTableCommand({ TableName }));
  const names = found?.GlobalSecondaryIndexes?.map((index) => index.IndexName) ?? [];
  const missing = tableDefinition.indexes.find(({ indexName }) => !names.includes(indexName));
  if (missing === undefined) return;
  throw new Error(
    `the table "${TableName}" has no index "${missing.indexName}", so Wakelock did not make it`,
  );
}

function toKeySchema({ partitionKey, sortKey }: KeySchema): KeySchemaElement[] {
  return [
    { AttributeName: partitionKey.name, KeyType: "HASH" },
    { AttributeName: sortKey.name, KeyType: "RANGE" },
  ];
}

async function ensureQueues(client: SQSClient, name: string): Promise<QueueUrls> {
  const deadLetterUrl = await ensureQueue(client, `${name}-dlq`, {
    MessageRetentionPeriod: String(queueDefinition.deadLetterRetentionSeconds),
  });
  const { Attributes } = await client.send(
    new GetQueueAttributesCommand({ QueueUrl: deadLetterUrl, AttributeNames: ["QueueArn"] }),
  );
  const url = await ensureQueue(client, name, {
    MessageRetentionPeriod: String(queueDefinition.retentionSeconds),
    MaximumMessageSize: String(queueDefinition.messageBytes),
    VisibilityTimeout: String(queueDefinition.visibilitySeconds),
    RedrivePolicy: JSON.stringify({ deadLetterTargetArn: Attributes?.QueueArn, maxReceiveCount }),
  });
  return { url, deadLetterUrl };
}

/** A queue that exists with other attributes is used as it is. */
async function ensureQueue(
  client: SQSClient,
  QueueName: string,
  Attributes: Record<string, string>,
): Promise<string> {
  const reply = await client
    .send(new CreateQueueCommand({ QueueName, Attributes }))
    .catch((error) => {
      if (!(error instanceof QueueNameExists)) throw error;
      return client.send(new GetQueueUrlCommand({ QueueName }));
    });
  return z.string().parse(reply.QueueUrl);
}

/** A refused connection to `localhost` has an error for each address, and no message itself. */
function describe(error: unknown): string {
  if (error instanceof AggregateError) return describe(error.errors[0]);
  return messageOf(error);
}
