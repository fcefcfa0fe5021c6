import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App, RemovalPolicy, Stack } from "aws-cdk-lib";
import { Match, Template } from "aws-cdk-lib/assertions";
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import { Topic } from "aws-cdk-lib/aws-sns";
import { AwsSolutionsChecks } from "cdk-nag";
import { afterAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { Wakelock } from "../../infra/index.js";
import { maxReceiveCount, queueLimits } from "../../lib/plane/ports/queue.js";

const scratch = mkdtempSync(join(tmpdir(), "wakelock-test-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const newStack = () => new Stack(new App({ outdir: mkdtempSync(join(scratch, "out-")) }), "Test");

const stack = newStack();
new Wakelock(stack, "Wakelock");
const template = Template.fromStack(stack);
const { Resources: resources } = template.toJSON();

const all = (type: string) => Object.values(template.findResources(type)).map((r) => r.Properties);
/** The properties of the resource that a `Ref` or an `Fn::GetAtt` names. */
const follow = (reference) => resources[reference.Ref ?? reference["Fn::GetAtt"][0]].Properties;
const mappings = all("AWS::Lambda::EventSourceMapping").map((mapping) => ({
  mapping,
  handler: follow(mapping.FunctionName),
  queue: follow(mapping.EventSourceArn),
}));

describe("the queues", () => {
  test("feed the wake, claim and recovery functions, capped below a new account's quota of 10", () => {
    expect(
      mappings.map(({ handler, mapping }) => [handler.Description, mapping.ScalingConfig]),
    ).toEqual([
      ["Wakelock wake", { MaximumConcurrency: 2 }],
      ["Wakelock claim", { MaximumConcurrency: 5 }],
      ["Wakelock recovery", { MaximumConcurrency: 2 }],
    ]);
  });

  describe.each(mappings)("for $handler.Description", ({ mapping, handler, queue }) => {
    test("partial batch replies are on, and there is no batch window", () => {
      expect(mapping.FunctionResponseTypes).toEqual(["ReportBatchItemFailures"]);
      expect(mapping.MaximumBatchingWindowInSeconds).toBe(0);
    });

    test("a chain of hand-offs is not dropped as a loop", () => {
      expect(handler.RecursiveLoop).toBe("Allow");
    });

    test("visibility is six times the timeout", () => {
      expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(6 * handler.Timeout);
    });

    test("a producer cannot send what would be too large to redrive", () => {
      expect(queue.MaximumMessageSize).toBe(queueLimits.messageBytes);
    });

    test("dead letters go to a queue that keeps them longest", () => {
      const deadLetters = follow(queue.RedrivePolicy.deadLetterTargetArn);
      expect(queue.RedrivePolicy.maxReceiveCount).toBe(maxReceiveCount);
      expect(deadLetters.MessageRetentionPeriod).toBe(14 * 24 * 3600);
      expect(queue.MessageRetentionPeriod).toBeLessThan(deadLetters.MessageRetentionPeriod);
    });
  });

  test("for notifications keep a message for a minute, and only the API may receive", () => {
    const variables = mappings[0]!.handler.Environment.Variables;
    const pool = variables.WAKELOCK_NOTIFICATION_QUEUE_URLS["Fn::Join"][1].filter(({ Ref }) => Ref);
    expect(pool.map((url) => follow(url).MessageRetentionPeriod)).toEqual(Array(8).fill(60));
    const receivers = Object.entries(template.findResources("AWS::IAM::Policy")).filter(
      ([, { Properties }]) =>
        Properties.PolicyDocument.Statement.some((each) =>
          /ReceiveMessage.*NotificationQueue/.test(JSON.stringify(each)),
        ),
    );
    expect(receivers.map(([id]) => id)).toEqual([expect.stringContaining("ApiFunction")]);
  });

  test("are all standard and encrypted", () => {
    const queues = all("AWS::SQS::Queue");
    expect(queues.map((queue) => [queue.FifoQueue, queue.SqsManagedSseEnabled])).toEqual(
      Array(14).fill([undefined, true]),
    );
  });
});

test("the table is kept, recoverable and expiring, and its indexes hold only keys", () => {
  template.hasResource("AWS::DynamoDB::Table", {
    DeletionPolicy: "Retain",
    UpdateReplacePolicy: "Retain",
    Properties: {
      BillingMode: "PAY_PER_REQUEST",
      DeletionProtectionEnabled: true,
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      TimeToLiveSpecification: { Enabled: true, AttributeName: "x" },
      GlobalSecondaryIndexes: ["due", "list0", "list1", "list2", "list3"].map((IndexName) =>
        Match.objectLike({ IndexName, Projection: { ProjectionType: "KEYS_ONLY" } }),
      ),
    },
  });
});

test("every resource of release 0.1.0 keeps its logical id, so that its stack updates in place", () => {
  const released = readFileSync(new URL("released-ids.txt", import.meta.url), "utf8").match(
    /\w+/g,
  )!;
  expect(released).toContain("WakelockTable49103AFB");
  expect(released.filter((id) => !(id in resources))).toEqual([]);
});

test("five functions run on arm64, reserve nothing, and log to a group that expires", () => {
  const functions = all("AWS::Lambda::Function");
  expect(functions).toHaveLength(5);
  for (const handler of functions) {
    expect(handler).toMatchObject({ Architectures: ["arm64"], Runtime: "nodejs24.x" });
    expect(handler).not.toHaveProperty("ReservedConcurrentExecutions");
    expect(follow(handler.LoggingConfig.LogGroup).RetentionInDays).toBe(30);
  }
});

test("the sweep runs each minute", () => {
  const [rule] = all("AWS::Events::Rule");
  expect(rule.ScheduleExpression).toBe("rate(1 minute)");
  expect(follow(rule.Targets[0].Arn).Description).toBe("Wakelock sweep");
});

test("the API is throttled, and its function ends before the gateway gives up", () => {
  template.hasResourceProperties("AWS::ApiGatewayV2::Stage", {
    StageName: "$default",
    DefaultRouteSettings: { ThrottlingRateLimit: 200, ThrottlingBurstLimit: 400 },
  });
  const [integration] = all("AWS::ApiGatewayV2::Integration");
  expect(follow(integration.IntegrationUri)).toMatchObject({
    Description: "Wakelock api",
    Timeout: 29,
  });
});

test("syncs and logs each have a route and a throttle, which exist before the stage", () => {
  const [stage] = Object.values(template.findResources("AWS::ApiGatewayV2::Stage"));
  const throttle = { ThrottlingRateLimit: 200, ThrottlingBurstLimit: 400 };
  const keys = ["POST /v1/runner/sync", "POST /v1/runner/runs/{id}/log"];
  expect(stage!.Properties.RouteSettings).toEqual({ [keys[0]!]: throttle, [keys[1]!]: throttle });
  const awaited = stage!.DependsOn.flatMap((id) => resources[id].Properties.RouteKey ?? []);
  expect(awaited.toSorted()).toEqual(keys.toSorted());
});

test("the access log is under /aws/vendedlogs/, with a name that no earlier stack had", () => {
  const [{ AccessLogSettings }] = all("AWS::ApiGatewayV2::Stage");
  const [, parts] = follow(AccessLogSettings.DestinationArn).LogGroupName["Fn::Join"];
  expect(parts[0]).toMatch(/^\/aws\/vendedlogs\//);
  expect(JSON.stringify(parts)).toContain("AWS::StackId");
});

test("the stack's URL is the API's bare endpoint, with no slash at its end", () => {
  const host = [{ Ref: "WakelockHttpApi33B71A61" }, ".execute-api.", { Ref: "AWS::Region" }, "."];
  const Value = { "Fn::Join": ["", ["https://", ...host, { Ref: "AWS::URLSuffix" }]] };
  template.hasOutput("WakelockApiUrl", { Value });
});

test("the runbook's query for timeouts reads the reports that the functions' log level keeps", () => {
  for (const { LoggingConfig } of all("AWS::Lambda::Function"))
    expect(LoggingConfig).toMatchObject({ LogFormat: "JSON", SystemLogLevel: "WARN" });
  expect(readFileSync("docs/operations.md", "utf8")).toContain(
    'filter type = "platform.report" and record.status != "success"',
  );
});

test("LocalStack is told to fail on a resource that it lacks, and to poll each second", () => {
  const { services } = parse(readFileSync("deploy/localstack/compose.yaml", "utf8"));
  expect(services.localstack.environment).toMatchObject({
    CFN_IGNORE_UNSUPPORTED_RESOURCE_TYPES: expect.stringMatching(/:-0}$/),
    LAMBDA_EVENT_SOURCE_MAPPING_MAX_BACKOFF_ON_EMPTY_POLL_SEC: "1",
  });
});

test("no role has a wildcard, a managed policy or a scan", () => {
  const policies = JSON.stringify(all("AWS::IAM::Policy"));
  expect(policies).toContain("dynamodb:Query");
  expect(policies).not.toMatch(/\*|Scan/);
  expect(all("AWS::IAM::Role").flatMap((role) => role.ManagedPolicyArns ?? [])).toEqual([]);
});

describe("the alarms", () => {
  const alarms = all("AWS::CloudWatch::Alarm");
  const metricsOf = (alarm) =>
    alarm.Metrics?.flatMap((entry) => entry.MetricStat?.Metric.MetricName ?? []) ?? [
      alarm.MetricName,
    ];

  test("watch dead letters, the sweep, errors, invocations and 429s, and only silence of the sweep", () => {
    expect(alarms.map((alarm) => [metricsOf(alarm), alarm.TreatMissingData])).toEqual([
      [Array(3).fill("ApproximateNumberOfMessagesVisible"), "notBreaching"],
      [["Errors"], "breaching"],
      [["5xx"], "notBreaching"],
      [Array(3).fill("Invocations"), "notBreaching"],
      [["Throttled"], "notBreaching"],
    ]);
  });

  test("count 429s from the access log's next to last field", () => {
    const [{ FilterPattern, LogGroupName, MetricTransformations }] = all("AWS::Logs::MetricFilter");
    const [{ AccessLogSettings: log }] = all("AWS::ApiGatewayV2::Stage");
    expect(FilterPattern).toBe("[..., status = 429, latency]");
    expect(log.Format).toMatch(/ \$context.status \S+$/);
    expect(LogGroupName.Ref).toBe(log.DestinationArn["Fn::GetAtt"][0]);
    expect(MetricTransformations).toMatchObject([{ MetricNamespace: alarms.at(-1).Namespace }]);
  });

  test("go to a topic that lets CloudWatch publish", () => {
    const [{ Topics, PolicyDocument }] = all("AWS::SNS::TopicPolicy");
    expect(alarms.map((alarm) => alarm.AlarmActions)).toEqual(Array(5).fill(Topics));
    expect(PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({
        Effect: "Allow",
        Action: "sns:Publish",
        Principal: { Service: "cloudwatch.amazonaws.com" },
      }),
    );
  });
});

test("cdk-nag finds nothing that has not been given a reason", () => {
  const report = new AwsSolutionsChecks().validateScope(stack);
  expect(report.violations).toEqual([]);
});

describe("props", () => {
  const custom = newStack();
  const alarmTopic = Topic.fromTopicArn(
    custom,
    "Pager",
    "arn:aws:sns:us-east-1:111122223333:pager",
  );
  const wakelock = new Wakelock(custom, "Wakelock", {
    removalPolicy: RemovalPolicy.DESTROY,
    logRetention: RetentionDays.ONE_WEEK,
    claimConcurrency: 50,
    wakeConcurrency: 40,
    recoveryConcurrency: 30,
    notificationQueues: 0,
    functionUrl: true,
    alarmTopic,
    alarmEmail: "ops@example.com",
    runawayInvocationsPerMinute: 7,
  });
  wakelock.grantSendWakes(new Role(custom, "Producer", { assumedBy: new AccountRootPrincipal() }));
  const changed = Template.fromStack(custom);

  test.each([
    ["AWS::DynamoDB::Table", { DeletionProtectionEnabled: false }],
    ["AWS::Logs::LogGroup", { RetentionInDays: 7 }],
    ["AWS::Lambda::EventSourceMapping", { ScalingConfig: { MaximumConcurrency: 50 } }],
    ["AWS::Lambda::EventSourceMapping", { ScalingConfig: { MaximumConcurrency: 40 } }],
    ["AWS::Lambda::EventSourceMapping", { ScalingConfig: { MaximumConcurrency: 30 } }],
    ["AWS::Lambda::Url", { AuthType: "NONE" }],
    ["AWS::SNS::Subscription", { Endpoint: "ops@example.com", TopicArn: alarmTopic.topicArn }],
    ["AWS::CloudWatch::Alarm", { Threshold: 35, AlarmActions: [alarmTopic.topicArn] }],
  ])("reach the %s", (type, properties) => {
    changed.hasResourceProperties(type, properties);
  });

  test("without notification queues, nothing names one", () => {
    expect(JSON.stringify(changed.toJSON())).not.toMatch(/notification|"Resource":\[\]/i);
  });

  test("a function URL is cut to its scheme and host", () => {
    const part = (index: number) => ({ "Fn::Select": [index, expect.anything()] });
    expect(custom.resolve(wakelock.apiUrl)).toEqual({ "Fn::Join": ["", [part(0), "//", part(2)]] });
  });

  test("a producer may send to the wake queue, and do nothing else", () => {
    const [, policy] = Object.entries(changed.findResources("AWS::IAM::Policy")).find(([id]) =>
      id.startsWith("Producer"),
    )!;
    expect(policy.Properties.PolicyDocument.Statement).toEqual([
      {
        Effect: "Allow",
        Action: ["sqs:SendMessage", "sqs:GetQueueAttributes", "sqs:GetQueueUrl"],
        Resource: custom.resolve(wakelock.wakeQueue.queueArn),
      },
    ]);
  });

  test("a metric is named as the functions write it", () => {
    expect(wakelock.metric("RunsLost")).toMatchObject({
      namespace: "Wakelock",
      dimensions: { service: "Test" },
    });
  });

  test.each([
    [{ claimConcurrency: 1 }, "claimConcurrency is 1. Give a whole number from 2 to 1000."],
    [{ apiRequestsPerSecond: 0 }, "apiRequestsPerSecond is 0. Give a whole number of 1 or more."],
    [{ functionUrl: true, apiRequestsPerSecond: 9 }, "A function URL cannot throttle"],
    [{ notificationQueues: 17 }, "notificationQueues is 17. Give a whole number from 0 to 16."],
    [{ existingTable: "arn:aws:dynamodb:table/a" }, "Give the table's name, and not its ARN."],
    [{ alarmEmail: "ops" }, 'alarmEmail is "ops"'],
  ])("%j is refused", (props, message) => {
    expect(() => new Wakelock(newStack(), "Wakelock", props)).toThrow(message);
  });

  test("a second installation in a stack is refused", () => {
    expect(() => new Wakelock(custom, "Another")).toThrow("in the same stack as Test/Wakelock");
  });
});

describe("the app", () => {
  function synthesize(context: object) {
    const CDK_OUTDIR = mkdtempSync(join(scratch, "out-"));
    const env = { ...process.env, CDK_OUTDIR, CDK_CONTEXT_JSON: JSON.stringify(context) };
    const { status, stderr } = spawnSync(process.execPath, ["dist/infra/app.js"], { env });
    if (status !== 0) throw new Error(`${stderr}`);
    return Template.fromString(readFileSync(join(CDK_OUTDIR, "Wakelock.template.json"), "utf8"));
  }

  test("takes a removalPolicy, and protects any table that is not to be destroyed", () => {
    synthesize({ removalPolicy: "RETAIN_ON_UPDATE_OR_DELETE" }).hasResource(
      "AWS::DynamoDB::Table",
      {
        DeletionPolicy: "RetainExceptOnCreate",
        Properties: { DeletionProtectionEnabled: true },
      },
    );
  });

  test("uses a table that was kept, and makes none", () => {
    const adopted = synthesize({ existingTable: "Kept", removalPolicy: "destroy" });
    adopted.resourceCountIs("AWS::DynamoDB::Table", 0);
    adopted.hasOutput("WakelockTableName", { Value: "Kept" });
    const Environment = { Variables: { WAKELOCK_TABLE: "Kept" } };
    adopted.allResourcesProperties("AWS::Lambda::Function", { Environment });
    expect(JSON.stringify(adopted.findResources("AWS::IAM::Policy"))).toContain("Kept/index/due");
  });
});
