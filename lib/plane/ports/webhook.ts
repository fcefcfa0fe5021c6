import { createHmac } from "node:crypto";
import { unescape as percentDecoded } from "node:querystring";
import { webhookSecretPrefix } from "../../model/config.js";
import { secondMs } from "../../model/duration.js";

const timeoutMs = 5_000;

export interface WebhookBody {
  /** The same in each try of one event. */
  readonly id: string;
}

/** With a `secret`, the post is signed. */
export async function postWebhook(
  address: string,
  body: WebhookBody,
  secret?: string,
): Promise<void> {
  const url = new URL(address);
  const payload = JSON.stringify(body);
  const headers = new Headers(
    secret === undefined ? {} : signatureHeaders(body.id, payload, secret),
  );
  headers.set("content-type", "application/json");
  // `fetch` refuses a URL with credentials, in a message that quotes them.
  if (url.username || url.password) {
    const credentials = Buffer.from(percentDecoded(`${url.username}:${url.password}`));
    headers.set("authorization", `Basic ${credentials.toString("base64")}`);
    url.username = "";
    url.password = "";
  }
  const response = await fetch(url, {
    method: "POST",
    headers,
    body: payload,
    // A followed redirect becomes a GET with no body, whose 200 would look like a delivery.
    redirect: "manual",
    signal: AbortSignal.timeout(timeoutMs),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`The webhook answered ${response.status}.`);
}

/** The symmetric scheme of Standard Webhooks. The timestamp is that of this try. */
function signatureHeaders(id: string, payload: string, secret: string): Record<string, string> {
  const key = Buffer.from(secret.slice(webhookSecretPrefix.length), "base64");
  const timestamp = `${Math.floor(Date.now() / secondMs)}`;
  const signature = createHmac("sha256", key)
    .update(`${id}.${timestamp}.${payload}`)
    .digest("base64");
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature}`,
  };
}
