/** Writes the first admin token straight to the table, with the caller's AWS credentials. */
import { userInfo } from "node:os";
import { CloudFormationClient, DescribeStacksCommand } from "@aws-sdk/client-cloudformation";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { SQSClient } from "@aws-sdk/client-sqs";
import { clientConfig } from "../../aws/client-config.js";
import { stackOutputs } from "../../aws/definitions.js";
import { createDynamoTable } from "../../aws/dynamo-table.js";
import { createSqsQueue } from "../../aws/sqs-queue.js";
import { messageOf } from "../../model/fields.js";
import { TokenRequest } from "../../model/operations.js";
import { createPlane, type Plane } from "../../plane/ports/plane.js";
import { createToken, revokeToken } from "../../plane/requests/tokens.js";
import type { Credentials } from "../connection-file.js";
import { CliError } from "../errors.js";
import { warn } from "../output.js";
import { createTerminalLog } from "../terminal-log.js";

export interface StackOptions {
  readonly stack: string;
  /** Overrides the API URL in the stack's outputs. */
  readonly url?: string;
  readonly name?: string;
  readonly region?: string;
  readonly profile?: string;
}

/** Revokes the token if `use` fails, so that no unused admin token is left behind. */
export async function withNewAdminToken(
  options: StackOptions,
  use: (credentials: Credentials) => Promise<void>,
): Promise<void> {
  const { region, profile, name = userInfo().username } = options;
  const request = TokenRequest.safeParse({ name, role: "admin" });
  if (!request.success) throw new CliError(`--name is wrong: ${request.error.issues[0]?.message}`);
  const config = { ...clientConfig, region, profile };
  const { url, tableName } = await findInstallation(new CloudFormationClient(config), options);
  const plane = tableOnlyPlane(config, tableName);
  const { id, token } = await createToken(plane, request.data).catch((cause: unknown) => {
    throw explain(cause, `write a token to the table ${tableName}`);
  });
  try {
    await use({ url, token });
  } catch (error) {
    await revokeToken(plane, id).catch((cause: unknown) => {
      warn(`Could not take back the new token (${messageOf(cause)}). Revoke ${id} later.`);
    });
    throw error;
  }
}

async function findInstallation(
  client: CloudFormationClient,
  { stack, url: givenUrl }: StackOptions,
): Promise<{ url: string; tableName: string }> {
  const command = new DescribeStacksCommand({ StackName: stack });
  const { Stacks: [found] = [] } = await client.send(command).catch(async (cause: unknown) => {
    if (!messageOf(cause).includes("does not exist"))
      throw explain(cause, `read the stack ${stack}`);
    throw new CliError(`There is no stack "${stack}" in ${await client.config.region()}.`, {
      exit: "notFound",
      hint: "Give the name that `cdk deploy` printed, and check --region and --profile.",
    });
  });
  const output = (key: string): string | undefined =>
    found?.Outputs?.find(({ OutputKey }) => OutputKey === key)?.OutputValue;
  const url = givenUrl ?? output(stackOutputs.apiUrl);
  const tableName = output(stackOutputs.tableName);
  if (url && tableName) return { url, tableName };
  throw new CliError(`The stack "${stack}" (${found?.StackStatus}) has no Wakelock outputs.`, {
    exit: "notFound",
    hint: "Name the stack that holds the Wakelock construct, once its deployment has finished.",
  });
}

function tableOnlyPlane(config: typeof clientConfig, tableName: string): Plane {
  return createPlane({
    table: createDynamoTable(new DynamoDBClient(config), tableName),
    queue: createSqsQueue(new SQSClient(config), (queue) => {
      throw new Error(`A login has no use for the ${queue} queue.`);
    }),
    log: createTerminalLog(),
  });
}

function explain(cause: unknown, doing: string): CliError {
  const message = `Could not ${doing}: ${messageOf(cause)}`;
  if (message.includes("Region is missing")) {
    return new CliError(message, { cause, hint: "Give --region, or set AWS_REGION." });
  }
  if (!/Credential|AccessDenied|Token|UnrecognizedClient/.test(String(cause))) {
    return new CliError(message, { cause, exit: "unreachable" });
  }
  return new CliError(message, {
    cause,
    exit: "denied",
    hint: "Use the AWS credentials that deployed the stack: give --profile, or set AWS_PROFILE.",
  });
}
