import { exponentialBackoff } from "../model/backoff.js";
import { hourMs, minuteMs, secondMs } from "../model/duration.js";

const backoffMs = exponentialBackoff(minuteMs, hourMs);

export interface GitHubResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | number | undefined>>;
  readonly message?: string;
}

/**
 * How long to wait before the next call, or 0. A secondary rate limit need not say when it ends, so
 * that wait grows with `earlierRefusals`.
 */
export function rateLimitWaitMs(
  { status, headers, message = "" }: GitHubResponse,
  earlierRefusals: number,
): number {
  const refused = status === 403 || status === 429;
  const waitsMs: number[] = [];
  if (refused) waitsMs.push(Number(headers["retry-after"]) * secondMs);
  if (String(headers["x-ratelimit-remaining"]) === "0") {
    // Measured on GitHub's clock, which this machine's need not agree with.
    const nowMs = Date.parse(String(headers.date)) || Date.now();
    waitsMs.push(Number(headers["x-ratelimit-reset"]) * secondMs - nowMs);
  }
  const stated = waitsMs.filter(Number.isFinite);
  if (stated.length > 0) return Math.max(secondMs, ...stated);
  const limited = status === 429 || (refused && /rate limit|abuse|too quickly/i.test(message));
  return limited ? backoffMs(earlierRefusals) : 0;
}
