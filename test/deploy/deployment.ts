/** The real `cdk bootstrap` and `cdk deploy`, against moto, and what they left there. */
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { CloudFormationClient, ListStackResourcesCommand } from "@aws-sdk/client-cloudformation";
import { offlineEnv } from "../support/offline-env.js";

export const stackName = "Wakelock";

export type Deployment = Awaited<ReturnType<typeof deploy>>;

export async function deploy(endpoint: string, scratch: string) {
  const assembly = join(scratch, "cdk.out");
  const env = {
    ...offlineEnv,
    PATH: process.env.PATH,
    HOME: scratch,
    CDK_HOME: join(scratch, "cdk-home"),
    CDK_S3_FORCE_PATH_STYLE: "1",
    AWS_ENDPOINT_URL: endpoint,
  };
  const cdk = (...args: string[]) =>
    promisify(execFile)("node_modules/.bin/cdk", [...args, "--no-notices"], { env });
  await cdk("bootstrap", "--output", assembly);
  // A stack that moto makes from a change set has no outputs.
  await cdk("deploy", "--output", assembly, "--require-approval", "never", "--method", "direct");

  const template = JSON.parse(readFileSync(join(assembly, `${stackName}.template.json`), "utf8"));
  const client = new CloudFormationClient({ endpoint });
  const { StackResourceSummaries: summaries = [] } = await client.send(
    new ListStackResourcesCommand({ StackName: stackName }),
  );
  client.destroy();

  const ofType = (type: string) =>
    Object.keys(template.Resources)
      .filter((id) => template.Resources[id].Type === type)
      .map((id) => ({ id, ...template.Resources[id].Properties }));

  /** A table's name, or a queue's URL. */
  const physicalId = (id: string) =>
    summaries.find(({ LogicalResourceId }) => LogicalResourceId === id)?.PhysicalResourceId ?? "";

  /** Stands a resource's physical id in for its ARN, which is all that a request names. */
  function resolve(value): string {
    if (typeof value === "string") return value;
    if (value["Fn::Join"]) return value["Fn::Join"][1].map(resolve).join(value["Fn::Join"][0]);
    return physicalId(value.Ref ?? value["Fn::GetAtt"][0]);
  }

  const functions = ofType("AWS::Lambda::Function").map((lambda) => {
    const role = lambda.Role["Fn::GetAtt"][0];
    const mapping = ofType("AWS::Lambda::EventSourceMapping").find(
      ({ FunctionName }) => FunctionName.Ref === lambda.id,
    );
    const variables = Object.entries(lambda.Environment.Variables);
    return {
      name: lambda.Description.replace("Wakelock ", "") as string,
      directory: join(assembly, `asset.${lambda.Code.S3Key.replace(".zip", "")}`),
      handler: lambda.Handler as string,
      environment: Object.fromEntries(variables.map(([name, value]) => [name, resolve(value)])),
      sourceQueueUrl: mapping && resolve(mapping.EventSourceArn),
      /** Each as `action resource`. */
      permissions: ofType("AWS::IAM::Policy")
        .filter(({ Roles }) => Roles.some(({ Ref }) => Ref === role))
        .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
        .flatMap(({ Action, Resource }) =>
          [Action]
            .flat()
            .flatMap((action) => [Resource].flat().map((r) => `${action} ${resolve(r)}`)),
        ) as string[],
    };
  });

  return { functions, output: (key: string) => resolve(template.Outputs[key].Value) };
}
