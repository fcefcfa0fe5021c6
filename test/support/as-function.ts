import { isDeepStrictEqual } from "node:util";
import { type FunctionName, grantsFor, type Resource } from "../../infra/grants.js";
import { dueIndex, listIndex } from "../../lib/aws/definitions.js";
import type { Plane } from "../../lib/plane/ports/plane.js";

const itemActions = { put: "PutItem", delete: "DeleteItem", check: "ConditionCheckItem" };

/**
 * The plane as one Lambda function has it. Each call that its IAM role would not allow goes in
 * `denied`. The deploy test checks the same roles against the SDK's real requests.
 */
export function asFunction(plane: Plane, name: FunctionName, denied: string[]): Plane {
  const grants = grantsFor(name);
  function need(resource: Resource, ...actions: string[]) {
    const own = grants.filter(({ resources }) =>
      resources.some((each) => isDeepStrictEqual(each, resource)),
    );
    const missing = actions.filter(
      (action) => !own.some((grant) => grant.actions.includes(action)),
    );
    denied.push(
      ...missing.map((action) => `${name}: ${action} on ${Object.values(resource).join(" ")}`),
    );
  }
  const onTable = (...actions: string[]) =>
    need({ type: "table" }, ...actions.map((action) => `dynamodb:${action}`));
  const onIndex = ({ indexName }: { indexName: string }) =>
    need({ type: "index", name: indexName }, "dynamodb:Query");

  const table: Checks<Plane["table"]> = {
    get: () => onTable("GetItem"),
    getMany: () => onTable("BatchGetItem"),
    query: () => onTable("Query"),
    list: ({ position }) => onIndex(listIndex(position)),
    due: () => onIndex(dueIndex),
    commit: ({ actions }) => onTable(...actions.map(({ type }) => itemActions[type])),
    increment: () => onTable("UpdateItem"),
  };
  const queue: Checks<Plane["queue"]> = {
    send: (name) => need({ type: "queue", name }, "sqs:SendMessage"),
    hide: (name) => need({ type: "queue", name }, "sqs:ChangeMessageVisibility"),
    deadLetter: (name) => need({ type: "deadLetters", name }, "sqs:SendMessage"),
    deadLetters: (name) =>
      need({ type: "deadLetters", name }, "sqs:ReceiveMessage", "sqs:ChangeMessageVisibility"),
    redrive(name) {
      need({ type: "deadLetters", name }, "sqs:ReceiveMessage", "sqs:DeleteMessage");
      need({ type: "queue", name }, "sqs:SendMessage");
    },
  };
  const pool = plane.notificationQueues;
  const notificationQueues = pool && {
    ...checked(pool, {
      send: () => need({ type: "notificationQueues" }, "sqs:SendMessage"),
      signReceive: () => need({ type: "notificationQueues" }, "sqs:ReceiveMessage"),
    } as Checks<typeof pool>),
    count: pool.count,
  };
  const ports = { table: checked(plane.table, table), queue: checked(plane.queue, queue) };
  return { ...plane, ...ports, notificationQueues };
}

type Checks<Port> = {
  [Method in keyof Port]: Port[Method] extends (...args: infer Args) => unknown
    ? (...args: Args) => void
    : never;
};

/** Looks each method up at the call, since tests replace them to inject faults. */
function checked<Port extends object>(port: Port, checks: Checks<Port>): Port {
  const methods = Object.keys(checks).map((method) => [
    method,
    (...args: unknown[]) => {
      Reflect.get(checks, method)(...args);
      return Reflect.get(port, method)(...args);
    },
  ]);
  return Object.fromEntries(methods);
}
