/** Every permission of each function. None may scan, or reconfigure a table or a queue. */
import { dueIndex, listIndex } from "../lib/aws/definitions.js";
import { QueueName } from "../lib/model/messages.js";
import { listPositions } from "../lib/plane/ports/table.js";

export type FunctionName = QueueName | "sweep" | "api";

export type Resource =
  | { readonly type: "table" }
  | { readonly type: "notificationQueues" }
  | { readonly type: "index"; readonly name: string }
  | { readonly type: "queue" | "deadLetters"; readonly name: QueueName };

export interface Grant {
  readonly actions: readonly string[];
  readonly resources: readonly Resource[];
}

/** A transaction has no IAM action of its own. Each of its parts needs one of these. */
const itemActions = [
  "dynamodb:GetItem",
  "dynamodb:BatchGetItem",
  "dynamodb:Query",
  "dynamodb:PutItem",
  "dynamodb:DeleteItem",
  "dynamodb:ConditionCheckItem",
];

const consumeActions = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility"];

const table: Resource = { type: "table" };
const notificationQueues: Resource = { type: "notificationQueues" };
const index = ({ indexName }: { indexName: string }): Resource => ({
  type: "index",
  name: indexName,
});
const queue = (name: QueueName): Resource => ({ type: "queue", name });
const deadLetters = (name: QueueName): Resource => ({ type: "deadLetters", name });

function allow(actions: readonly string[], ...resources: Resource[]): Grant {
  return { actions, resources };
}

export function grantsFor(name: FunctionName): Grant[] {
  if (name === "sweep") {
    return [
      allow(["dynamodb:Query"], index(dueIndex)),
      allow(["sqs:SendMessage"], queue("recovery")),
    ];
  }
  const step = [
    allow(itemActions, table),
    allow(["dynamodb:Query"], ...listPositions.map(listIndex).map(index)),
    allow(["sqs:SendMessage"], ...QueueName.options.map(queue), notificationQueues),
    // Counters number the issues, which come from the API and from schedules.
    ...(name === "api" || name === "recovery" ? [allow(["dynamodb:UpdateItem"], table)] : []),
  ];
  if (name === "api") {
    return [
      ...step,
      allow(consumeActions, ...QueueName.options.map(deadLetters)),
      // Runners receive with requests that this function signs.
      allow(["sqs:ReceiveMessage"], notificationQueues),
    ];
  }
  return [
    ...step,
    // Lambda's event source polls with the function's role.
    allow([...consumeActions, "sqs:GetQueueAttributes"], queue(name)),
    allow(["sqs:SendMessage"], deadLetters(name)),
  ];
}
