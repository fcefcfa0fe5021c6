/** The five functions, and what invokes four of them. */
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Duration, Stack, Validations } from "aws-cdk-lib";
import { Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import * as lambda from "aws-cdk-lib/aws-lambda";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { functionVariables, handlerTimeoutSeconds } from "../lib/aws/definitions.js";
import { QueueName } from "../lib/model/messages.js";
import { defaultSweepEveryMs } from "../lib/plane/ports/plane.js";
import { queueLimits } from "../lib/plane/ports/queue.js";
import type { FunctionName } from "./grants.js";
import { statementsFor } from "./permissions.js";
import type { Settings } from "./props.js";
import type { Storage } from "./storage.js";

export type Functions = Readonly<Record<FunctionName, lambda.Function>>;

interface FunctionsProps {
  readonly storage: Storage;
  readonly logGroup: ILogGroup;
  readonly settings: Settings;
}

/** An HTTP API gives up at 30 s. A function that times out first logs the cause. */
const apiTimeoutSeconds = 29;

export function createFunctions(scope: Construct, props: FunctionsProps): Functions {
  function worker(name: QueueName): lambda.Function {
    // One claim can trigger the next, and Lambda's loop detection would drop the 16th in a chain.
    const recursiveLoop = lambda.RecursiveLoop.ALLOW;
    const handler = createFunction(scope, name, props, { recursiveLoop });
    handler.addEventSourceMapping("Messages", {
      eventSourceArn: props.storage.queues[name].queue.queueArn,
      batchSize: queueLimits.batchSize,
      maxBatchingWindow: Duration.seconds(0),
      // Without this, Lambda would delete the message of every deferred run.
      reportBatchItemFailures: true,
      maxConcurrency: props.settings[`${name}Concurrency`],
    });
    return handler;
  }

  const period = Duration.millis(defaultSweepEveryMs);
  // The next sweep does all that a failed one would have done.
  const sweep = createFunction(scope, "sweep", props, { retryAttempts: 0, maxEventAge: period });
  new Rule(scope, "SweepSchedule", {
    schedule: Schedule.rate(period),
    targets: [new LambdaFunction(sweep)],
  });

  return {
    wake: worker("wake"),
    claim: worker("claim"),
    recovery: worker("recovery"),
    sweep,
    api: createFunction(scope, "api", props, { timeout: Duration.seconds(apiTimeoutSeconds) }),
  };
}

function createFunction(
  parent: Construct,
  name: FunctionName,
  { storage, logGroup }: FunctionsProps,
  options: lambda.FunctionOptions,
): lambda.Function {
  const scope = new Construct(parent, `${name.charAt(0).toUpperCase()}${name.slice(1)}Function`);
  // Lambda's default role may write to every log group in the account.
  const role = new Role(scope, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
  logGroup.grantWrite(role);
  Validations.of(scope).acknowledge({
    id: "AwsSolutions-L1",
    reason: "The runtime is pinned, so that upgrading CDK never changes it under the bundles.",
  });
  return new lambda.Function(scope, "Default", {
    description: `Wakelock ${name}`,
    code: lambda.Code.fromAsset(bundleOf(name)),
    handler: "index.handler",
    runtime: lambda.Runtime.NODEJS_24_X,
    architecture: lambda.Architecture.ARM_64,
    memorySize: 512,
    timeout: Duration.seconds(handlerTimeoutSeconds),
    environment: environmentOf(scope, storage),
    role,
    initialPolicy: statementsFor(name, storage),
    logGroup,
    loggingFormat: lambda.LoggingFormat.JSON,
    // Lambda's own lines for each runner's poll would be most of the log, and of its bill. At this
    // level it still reports an invocation that timed out.
    systemLogLevelV2: lambda.SystemLogLevel.WARN,
    ...options,
  });
}

function environmentOf(scope: Construct, storage: Storage): Record<string, string> {
  const { table, queues, notificationQueues } = storage;
  const pool = notificationQueues.map(({ queueUrl }) => queueUrl).join(",");
  const urls = QueueName.options.flatMap((name) => [
    [functionVariables.queueUrl(name), queues[name].queue.queueUrl],
    [functionVariables.deadLetterUrl(name), queues[name].deadLetters.queueUrl],
  ]);
  return {
    [functionVariables.installation]: Stack.of(scope).stackName,
    [functionVariables.table]: table.tableName,
    ...Object.fromEntries(urls),
    ...(pool && { [functionVariables.notificationQueueUrls]: pool }),
  };
}

/** The bundles ship in the package, so an app that uses the construct needs no bundler. */
function bundleOf(name: FunctionName): string {
  const root = dirname(createRequire(import.meta.url).resolve("wakelock/package.json"));
  const directory = join(root, "dist", "functions", name);
  if (existsSync(directory)) return directory;
  throw new Error(`The Lambda bundle ${directory} is missing. Run \`npm run build\` in ${root}.`);
}
