import type { DateTime, DurationUnit } from "luxon";
import { dayMs, fromEpoch, minuteMs, secondMs } from "../../../model/duration.js";
import { chrono, luxon } from "./date-libraries.js";
import { anyOf, plainText } from "./patterns.js";
import { takeZone } from "./time-zone.js";

/** A time that passed this recently is the one that was meant, not its next occurrence. */
const justPassedMs = { clock: 30 * minuteMs, date: 31 * dayMs };
const phraseCharacters = 160;

/** Words that a reset time follows. What precedes them may be a log's own timestamp. */
const cue = new RegExp(
  anyOf(
    /reset|try again|retry|until|available|renew|refresh|resume|reopen|lift/,
    /expire|come back|check back|back (?=at|in|on)|wait|\|/,
  ),
  "gi",
);

const units: [DurationUnit, string][] = [
  ["months", "months?"],
  ["weeks", "w|wks?|weeks?"],
  ["days", "d|days?"],
  ["hours", "h|hrs?|hours?"],
  ["milliseconds", "ms|msecs?|milliseconds?"],
  ["minutes", "m|mins?|minutes?"],
  ["seconds", "s|secs?|seconds?"],
];
const numberWords = "one two three four five six seven eight nine ten eleven twelve".split(" ");
const amount = `\\d+(?:\\.\\d+)? ?|(?:half an?|an?|${numberWords.join("|")}) `;
const term = `(${amount})(${units.map(([, names]) => names).join("|")})(?![a-z])`;
const roughly = "(?:(?:about|approx\\S*|around|roughly|another|under|less than|at least) |~ ?)?";
const durationPhrase = new RegExp(
  `(?:^|\\b(?:in|after|for|within)\\b)[\\s:=]*${roughly}((?:${term}(?:,? ?(?:and )?))+)`,
  "i",
);
const clockPhrase = anyOf(
  /(?<![\d:])(\d{1,2})(?:[:.](\d\d))?(?::(\d\d))? ?([ap])\.? ?m\b\.?/,
  /(?<![\d:])(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)?/,
  /(?:12 )?\b(noon|midday|midnight)\b/,
);

interface TimeOfDay {
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
}

/** The time that a phrase gives. Of several phrases, the one with the lowest `rank` is used. */
interface Reading {
  readonly at: number;
  readonly rank: number;
}
const ranks = { structured: 0, date: 1, clockOrDuration: 2 };

/** Rarer spellings, each with the usual one that is read in its place. */
const respellings: [RegExp, string][] = [
  [/https?:\/\/\S+/g, " "],
  [/\s+/g, " "],
  [/\b(tue|wed|thu)r?s?\b/gi, "$1"],
  [/\bin (\d+):(\d\d):(\d\d)\b/gi, "in $1h$2m$3s"],
  [/\bin (\d+)[:h](\d\d)\b(?![.:]\d| ?[ms]| ?hou)/gi, "in $1h$2m"],
  [/\b(at|resets) (\d\d?)[h.](\d\d)\b(?!\.\d)/gi, "$1 $2:$3"],
  [/\bat (\d\d?)(?:h\b|(?= (?:UTC|GMT)\b))/gi, "at $1:00"],
  [/\ban hour and a half\b/gi, "90m"],
  [/\b(\d{1,3}),(\d{3})\b/g, "$1$2"],
];

export interface ResetOptions {
  readonly now: number;
  /** The CLI drops the seconds from a clock time, so the reset is up to 59 s later. */
  readonly dropsSeconds?: boolean;
}

/**
 * When a refusal says that its limit resets, in epoch milliseconds. Null if it does not say, or
 * if that time has passed: the gate then backs off for minutes.
 */
export function parseResetTime(message: string, options: ResetOptions): number | null {
  const text = respellings.reduce(
    (each, [rare, usual]) => each.replace(rare, usual),
    plainText(message),
  );
  const starts = [...text.matchAll(cue)].map(({ 0: words, index }) => index + words.length);
  if (starts.length === 0 && /\d/.test(text)) {
    starts.push(Math.max(0, text.search(/limit|quota|usage|credit/i)));
  }
  const [best] = starts
    // The phrase ends at the next "reset", which belongs to another limit.
    .map((start) => text.slice(start, start + phraseCharacters).replace(/\breset.*/i, ""))
    .flatMap((phrase) => read(phrase, options) ?? [])
    .sort((a, b) => a.rank - b.rank);
  return best && best.at > options.now ? best.at : null;
}

function read(phrase: string, options: ResetOptions): Reading | undefined {
  const exact = readStructured(phrase, options.now);
  if (exact !== undefined) return { at: exact, rank: ranks.structured };
  const wait = readDuration(phrase);
  const calendar = readCalendar(phrase, options, wait !== undefined);
  if (wait === undefined || calendar?.rank === ranks.date) return calendar;
  return { at: options.now + wait, rank: ranks.clockOrDuration };
}

