import { setTimeout as sleep } from "node:timers/promises";
import { systemCodeOf } from "./errors.js";

const firstDelayMs = 100;
const longestDelayMs = 2_000;

/** Posts that do no more the second time than the first. */
const idempotentPost = /\/(pause|resume|cancel|reopen|prune)$/;

/**
 * `fetch`, tried again for `patienceMs` while the API is unreachable or failing. A request that may
 * have taken effect is repeated only if that is safe.
 */
export async function patientFetch(
  url: string,
  init: RequestInit,
  patienceMs: number,
): Promise<Response> {
  const deadline = Date.now() + patienceMs;
  const repeatable = init.method !== "POST" || idempotentPost.test(url) || hasKey(init);
  for (let delayMs = firstDelayMs; ; delayMs = Math.min(2 * delayMs, longestDelayMs)) {
    const isLastTry = Date.now() >= deadline;
    try {
      const response = await fetch(url, init);
      const mayMend = response.status === 429 || (response.status >= 500 && repeatable);
      if (!mayMend || isLastTry) return response;
      await response.body?.cancel();
    } catch (error) {
      if (isLastTry || init.signal?.aborted || !(repeatable || wasNeverSent(error))) throw error;
    }
    await sleep(Math.min(delayMs * (0.5 + Math.random()), Math.max(0, deadline - Date.now())));
  }
}

export function wasNeverSent(error: unknown): boolean {
  const code = error instanceof Error ? systemCodeOf(error.cause) : undefined;
  return code === "ECONNREFUSED" || code === "EAI_AGAIN";
}

/** Inside a JSON string the quotes would be escaped, so only the field itself matches. */
function hasKey({ body }: RequestInit): boolean {
  return typeof body === "string" && /[{,]"idempotencyKey":"/.test(body);
}
