/** The API's public address. */
import { Validations } from "aws-cdk-lib";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { HttpApi, LogGroupLogDestination } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { Metric } from "aws-cdk-lib/aws-cloudwatch";
import { FunctionUrlAuthType, type IFunction } from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import type { Construct } from "constructs";
import type { Settings } from "./props.js";

export interface ApiEndpoint {
  readonly url: string;
  readonly httpApi?: HttpApi;
  /** Counts 5xx answers, also those of a function that crashed or timed out. */
  readonly serverErrors: Metric;
}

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
    return { url, serverErrors: api.metric("Url5xxCount") };
  }

  const httpApi = new HttpApi(scope, "HttpApi", {
    description: "Wakelock",
    createDefaultStage: false,
    defaultIntegration: new HttpLambdaIntegration("Api", api),
  });
  const { logRetention: retention, removalPolicy, apiRequestsPerSecond } = settings;
  const accessLogs = new LogGroup(scope, "AccessLogs", { retention, removalPolicy });
  const stage = httpApi.addStage("Stage", {
    autoDeploy: true,
    throttle: { rateLimit: apiRequestsPerSecond, burstLimit: 2 * apiRequestsPerSecond },
    accessLogSettings: {
      destination: new LogGroupLogDestination(accessLogs),
      format: AccessLogFormat.custom(accessLogLine),
    },
  });
  Validations.of(httpApi).acknowledge({
    id: "AwsSolutions-APIG4",
    reason:
      "The function checks a bearer token and its role on every call. An authorizer would " +
      "repeat that read, and its cache would keep a revoked run's token alive.",
  });
  return { url: stage.url, httpApi, serverErrors: httpApi.metricServerError() };
}
