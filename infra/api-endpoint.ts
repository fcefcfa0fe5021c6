/** The API's public address. */
import { Aws, Fn, Stack, Validations } from "aws-cdk-lib";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import {
  type CfnStage,
  HttpApi,
  HttpMethod,
  LogGroupLogDestination,
} from "aws-cdk-lib/aws-apigatewayv2";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { Metric } from "aws-cdk-lib/aws-cloudwatch";
import { FunctionUrlAuthType, type IFunction } from "aws-cdk-lib/aws-lambda";
import { FilterPattern, LogGroup } from "aws-cdk-lib/aws-logs";
import type { Construct } from "constructs";
import { metricNamespace } from "../lib/aws/definitions.js";
import { runnerEndpoints } from "../lib/model/runner-endpoints.js";
import type { Settings } from "./props.js";

export interface ApiEndpoint {
  readonly url: string;
  readonly httpApi?: HttpApi;
  /** Counts 5xx answers, also those of a function that crashed or timed out. */
  readonly serverErrors: Metric;
  /** Counts 429 answers. A function URL has no throttle, and so gives none. */
  readonly throttles?: Metric;
}

/** A throttle is per route. So no flood of other calls can cost a lease, nor logs delay the rest. */
const ownRoutes = [runnerEndpoints.sync, runnerEndpoints.appendLog];

/** The line is short because every runner poll writes one. It omits the query, and so secrets. */
const accessLogLine =
  "$context.requestId $context.identity.sourceIp $context.httpMethod $context.path " +
  "$context.status $context.responseLatency";

export function createApiEndpoint(
  scope: Construct,
  api: IFunction,
  settings: Settings,
): ApiEndpoint {
  if (settings.functionUrl) {
    const { url } = api.addFunctionUrl({ authType: FunctionUrlAuthType.NONE });
    // The URL ends in a slash, so a path that is appended to it would begin with two.
    const parts = Fn.split("/", url);
    const origin = `${Fn.select(0, parts)}//${Fn.select(2, parts)}`;
    return { url: origin, serverErrors: api.metric("Url5xxCount") };
  }

  const integration = new HttpLambdaIntegration("Api", api);
  const httpApi = new HttpApi(scope, "HttpApi", {
    description: "Wakelock",
    createDefaultStage: false,
    defaultIntegration: integration,
  });
  const accessLogs = createAccessLogs(scope, settings);
  const rateLimit = settings.apiRequestsPerSecond;
  const burstLimit = 2 * rateLimit;
  const stage = httpApi.addStage("Stage", {
    autoDeploy: true,
    throttle: { rateLimit, burstLimit },
    accessLogSettings: {
      destination: new LogGroupLogDestination(accessLogs),
      format: AccessLogFormat.custom(accessLogLine),
    },
  });
  const throttle = { ThrottlingRateLimit: rateLimit, ThrottlingBurstLimit: burstLimit };
  (stage.node.defaultChild as CfnStage).routeSettings = Object.fromEntries(
    ownRoutes.map(({ method, path }) => [`${method} ${path}`, throttle]),
  );
  for (const { method, path } of ownRoutes) {
    // API Gateway refuses settings for a route that does not exist yet.
    stage.node.addDependency(
      ...httpApi.addRoutes({ path, methods: [HttpMethod[method]], integration }),
    );
  }
  Validations.of(httpApi).acknowledge({
    id: "AwsSolutions-APIG4",
    reason:
      "The function checks a bearer token and its role on every call. An authorizer would " +
      "repeat that read, and its cache would keep a revoked run's token alive.",
  });
  // An HTTP API's own metrics do not tell a 429 from any other 4xx.
  const throttles = accessLogs.addMetricFilter("Throttles", {
    filterPattern: FilterPattern.spaceDelimited("...", "status", "latency").whereNumber(
      "status",
      "=",
      429,
    ),
    metricNamespace: `${metricNamespace}/${Stack.of(scope).stackName}`,
    metricName: "Throttled",
  });
  const metrics = { serverErrors: httpApi.metricServerError(), throttles: throttles.metric() };
  // The default stage's URL ends in a slash too.
  return { url: stage.url.replace(/\/$/, ""), httpApi, ...metrics };
}

/**
 * Each group outside `/aws/vendedlogs/` lengthens one policy of the account, until a stage fails.
 * The name has the stack's id, so that it cannot collide with a group that a deleted stack kept.
 */
function createAccessLogs(scope: Construct, settings: Settings): LogGroup {
  const stackId = Fn.select(2, Fn.split("/", Aws.STACK_ID));
  return new LogGroup(scope, "AccessLogs", {
    logGroupName: `/aws/vendedlogs/wakelock/${Aws.STACK_NAME}/${stackId}`,
    retention: settings.logRetention,
    removalPolicy: settings.removalPolicy,
  });
}
