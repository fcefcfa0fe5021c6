/** fauxqs, with the limit that it misses, and long polls that end when their caller hangs up. */
import { EventEmitter, once } from "node:events";
import { buildApp } from "fauxqs";
import { type Answer, type AwsInput, refusal } from "./emulators-protocol.js";

/** How soon a long poll notices that a delay or a visibility timeout has ended. */
const tickMs = 100;

export function createSqsEmulator() {
  const app = buildApp({ logger: false });
  const changes = new EventEmitter().setMaxListeners(0);

  async function call(action: string, input: AwsInput): Promise<Answer> {
    const reply = await app.inject({
      method: "POST",
      url: "/",
      // As LocalStack's do, the queue URLs name another host than the endpoint.
      headers: {
        host: "sqs.invalid",
        "content-type": "application/x-amz-json-1.0",
        "x-amz-target": `AmazonSQS.${action}`,
      },
      payload: JSON.stringify(input),
    });
    return { status: reply.statusCode, output: reply.json() };
  }

  async function longPoll(input: AwsInput, hungUp: AbortSignal): Promise<Answer> {
    const deadline = Date.now() + (input.WaitTimeSeconds ?? 0) * 1000;
    for (;;) {
      const tick = setTimeout(() => changes.emit(input.QueueUrl), tickMs);
      const changed = once(changes, input.QueueUrl, { signal: hungUp })
        .catch(() => {})
        .finally(() => clearTimeout(tick));
      const answer = await call("ReceiveMessage", { ...input, WaitTimeSeconds: 0 });
      if (answer.status !== 200 || answer.output.Messages || Date.now() >= deadline) return answer;
      await changed;
      if (hungUp.aborted) return answer;
    }
  }

  async function answer(action: string, input: AwsInput, hungUp: AbortSignal): Promise<Answer> {
    if (action === "ReceiveMessage") return longPoll(input, hungUp);
    if ((input.Entries ?? [input]).some((entry: AwsInput) => entry.DelaySeconds > 900)) {
      return refusal("InvalidParameterValue", "DelaySeconds must be between 0 and 900.");
    }
    const result = await call(action, input);
    changes.emit(input.QueueUrl);
    return result;
  }

  return { answer, close: () => app.close() };
}
