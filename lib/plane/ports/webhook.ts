import { unescape as percentDecoded } from "node:querystring";

const timeoutMs = 5_000;

export async function postWebhook(address: string, body: unknown): Promise<void> {
  const url = new URL(address);
  const headers = new Headers({ "content-type": "application/json" });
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
    body: JSON.stringify(body),
    // A followed redirect becomes a GET with no body, whose 200 would look like a delivery.
    redirect: "manual",
    signal: AbortSignal.timeout(timeoutMs),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`The webhook answered ${response.status}.`);
}
