import {
  ConditionalCheckFailedException,
  TransactionCanceledException,
  TransactionConflictException,
} from "@aws-sdk/client-dynamodb";
import {
  DeleteCommand,
  type DynamoDBDocumentClient,
  PutCommand,
  TransactWriteCommand,
  type TransactWriteCommandInput,
} from "@aws-sdk/lib-dynamodb";
import { checkCommit } from "../plane/ports/limits.js";
import type { Action, Commit, Expected } from "../plane/ports/table.js";
import { toStored } from "./dynamo-item.js";

type TransactItem = NonNullable<TransactWriteCommandInput["TransactItems"]>[number];

interface Condition {
  readonly ConditionExpression: string | undefined;
  readonly ExpressionAttributeValues?: Record<string, string>;
}

/** The reasons for a cancelled transaction that may be gone on a retry. */
const transientReasons = new Set([
  "None",
  "ConditionalCheckFailed",
  "TransactionConflict",
  "ThrottlingError",
  "ProvisionedThroughputExceeded",
]);

export async function commitToDynamo(
  client: DynamoDBDocumentClient,
  tableName: string,
  commit: Commit,
): Promise<"committed" | "conflict"> {
  checkCommit(commit);
  try {
    await write(client, tableName, commit);
    return "committed";
  } catch (error) {
    if (!isConflict(error)) throw error;
    if ((error.$metadata.attempts ?? 1) === 1) return "conflict";
    // An earlier attempt may have succeeded and lost its reply, and so caused this conflict.
    throw new Error(`Commit ${commit.id} met a conflict on a retry, so it may have landed.`, {
      cause: error,
    });
  }
}

/** A transaction costs twice as much, so a lone put or delete goes without one. */
async function write(
  client: DynamoDBDocumentClient,
  TableName: string,
  { id, actions }: Commit,
): Promise<void> {
  const [first] = actions;
  if (first === undefined) return;
  if (actions.length === 1 && first.type === "put") {
    const condition = orOwnVersion(conditionFor(first.expected), id);
    await client.send(new PutCommand({ TableName, Item: toStored(first.item), ...condition }));
  } else if (actions.length === 1 && first.type === "delete") {
    const { pk, sk } = first.key;
    const condition = conditionFor(first.expected);
    await client.send(new DeleteCommand({ TableName, Key: { pk, sk }, ...condition }));
  } else {
    const TransactItems = actions.map((action) => toTransactItem(TableName, action));
    await client.send(new TransactWriteCommand({ TransactItems, ClientRequestToken: id }));
  }
}

function toTransactItem(TableName: string, action: Action): TransactItem {
  const common = { TableName, ...conditionFor(action.expected) };
  if (action.type === "put") return { Put: { ...common, Item: toStored(action.item) } };
  const keyed = { ...common, Key: { pk: action.key.pk, sk: action.key.sk } };
  return action.type === "delete" ? { Delete: keyed } : { ConditionCheck: keyed };
}

function conditionFor(expected: Expected): Condition {
  if (expected === "anything") return { ConditionExpression: undefined };
  if (expected === "absent") return { ConditionExpression: "attribute_not_exists(pk)" };
  return { ConditionExpression: "v = :v", ExpressionAttributeValues: { ":v": expected.version } };
}

/** A PutItem has no request token, so let an SDK retry overwrite its own first attempt. */
function orOwnVersion(condition: Condition, version: string): Condition {
  if (condition.ConditionExpression === undefined) return condition;
  return {
    ConditionExpression: `${condition.ConditionExpression} OR v = :own`,
    ExpressionAttributeValues: { ...condition.ExpressionAttributeValues, ":own": version },
  };
}

function isConflict(
  error: unknown,
): error is
  | ConditionalCheckFailedException
  | TransactionConflictException
  | TransactionCanceledException {
  if (error instanceof TransactionCanceledException) {
    const reasons = error.CancellationReasons ?? [];
    return reasons.every(({ Code }) => transientReasons.has(Code ?? "None"));
  }
  return (
    error instanceof ConditionalCheckFailedException ||
    error instanceof TransactionConflictException
  );
}
