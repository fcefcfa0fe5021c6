import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { type FunctionName, grantsFor, type Resource } from "./grants.js";
import type { Storage } from "./storage.js";

export function statementsFor(name: FunctionName, storage: Storage): PolicyStatement[] {
  return grantsFor(name).map(
    ({ actions, resources }) =>
      new PolicyStatement({
        actions: [...actions],
        resources: resources.map((resource) => arnOf(resource, storage)),
      }),
  );
}

function arnOf(resource: Resource, { table, queues }: Storage): string {
  if (resource.type === "table") return table.tableArn;
  if (resource.type === "index") return `${table.tableArn}/index/${resource.name}`;
  return queues[resource.name][resource.type].queueArn;
}
