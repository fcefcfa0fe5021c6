export const secondMs = 1_000;
export const minuteMs = 60 * secondMs;
export const hourMs = 60 * minuteMs;
export const dayMs = 24 * hourMs;

const units = { d: dayMs, h: hourMs, m: minuteMs, s: secondMs, ms: 1 } as const;
const unitMs = new Map<string, number>(Object.entries(units));

export const durationPattern = /^(\d+(\.\d+)? ?(ms|s|m|h|d) ?)+$/;

/** Milliseconds in a duration such as `90s` or `1h30m`, or NaN if it is not one. */
export function toMs(duration: string): number {
  if (!durationPattern.test(duration)) return Number.NaN;
  let total = 0;
  for (const [, amount, unit = ""] of duration.matchAll(/([\d.]+) ?([a-z]+)/g)) {
    total += Number(amount) * (unitMs.get(unit) ?? Number.NaN);
  }
  return Math.round(total);
}

/** A duration in its two largest units, such as `1h 5m`. */
export function formatDuration(ms: number): string {
  if (ms < secondMs) return `${Math.max(0, Math.round(ms))}ms`;
  const parts: string[] = [];
  let rest = ms;
  for (const [unit, size] of Object.entries(units).slice(0, -1)) {
    const amount = Math.floor(rest / size);
    rest -= amount * size;
    if (amount > 0 || parts.length > 0) parts.push(amount > 0 ? `${amount}${unit}` : "");
  }
  return parts.slice(0, 2).join(" ").trim();
}

/** As seconds this number is the year 5138, and as milliseconds it is 1973. */
const leastEpochMs = 1e11;

/** Epoch milliseconds, from a time that is in either seconds or milliseconds. */
export function fromEpoch(value: number): number {
  return Math.round(value < leastEpochMs ? value * secondMs : value);
}
