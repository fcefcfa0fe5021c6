/** What the five functions share: the plane on DynamoDB and SQS, with its logs and metrics. */
import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { SQSClient } from "@aws-sdk/client-sqs";
import type { Context } from "aws-lambda";
import { clientConfig, sqsConfig } from "../lib/aws/client-config.js";
import { functionVariables, metricNamespace } from "../lib/aws/definitions.js";
import { createDynamoTable } from "../lib/aws/dynamo-table.js";
import { createNotificationQueues } from "../lib/aws/notification-queues.js";
import { createSqsQueue } from "../lib/aws/sqs-queue.js";
import { errorFields } from "../lib/model/log.js";
import { createPlane } from "../lib/plane/ports/plane.js";

const serviceName = variable(functionVariables.installation);
const logger = new Logger({ serviceName });
const metrics = new Metrics({ serviceName, namespace: metricNamespace });
const sqs = new SQSClient(sqsConfig);
const notificationUrls = process.env[functionVariables.notificationQueueUrls]?.split(",");

export const plane = createPlane({
  table: createDynamoTable(new DynamoDBClient(clientConfig), variable(functionVariables.table)),
  queue: createSqsQueue(sqs, (queue) => ({
    url: variable(functionVariables.queueUrl(queue)),
    deadLetterUrl: variable(functionVariables.deadLetterUrl(queue)),
  })),
  notificationQueues: notificationUrls && createNotificationQueues(sqs, notificationUrls),
  log: {
    info: (message, fields) => logger.info(message, { ...fields }),
    warn: (message, fields) => logger.warn(message, { ...fields }),
    error: (message, fields) => logger.error(message, { ...fields }),
  },
  count: (metric) => metrics.addMetric(metric, MetricUnit.Count, 1),
});

/** Puts the request's id on every log line, and writes the metrics before Lambda freezes. */
export function observed<Event, Reply>(
  handler: (event: Event, context: Context) => Promise<Reply>,
): (event: Event, context: Context) => Promise<Reply> {
  return async (event, context) => {
    logger.addContext(context);
    try {
      return await handler(event, context);
    } catch (error) {
      plane.log.error("Invocation failed", errorFields(error));
      plane.count("Faults");
      throw error;
    } finally {
      // CloudWatch bills a metric for each hour in which it has data, so zeroes are never sent.
      if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
    }
  };
}

function variable(name: string): string {
  const value = process.env[name];
  if (value) return value;
  throw new Error(`${name} is not set. Deploy this function with the Wakelock construct.`);
}
