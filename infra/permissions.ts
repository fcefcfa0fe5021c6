/** All that each function may do. No function may scan, or change a table or a queue itself. */
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { dueIndex, type IndexDefinition, listIndex } from "../lib/aws/definitions.js";
import type { QueueName } from "../lib/model/messages.js";
import { listPositions } from "../lib/plane/table.js";
import type { Storage } from "./storage.js";

export type FunctionName = QueueName | "sweep" | "api";

/** A transaction has no action of its own: each of its parts needs one of these. */
const itemActions = [
  "dynamodb:GetItem",
  "dynamodb:BatchGetItem",
  "dynamodb:Query",
  "dynamodb:PutItem",
  "dynamodb:DeleteItem",
  "dynamodb:ConditionCheckItem",
];

const consumeActions = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility"];

export function statementsFor(name: FunctionName, { table, queues }: Storage): PolicyStatement[] {
  const indexArn = ({ indexName }: IndexDefinition): string =>
    `${table.tableArn}/index/${indexName}`;

  if (name === "sweep") {
    return [
      allow(["dynamodb:Query"], [indexArn(dueIndex)]),
      allow(["sqs:SendMessage"], [queues.recovery.queue.queueArn]),
    ];
  }

  const pairs = Object.values(queues);
  const step = [
    allow(itemActions, [table.tableArn]),
    allow(["dynamodb:Query"], listPositions.map(listIndex).map(indexArn)),
    allow(
      ["sqs:SendMessage"],
      pairs.map(({ queue }) => queue.queueArn),
    ),
  ];
  if (name === "api") {
    return [
      ...step,
      // For the counters that number issues.
      allow(["dynamodb:UpdateItem"], [table.tableArn]),
      allow(
        consumeActions,
        pairs.map(({ deadLetters }) => deadLetters.queueArn),
      ),
    ];
  }
  return [
    ...step,
    // Lambda's event source polls with the function's role.
    allow([...consumeActions, "sqs:GetQueueAttributes"], [queues[name].queue.queueArn]),
    allow(["sqs:SendMessage"], [queues[name].deadLetters.queueArn]),
  ];
}

function allow(actions: string[], resources: string[]): PolicyStatement {
  return new PolicyStatement({ actions, resources });
}
