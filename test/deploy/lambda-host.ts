/** Stands in for Lambda and API Gateway, which moto can only run in Docker. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { SQSClient } from "@aws-sdk/client-sqs";
import { sqsConfig } from "../../lib/aws/client-config.js";
import { createSqsQueue } from "../../lib/aws/sqs-queue.js";
import { startPoller } from "../../lib/embedded/poller.js";
import { QueueName } from "../../lib/model/messages.js";
import { offlineEnv } from "../support/offline-env.js";
import type { Deployment } from "./deployment.js";

type Lambda = Deployment["functions"][number];

/** A role's credentials have one, and it is in every request that a function signs. */
export const sessionToken = "session-token-of-a-role";

/** Each function's access key is its name, so that its requests can be told from others'. */
export async function hostFunctions({ functions }: Deployment, endpoint: string) {
  const lines: string[] = [];
  const running = functions.map((lambda) => ({ ...lambda, ...start(lambda, endpoint, lines) }));
  const named = (wanted: string) => running.find(({ name }) => name === wanted)!;

  const sqs = new SQSClient({ ...sqsConfig, endpoint });
  const queue = createSqsQueue(sqs, (name) => ({
    url: named(name).sourceQueueUrl,
    deadLetterUrl: "",
  }));
  const pollers = QueueName.options.map((name) =>
    startPoller({ queue, name, handler: named(name).invoke, log: console, concurrency: 1 }),
  );

  const gateway = createServer(async (request, response) => {
    try {
      const reply = await named("api").invoke(await toEvent(request));
      const body = Buffer.from(reply.body, reply.isBase64Encoded ? "base64" : "utf8");
      response.writeHead(reply.statusCode, reply.headers).end(body);
    } catch (error) {
      response.writeHead(500).end(String(error));
    }
  });
  await once(gateway.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(gateway.address() as AddressInfo).port}`,
    sqs,
    sweep: () => named("sweep").invoke({ source: "aws.events", "detail-type": "Scheduled Event" }),
    /** All that the functions wrote. A line that is not JSON throws. */
    logs: () => lines.map((line) => JSON.parse(line)),
    async close() {
      gateway.close();
      gateway.closeAllConnections();
      await Promise.all(pollers.map((poller) => poller.stop()));
      await Promise.all(running.map(({ stop }) => stop()));
      sqs.destroy();
    },
  };
}

/** One execution environment, which like Lambda's takes one invocation at a time. */
function start(lambda: Lambda, endpoint: string, lines: string[]) {
  const child = fork(new URL("lambda-runtime.mjs", import.meta.url), {
    cwd: lambda.directory,
    execArgv: [],
    silent: true,
    env: {
      ...offlineEnv,
      ...lambda.environment,
      _HANDLER: lambda.handler,
      AWS_LAMBDA_FUNCTION_NAME: lambda.name,
      AWS_ACCESS_KEY_ID: lambda.name,
      AWS_SESSION_TOKEN: sessionToken,
      AWS_ENDPOINT_URL: endpoint,
    },
  });
  for (const stream of [child.stdout!, child.stderr!]) {
    createInterface(stream).on("line", (line) => lines.push(line));
  }
  const exited = once(child, "exit");
  let turn: Promise<unknown> = Promise.resolve();

  async function call(event: object) {
    child.send(event);
    const [{ reply, error }] = await once(child, "message");
    if (error) throw new Error(`${lambda.name} failed: ${error}`);
    return reply;
  }

  return {
    invoke(event: object) {
      const next = () => call(event);
      const reply = turn.then(next, next);
      turn = reply;
      return reply;
    },
    async stop() {
      child.kill();
      await exited;
    },
  };
}

/** An HTTP API's payload, version 2.0. Despite its name, `rawPath` is decoded. */
async function toEvent(request: IncomingMessage) {
  const url = new URL(request.url!, "http://gateway");
  const body = await buffer(request);
  return {
    version: "2.0",
    routeKey: "$default",
    rawPath: decodeURIComponent(url.pathname),
    rawQueryString: url.search.slice(1),
    headers: request.headers,
    requestContext: {
      domainName: "example.execute-api.us-east-1.amazonaws.com",
      http: { method: request.method, path: url.pathname },
    },
    ...(body.length > 0 && { body: body.toString("base64") }),
    isBase64Encoded: body.length > 0,
  };
}