function readStructured(phrase: string, now: number): number | undefined {
  const epoch = /^[a-z_ ]{0,20}?[\s"':=(@]*(\d{13}|\d{10}(?:\.\d+)?)\b/i.exec(phrase);
  if (epoch) return fromEpoch(Number(epoch[1]));
  const wait = /^s?[-_ ]?(?:after|in[-_]?sec)[\w-]*[\s"':=]+(\d+(?:\.\d+)?)(?=[,;})"']|\.?$)/i;
  const seconds = wait.exec(phrase);
  if (seconds) return now + Number(seconds[1]) * (/^\S*ms\b/i.test(phrase) ? 1 : secondMs);
  const period = luxon().Duration.fromISO(/\bP(?=T?\d)[\dWDTHMS.]+\b/.exec(phrase)?.[0] ?? "");
  if (period.isValid) return now + period.toMillis();
  const iso = /\d{4}-?\d\d-?\d\dT\d\d:?\d\d(?::?\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?/i;
  const stamp = iso.exec(phrase)?.[0];
  const zone = stamp && takeZone(phrase)?.zone;
  const time = zone ? luxon().DateTime.fromISO(stamp.toUpperCase(), { zone }) : undefined;
  return time?.isValid ? time.toMillis() : undefined;
}

function readDuration(phrase: string): number | undefined {
  // After a clock time, a duration repeats it less exactly or is about something else.
  const [beforeClock = ""] = phrase.split(clockPhrase);
  const text = beforeClock
    .replace(/^[a-z]*/i, "")
    .replace(/^\D*(?=\d.* (?:left|remaining)\b)/i, "");
  const terms = durationPhrase.exec(text)?.[1];
  if (!terms) return undefined;
  let total = 0;
  for (const [, count = "", name = ""] of terms.matchAll(new RegExp(term, "gi"))) {
    const unit = units.find(([, names]) => new RegExp(`^(?:${names})$`, "i").test(name));
    if (unit)
      total += luxon()
        .Duration.fromObject({ [unit[0]]: toNumber(count.trim()) })
        .toMillis();
  }
  return total;
}

function toNumber(count: string): number {
  if (/^\d/.test(count)) return Number(count);
  if (/^half/i.test(count)) return 0.5;
  return Math.max(1, numberWords.indexOf(count.toLowerCase()) + 1);
}

function readCalendar(
  phrase: string,
  { now, dropsSeconds }: ResetOptions,
  hasDuration: boolean,
): Reading | undefined {
  const zoned = takeZone(phrase);
  if (!zoned) return undefined;
  const today = luxon().DateTime.fromMillis(now, { zone: zoned.zone });
  const clock = readClock(zoned.rest, dropsSeconds);
  const words = zoned.rest.replace(clockPhrase, " ");
  // "In 2 days at 3pm" names a day. "In 2 hours (3pm)" is exact as a duration.
  const countsDays = clock && /\bin \w+ (?:day|week)s?,? at\b/i.test(words);
  const date = readDays(
    countsDays ? words : words.replace(new RegExp(durationPhrase, "gi"), " "),
    today,
    !!clock,
  );
  if (!date && !clock) return undefined;
  const { days, graceMs } = date ?? { days: around(today, 1), graceMs: justPassedMs.clock };
  const times = days
    .map(({ year, month, day }) =>
      luxon().DateTime.fromObject({ year, month, day, ...clock }, { zone: zoned.zone }),
    )
    .filter((time) => time.isValid)
    // When the clocks go back, one reading of the clock is two moments.
    .flatMap((time) => time.getPossibleOffsets().map((moment) => moment.toMillis()))
    .sort((a, b) => a - b);
  const at = times.find((time) => time > now - graceMs) ?? times.at(-1);
  if (at === undefined) return undefined;
  const vague = !date || (hasDuration && !clock);
  return { at, rank: vague ? ranks.clockOrDuration : ranks.date };
}

function readClock(text: string, dropsSeconds = false): TimeOfDay | undefined {
  const match = clockPhrase.exec(text);
  if (!match) return undefined;
  const [, hour12, minute12, second12, half, hour24, minute24, second24, word] = match;
  if (word) return { hour: /midnight/i.test(word) ? 0 : 12, minute: 0, second: 0 };
  const minute = minute12 ?? minute24;
  return {
    hour: half ? (Number(hour12) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour24),
    minute: Number(minute ?? 0),
    second: Number(second12 ?? second24 ?? (dropsSeconds && minute ? 59 : 0)),
  };
}

interface Days {
  /** Each day that the words could mean. */
  readonly days: readonly { year: number; month: number; day: number }[];
  readonly graceMs: number;
}

function readDays(text: string, today: DateTime, hasClock: boolean): Days | undefined {
  const wallClock = today.setZone("utc", { keepLocalTime: true }).toJSDate();
  // "Today" adds nothing to a clock time, and "midnight tonight" is tomorrow.
  const words = text.replace(/\b(?:today|tonight|now)\b|[·•∙|@()]/gi, " ").replace(/ +/g, " ");
  const found = chrono()
    .parse(words, { instant: wallClock, timezone: 0 })
    .map(({ start }) => start);
  const date = found.find((parts) => parts.isCertain("day"));
  const [year, month, day] = [date?.get("year"), date?.get("month"), date?.get("day")];
  if (year && month && day) {
    const years = date?.isCertain("year") ? [year] : [-1, 0, 1].map((step) => today.year + step);
    return { days: years.map((each) => ({ year: each, month, day })), graceMs: justPassedMs.date };
  }
  const graceMs = hasClock ? justPassedMs.clock : dayMs;
  const weekday = found.find((parts) => parts.isCertain("weekday"))?.get("weekday");
  if (typeof weekday === "number") {
    const days = around(today, 7).slice(/\bnext\b/i.test(words) ? 2 : 0);
    return { days: days.filter((each) => each.weekday % 7 === weekday), graceMs };
  }
  const ordinal = /\bthe (\d{1,2})(?:st|nd|rd|th)\b/i.exec(words)?.[1];
  if (!ordinal) return undefined;
  return { days: around(today, 62).filter((each) => each.day === Number(ordinal)), graceMs };
}

/** From yesterday to `ahead` days after today. */
function around(today: DateTime, ahead: number): DateTime[] {
  return Array.from({ length: ahead + 2 }, (_, index) => today.plus({ days: index - 1 }));
}
