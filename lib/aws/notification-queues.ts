import {
  ReceiveMessageCommand,
  SendMessageBatchCommand,
  type SQSClient,
} from "@aws-sdk/client-sqs";
import * as z from "zod";
import type { SignedRequest } from "../model/protocol.js";
import type { NotificationQueues } from "../plane/ports/notifications.js";
import { longPollSeconds, notificationRetentionSeconds } from "./definitions.js";

/** The SDK's request, once it has been signed. */
const HttpRequest = z.object({
  protocol: z.string(),
  path: z.string(),
  headers: z.object({ host: z.string(), "content-length": z.unknown() }).catchall(z.string()),
  body: z.instanceof(Uint8Array),
});

export function createNotificationQueues(
  client: SQSClient,
  urls: readonly string[],
): NotificationQueues {
  return {
    count: urls.length,

    async send(index, copies) {
      // SQS refuses an empty body. An entry that fails is not sent again, since runners also poll.
      const Entries = Array.from({ length: copies }, (_, id) => ({
        Id: `${id}`,
        MessageBody: "-",
      }));
      await client.send(new SendMessageBatchCommand({ QueueUrl: urls[index], Entries }));
    },

    signReceive(index) {
      const command = new ReceiveMessageCommand({
        QueueUrl: urls[index],
        // The other messages are for other runners.
        MaxNumberOfMessages: 1,
        WaitTimeSeconds: longPollSeconds,
        // A runner cannot delete a message, so this hides it until well after it has expired.
        VisibilityTimeout: 60 * notificationRetentionSeconds,
      });
      return new Promise((resolve, reject) => {
        // The SDK builds and signs the request as usual, and this takes the place of sending it.
        command.middlewareStack.add(
          () => async (args) => {
            resolve(toSignedRequest(args.request));
            return { response: undefined, output: { $metadata: {} } };
          },
          { step: "deserialize", priority: "high" },
        );
        client.send(command).catch(reject);
      });
    },
  };
}

/** `fetch` sets the host and the length by itself, to the values that were signed. */
function toSignedRequest(request: unknown): SignedRequest {
  const { protocol, path, body, headers: all } = HttpRequest.parse(request);
  const { host, "content-length": _length, ...headers } = all;
  return { url: `${protocol}//${host}${path}`, headers, body: new TextDecoder().decode(body) };
}
