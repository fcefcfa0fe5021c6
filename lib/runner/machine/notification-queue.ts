/** Sends the signed request from a sync to SQS. The runner needs no AWS credentials for it. */
import * as z from "zod";
import { exchange, jsonOf } from "../../client/transport.js";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import type { SignedRequest } from "../../model/protocol.js";
import type { ReceiveNotification } from "../ports.js";

const Received = z.object({ Messages: z.array(z.unknown()).default([]) });
const Refusal = z.object({ __type: z.string().max(200) });

/** The result logs the first of a series of failures, and the success that ends it. */
export function createNotificationReceiver(log: Log): ReceiveNotification {
  let isFailing = false;
  return async (request, signal) => {
    try {
      const isNotified = await receive(request, signal);
      if (isFailing) log.info("Notifications work again");
      isFailing = false;
      return isNotified ? "notified" : "empty";
    } catch (error) {
      if (signal.aborted || isFailing) return "failed";
      isFailing = true;
      log.warn("Cannot receive notifications. Polling instead, so runs start up to 5 s later", {
        error: redact(messageOf(error), request),
      });
      return "failed";
    }
  };
}

async function receive({ url, ...init }: SignedRequest, signal: AbortSignal): Promise<boolean> {
  // A redirect would carry the session token to another host.
  const request = { ...init, method: "POST", redirect: "manual" } as const;
  const { status, text } = await exchange({ url }, url, { signal }, request);
  const json = jsonOf(text);
  const received = status === 200 ? Received.safeParse(json).data : undefined;
  if (received) return received.Messages.length > 0;
  // Only the error's type is kept. AWS's message for a bad signature quotes the session token.
  throw new Error(`${url} answered ${status} ${Refusal.safeParse(json).data?.__type ?? ""}`.trim());
}

function redact(text: string, { headers }: SignedRequest): string {
  const secrets = [headers.authorization, headers["x-amz-security-token"]];
  return secrets.reduce<string>(
    (rest, secret) => (secret ? rest.replaceAll(secret, "[redacted]") : rest),
    text,
  );
}
