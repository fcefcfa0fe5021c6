/** DynamoDB and SQS behind one loopback URL, with injected faults and a record of requests. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { createDynamoEmulator } from "./emulators-dynamo.js";
import { canMeet, type FaultName, type Forward, faults, type Outcome } from "./emulators-faults.js";
import { createListLag } from "./emulators-lag.js";
import type { Answer, AwsInput, AwsRequest } from "./emulators-protocol.js";
import { createSqsEmulator } from "./emulators-sqs.js";

export interface Injection {
  readonly fault: FaultName;
  /** Which requests meet it, among those that can. For a random share: `() => random() < 0.02`. */
  readonly when?: (request: AwsRequest) => boolean;
  /** Once, by default. */
  readonly times?: number;
  /** Runs after the fault's own work, and before the caller hears of it. */
  readonly meanwhile?: () => Promise<unknown>;
}

export interface Exchange extends AwsRequest {
  /** Undefined when no reply was sent. */
  readonly output: AwsInput;
  readonly fault: FaultName | undefined;
}

export type Emulators = Awaited<ReturnType<typeof startEmulators>>;

/** With `upstream`, the front stands before that emulator in place of its own two. */
export async function startEmulators({ upstream }: { upstream?: string } = {}) {
  const dynamo = createDynamoEmulator();
  const sqs = createSqsEmulator();
  const injections = new Set<Injection & { hits: number }>();
  const observers = new Set<(exchange: Exchange) => void>();
  let delayFor: ((request: AwsRequest) => Promise<void> | undefined) | undefined;
  let lag: ReturnType<typeof createListLag> | undefined;

  function emulate({ service, action }: AwsRequest, input: AwsInput, hungUp: AbortSignal) {
    return service === "sqs" ? sqs.answer(action, input, hungUp) : dynamo.answer(action, input);
  }

  async function decide(request: AwsRequest, forward: Forward): Promise<Outcome> {
    const injection = [...injections].find(
      ({ fault, when = () => true, hits, times = 1 }) =>
        hits < times && canMeet(fault, request) && when(request),
    );
    if (injection) injection.hits += 1;
    const outcome = await (injection
      ? faults[injection.fault].apply(request, forward)
      : forward(request.input));
    await injection?.meanwhile?.();
    const output = typeof outcome === "string" ? undefined : outcome.output;
    for (const observer of observers) observer({ ...request, output, fault: injection?.fault });
    return outcome;
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const hangUp = new AbortController();
    response.on("close", () => hangUp.abort("closed"));
    const request = await readRequest(incoming);
    await delayFor?.(request);
    const outcome = await decide(request, async (input) => {
      const answer = await (upstream
        ? relay(upstream, incoming, input)
        : emulate(request, input, hangUp.signal));
      return lag?.apply(request, answer) ?? answer;
    });
    if (outcome === "drop") response.destroy();
    if (typeof outcome === "string") return;
    response.writeHead(outcome.status, { "content-type": "application/x-amz-json-1.0" });
    response.end(JSON.stringify(outcome.output));
  }

  // Closing idle connections would race with their reuse, and be a fault that no test asked for.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    serve(incoming, response).catch((error) => {
      response.writeHead(500).end(JSON.stringify({ __type: "EmulatorError", message: `${error}` }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  function observe(observer: (exchange: Exchange) => void) {
    observers.add(observer);
    return () => void observers.delete(observer);
  }

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    inject(injection: Injection) {
      const active = { ...injection, hits: 0 };
      injections.add(active);
      return { hits: () => active.hits, stop: () => void injections.delete(active) };
    },
    clearFaults: () => injections.clear(),
    /** Holds each request back until the promise that `wait` returns for it has resolved. */
    delay(wait: typeof delayFor) {
      delayFor = wait;
    },
    /** Makes every list lag, until `stop`. */
    lagLists() {
      lag = createListLag();
      const stop = () => {
        lag = undefined;
      };
      return { staleAnswers: lag.staleAnswers, stop };
    },
    /** Calls `observer` for every request from now on. Gives the way to stop. */
    observe,
    /** Keeps every request from now on. `counts()` is by action. */
    record() {
      const exchanges: Exchange[] = [];
      const stop = observe((exchange) => exchanges.push(exchange));
      function counts() {
        const byAction: Record<string, number> = {};
        for (const { action } of exchanges) byAction[action] = (byAction[action] ?? 0) + 1;
        return byAction;
      }
      return { exchanges, counts, stop };
    },
    async close() {
      server.close();
      server.closeAllConnections();
      await sqs.close();
    },
  };
}

/**
 * Where a suite finds DynamoDB and SQS: the endpoint that `npm run test:localstack` was given, or
 * else emulators of its own. The name is fresh, because that endpoint outlives the suite.
 */
export async function startAwsEndpoint() {
  const name = `wakelock-${randomUUID().slice(0, 8)}`;
  const given = process.env.WAKELOCK_TEST_AWS_ENDPOINT;
  if (given) return { endpoint: given, name, close: async () => {} };
  const { url, close } = await startEmulators();
  return { endpoint: url, name, close };
}

async function readRequest(incoming: IncomingMessage): Promise<AwsRequest> {
  const [api = "", action = ""] = String(incoming.headers["x-amz-target"]).split(".");
  return {
    service: api === "AmazonSQS" ? "sqs" : "dynamodb",
    action,
    input: await json(incoming),
    caller: /Credential=([^/]*)/.exec(incoming.headers.authorization ?? "")?.[1] ?? "",
  };
}

async function relay(url: string, { headers }: IncomingMessage, input: AwsInput): Promise<Answer> {
  const passed = ["authorization", "content-type", "x-amz-target"];
  const reply = await fetch(url, {
    method: "POST",
    headers: passed.map((name) => [name, `${headers[name]}`]),
    body: JSON.stringify(input),
  });
  return { status: reply.status, output: JSON.parse((await reply.text()) || "{}") };
}
