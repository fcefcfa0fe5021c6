import { CfnOutput, Stack } from "aws-cdk-lib";
import type { IHttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import { Metric, type MetricOptions, Stats } from "aws-cdk-lib/aws-cloudwatch";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { Grant, IGrantable } from "aws-cdk-lib/aws-iam";
import { type ILogGroup, LogGroup } from "aws-cdk-lib/aws-logs";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { metricNamespace, stackOutputs } from "../lib/aws/definitions.js";
import type { Metric as MetricName } from "../lib/plane/ports/plane.js";
import { createAlarms } from "./alarms.js";
import { createApiEndpoint } from "./api-endpoint.js";
import { createFunctions } from "./functions.js";
import { toSettings, type WakelockProps } from "./props.js";
import { createStorage } from "./storage.js";

/** Wakelock's control plane. A stack holds one, and the stack's name is the installation's. */
export class Wakelock extends Construct {
  /** What runners and the CLI take as `WAKELOCK_URL`. It does not end in a slash. */
  readonly apiUrl: string;
  /** For a custom domain. Undefined with `functionUrl`. */
  readonly httpApi: IHttpApi | undefined;
  /** Whoever can write to it can make an admin token. */
  readonly table: ITable;
  /** Takes the same JSON as `POST /v1/wakes`. */
  readonly wakeQueue: IQueue;
  /** The log of all five functions. */
  readonly logGroup: ILogGroup;
  readonly alarmTopic: ITopic;

  constructor(scope: Construct, id: string, props: WakelockProps = {}) {
    super(scope, id);
    this.checkAloneInStack();
    const settings = toSettings(props);
    const { removalPolicy, logRetention: retention } = settings;

    const storage = createStorage(this, settings);
    const logGroup = new LogGroup(this, "Logs", { retention, removalPolicy });
    const functions = createFunctions(this, { storage, logGroup, settings });
    const { url, httpApi, ...metrics } = createApiEndpoint(this, functions.api, settings);

    this.apiUrl = url;
    this.httpApi = httpApi;
    this.table = storage.table;
    this.wakeQueue = storage.queues.wake.queue;
    this.logGroup = logGroup;
    this.alarmTopic = createAlarms(this, { storage, functions, ...metrics }, settings);

    this.output(stackOutputs.apiUrl, this.apiUrl);
    this.output(stackOutputs.tableName, this.table.tableName);
    this.output(stackOutputs.wakeQueueUrl, this.wakeQueue.queueUrl);
    this.output(stackOutputs.alarmTopicArn, this.alarmTopic.topicArn);
  }

  /** Lets a producer wake any agent, with a note of its own, by sending to `wakeQueue`. */
  grantSendWakes(grantee: IGrantable): Grant {
    return this.wakeQueue.grantSendMessages(grantee);
  }

  /** One of the control plane's own counts, for an alarm or a dashboard. */
  metric(metricName: MetricName, options: MetricOptions = {}): Metric {
    return new Metric({
      namespace: metricNamespace,
      metricName,
      dimensionsMap: { service: Stack.of(this).stackName },
      statistic: Stats.SUM,
      ...options,
    });
  }

  private output(key: string, value: string): void {
    new CfnOutput(this, key, { key, value });
  }

  private checkAloneInStack(): void {
    const stack = Stack.of(this);
    const other = stack.node
      .findAll()
      .find((node) => node instanceof Wakelock && node !== this && Stack.of(node) === stack);
    if (other === undefined) return;
    throw new Error(
      `${this.node.path} is in the same stack as ${other.node.path}. ` +
        "`wakelock login --stack` finds an installation by its stack, so give each its own.",
    );
  }
}
