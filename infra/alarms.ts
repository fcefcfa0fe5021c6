/** CloudWatch bills each metric that an alarm reads, so there are few alarms, each broad. */
import { Duration, Stack } from "aws-cdk-lib";
import {
  Alarm,
  type AlarmProps,
  MathExpression,
  type Metric,
  Stats,
  TreatMissingData,
} from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { type ITopic, Subscription, SubscriptionProtocol, Topic } from "aws-cdk-lib/aws-sns";
import type { Construct } from "constructs";
import { QueueName } from "../lib/model/messages.js";
import type { Functions } from "./functions.js";
import type { Settings } from "./props.js";
import type { Storage } from "./storage.js";

interface Watched {
  readonly storage: Storage;
  readonly functions: Functions;
  readonly serverErrors: Metric;
  readonly throttles?: Metric;
}

const periodMinutes = 5;
const period = Duration.minutes(periodMinutes);

/** Returns the topic that the alarms publish to. */
export function createAlarms(scope: Construct, watched: Watched, settings: Settings): ITopic {
  const { storage, functions, serverErrors, throttles } = watched;
  const topic = settings.alarmTopic ?? createTopic(scope);
  if (settings.alarmEmail !== undefined) {
    const protocol = SubscriptionProtocol.EMAIL;
    new Subscription(scope, "AlarmEmail", { topic, protocol, endpoint: settings.alarmEmail });
  }

  function alarm(id: string, props: AlarmProps): void {
    const made = new Alarm(scope, id, {
      treatMissingData: TreatMissingData.NOT_BREACHING,
      ...props,
    });
    made.addAlarmAction(new SnsAction(topic));
  }

  alarm("DeadLettersAlarm", {
    alarmDescription: "A message could not be handled. Run `wakelock dlq list` to see why.",
    metric: sumOverQueues("Dead letters", (name) =>
      storage.queues[name].deadLetters.metricApproximateNumberOfMessagesVisible(),
    ),
    threshold: 1,
    evaluationPeriods: 1,
  });
  alarm("SilentSweepAlarm", {
    alarmDescription:
      "No sweep has succeeded for 10 minutes, so lost runs are not being recovered. " +
      "Check the schedule, and the sweep's log.",
    // Each success reports 0 errors, so this is 1 if all failed, and missing if none ran.
    metric: functions.sweep.metricErrors({ statistic: Stats.MINIMUM, period }),
    threshold: 1,
    evaluationPeriods: 2,
    treatMissingData: TreatMissingData.BREACHING,
  });
  alarm("ErrorsAlarm", {
    alarmDescription: "The API keeps answering 5xx. Search the functions' log for level ERROR.",
    metric: serverErrors.with({ statistic: Stats.SUM, period }),
    threshold: 5,
    evaluationPeriods: 3,
    datapointsToAlarm: 2,
  });
  alarm("RunawayAlarm", {
    alarmDescription:
      "The queue functions have been very busy for 15 minutes, and Lambda's loop detection is " +
      "off for them. Run `wakelock status`, and look for a line that repeats in the log.",
    metric: sumOverQueues("Invocations", (name) => functions[name].metricInvocations()),
    threshold: settings.runawayInvocationsPerMinute * periodMinutes,
    evaluationPeriods: 3,
  });
  if (throttles) {
    alarm("ThrottledAlarm", {
      alarmDescription:
        "The API keeps answering 429. The access log shows to whom, and on which paths. If they " +
        "are your runners, raise apiRequestsPerSecond.",
      metric: throttles.with({ statistic: Stats.SUM, period }),
      threshold: 50,
      evaluationPeriods: 3,
      datapointsToAlarm: 2,
    });
  }
  return topic;
}

/** An idle queue or function reports nothing, and `SUM` adds up those that do report. */
function sumOverQueues(label: string, metricOf: (name: QueueName) => Metric): MathExpression {
  const names = QueueName.options;
  return new MathExpression({
    label,
    period,
    expression: `SUM([${names.join(", ")}])`,
    usingMetrics: Object.fromEntries(names.map((name) => [name, metricOf(name)])),
  });
}

/** Not encrypted: CloudWatch cannot publish under SNS's own key, and an alarm holds no secret. */
function createTopic(scope: Construct): Topic {
  const topic = new Topic(scope, "AlarmTopic", { enforceSSL: true });
  // `enforceSSL` replaces the default policy, which is what would have let alarms publish.
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
      actions: ["sns:Publish"],
      resources: [topic.topicArn],
      conditions: { StringEquals: { "aws:SourceAccount": Stack.of(scope).account } },
    }),
  );
  return topic;
}
