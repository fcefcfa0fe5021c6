import { Cron } from "croner";
import type { Schedule } from "./config.js";
import { error, type Findings } from "./config-fields.js";
import { messageOf } from "./fields.js";

export type Timing = Pick<Schedule, "cron" | "timeZone">;

/** The first firing after `time`, or null if there is none. Throws if the timing is invalid. */
export function nextFiringAt({ cron, timeZone }: Timing, time: number): number | null {
  const parsed = new Cron(cron, {
    timezone: timeZone,
    mode: "5-or-6-parts",
    // As in Unix cron, `0/5` is a step, and a list of fixed times keeps each of them through a
    // change of daylight saving.
    sloppyRanges: true,
    fixedTimeRule: "no-wildcard",
  });
  return parsed.nextRun(new Date(time))?.getTime() ?? null;
}

export function* checkTiming(path: string[], { cron, timeZone }: Timing): Findings {
  const at = [...path, "cron"];
  const example = 'Write it like "0 3 * * 1-5": minute, hour, day, month and weekday.';
  if (!isTimeZone(timeZone)) {
    const fix = "Use an IANA name, such as Europe/Berlin or UTC.";
    return yield* error([...path, "timeZone"], `there is no time zone "${timeZone}". ${fix}`);
  }
  // The library would take a text with a colon for a date.
  if (cron.includes(":") || !/^\s*(@\w+|\S+(\s+\S+){4,5})\s*$/.test(cron)) {
    return yield* error(at, `"${cron}" must have five fields, or six with seconds. ${example}`);
  }
  try {
    if (nextFiringAt({ cron, timeZone }, 0) === null)
      yield* error(at, `"${cron}" never fires. Check its day and month.`);
  } catch (cause) {
    yield* error(at, `"${cron}" is not valid (${messageOf(cause)}). ${example}`);
  }
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}
