import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App, RemovalPolicy, Stack } from "aws-cdk-lib";
import { Match, Template } from "aws-cdk-lib/assertions";
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import { Topic } from "aws-cdk-lib/aws-sns";
import { AwsSolutionsChecks } from "cdk-nag";
import { afterAll, describe, expect, test } from "vitest";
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
  test("feed the wake, claim and recovery functions, and only claims are capped", () => {
    expect(
      mappings.map(({ handler, mapping }) => [handler.Description, mapping.ScalingConfig]),
    ).toEqual([
      ["Wakelock wake", undefined],
      ["Wakelock claim", { MaximumConcurrency: 5 }],
      ["Wakelock recovery", undefined],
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

  test("are all standard and encrypted", () => {
    const queues = all("AWS::SQS::Queue");
    expect(queues.map((queue) => [queue.FifoQueue, queue.SqsManagedSseEnabled])).toEqual(
      Array(6).fill([undefined, true]),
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

test("the logical ids of what holds data never change, as that would replace it", () => {
  const stateful = ["AWS::DynamoDB::Table", "AWS::SQS::Queue", "AWS::ApiGatewayV2::Api"];
  expect(
    stateful.flatMap((type) => Object.keys(template.findResources(type))),
  ).toMatchInlineSnapshot(`
    [
      "WakelockTable49103AFB",
      "WakelockWakeQueueDeadLetters0F1BB765",
      "WakelockWakeQueue07C4D0A1",
      "WakelockClaimQueueDeadLetters394484D2",
      "WakelockClaimQueue499680A5",
      "WakelockRecoveryQueueDeadLetters161F467B",
      "WakelockRecoveryQueue8D0BC8AF",
      "WakelockHttpApi33B71A61",
    ]
  `);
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

  test("watch dead letters, the sweep, errors and invocations, and only silence of the sweep", () => {
    expect(alarms.map((alarm) => [metricsOf(alarm), alarm.TreatMissingData])).toEqual([
      [Array(3).fill("ApproximateNumberOfMessagesVisible"), "notBreaching"],
      [["Errors"], "breaching"],
      [["5xx"], "notBreaching"],
      [Array(3).fill("Invocations"), "notBreaching"],
    ]);
  });

  test("go to a topic that lets CloudWatch publish", () => {
    const [{ Topics, PolicyDocument }] = all("AWS::SNS::TopicPolicy");
    expect(alarms.map((alarm) => alarm.AlarmActions)).toEqual(Array(4).fill(Topics));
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
    ["AWS::Lambda::Url", { AuthType: "NONE" }],
    ["AWS::SNS::Subscription", { Endpoint: "ops@example.com", TopicArn: alarmTopic.topicArn }],
    ["AWS::CloudWatch::Alarm", { Threshold: 35, AlarmActions: [alarmTopic.topicArn] }],
  ])("reach the %s", (type, properties) => {
    changed.hasResourceProperties(type, properties);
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
    [{ alarmEmail: "ops" }, 'alarmEmail is "ops"'],
  ])("%j is refused", (props, message) => {
    expect(() => new Wakelock(newStack(), "Wakelock", props)).toThrow(message);
  });

  test("a second installation in a stack is refused", () => {
    expect(() => new Wakelock(custom, "Another")).toThrow("in the same stack as Test/Wakelock");
  });
});
