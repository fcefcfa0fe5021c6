import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { type FunctionName, grantsFor, type Resource } from "./grants.js";
import type { Storage } from "./storage.js";

export function statementsFor(name: FunctionName, storage: Storage): PolicyStatement[] {
  return grantsFor(name).flatMap((grant) => {
    const resources = grant.resources.flatMap((resource) => arnsOf(resource, storage));
    return resources.length > 0
      ? new PolicyStatement({ actions: [...grant.actions], resources })
      : [];
  });
}

function arnsOf(resource: Resource, { table, queues, notificationQueues }: Storage): string[] {
  if (resource.type === "table") return [table.tableArn];
  if (resource.type === "index") return [`${table.tableArn}/index/${resource.name}`];
  if (resource.type === "notificationQueues")
    return notificationQueues.map((each) => each.queueArn);
  return [queues[resource.name][resource.type].queueArn];
}
