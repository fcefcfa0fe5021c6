import type { AwsRequest } from "../support/emulators-protocol.js";

const transactionParts = {
  Put: "PutItem",
  Delete: "DeleteItem",
  Update: "UpdateItem",
  ConditionCheck: "ConditionCheckItem",
};

/** What IAM asks of a request, each as `action resource`. It knows no batches or transactions. */
export function permissionsNeeded({ service, action, input }: AwsRequest): string[] {
  if (service === "sqs") return [`sqs:${action.replace(/Batch$/, "")} ${input.QueueUrl}`];
  if (action === "TransactWriteItems") {
    return input.TransactItems.flatMap((item) =>
      Object.keys(item).map((part) => `dynamodb:${transactionParts[part]} ${item[part].TableName}`),
    );
  }
  const tables = input.RequestItems ? Object.keys(input.RequestItems) : [input.TableName];
  const index = input.IndexName ? `/index/${input.IndexName}` : "";
  return tables.map((table) => `dynamodb:${action} ${table}${index}`);
}
