/** The five built bundles on the emulators, as the stack would wire them, with separate runners. */
import { join } from "node:path";
import { CreateQueueCommand, SQSClient } from "@aws-sdk/client-sqs";
import { functionVariables } from "../../lib/aws/definitions.js";
import { openAwsStore } from "../../lib/aws/local.js";
import { createClient } from "../../lib/client/client.js";
import { Config, type ConfigInput } from "../../lib/model/config.js";
import { QueueName } from "../../lib/model/messages.js";
import { createPlane } from "../../lib/plane/ports/plane.js";
import { createToken } from "../../lib/plane/requests/tokens.js";
import type { Deployment } from "../deploy/deployment.js";
import { hostFunctions } from "../deploy/lambda-host.js";
import type { Emulators } from "../support/emulators.js";
import { offlineEnv } from "../support/offline-env.js";
import { until } from "../support/until.js";
import { bundlesFolder, functionNames } from "./bundles.js";
import type { Bench } from "./rig.js";

/** There is one notification queue, so the runners of all but the first environment poll. */
export async function deployBundles(bench: Bench, aws: Emulators, input: ConfigInput) {
  const store = await openAwsStore({ endpoint: aws.url, name: "bench" });
  bench.atEnd(store.close);
  const credentials = { accessKeyId: "test", secretAccessKey: "test" };
  const sqs = new SQSClient({ endpoint: aws.url, region: offlineEnv.AWS_REGION, credentials });
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: "notifications" }));
  sqs.destroy();

  const environment = Object.fromEntries([
    ...QueueName.options.flatMap((name) => [
      [functionVariables.queueUrl(name), store.queueUrls[name].url],
      [functionVariables.deadLetterUrl(name), store.queueUrls[name].deadLetterUrl],
    ]),
    [functionVariables.notificationQueueUrls, QueueUrl],
    [functionVariables.installation, "bench"],
    [functionVariables.table, "bench"],
  ]);
  const functions = functionNames.map((name) => ({
    name,
    environment,
    directory: join(bundlesFolder, name),
    handler: "index.handler",
    sourceQueueUrl: store.queueUrls[name as QueueName]?.url,
  }));
  const lambda = await hostFunctions({ functions } as Deployment, aws.url);
  bench.atEnd(lambda.close);

  const plane = createPlane({ ...store, log: console });
  const { token } = await createToken(plane, { name: "bench", role: "admin" });
  const client = createClient({ url: lambda.url, token });
  const config = Config.parse(input);
  await client.applyConfig({ config });
  const connection = { WAKELOCK_URL: lambda.url, WAKELOCK_TOKEN: token };
  for (const name of Object.keys(config.environments))
    bench.spawn(["runner", "--environment", name, "--data", join(bench.root, name)], connection);
  await until("the runners", async () =>
    (await client.getStatus()).environments.every(({ runners }) => runners.length > 0),
  );
  return { client, lambda };
}
