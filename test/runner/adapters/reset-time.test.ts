import fc from "fast-check";
import { DateTime, Settings } from "luxon";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { parseResetTime } from "../../../lib/runner/adapters/errors/reset-time.js";

/** A Wednesday. */
const noon = "2026-11-25T12:00:00Z";

function parse(text: string, now = noon, dropsSeconds = false) {
  const at = parseResetTime(text, { now: Date.parse(now), dropsSeconds });
  return at && new Date(at).toISOString().replace(/(:00)?\.000Z$/, "");
}

const spellings: Record<string, [time: string | null, ...texts: string[]][]> = {
  "a structured time": [
    [
      "2026-11-26T16:40",
      "Claude AI usage limit reached|1795711200",
      "usage limit reached | 1795711200000",
      '{"type":"usage_limit_reached","resets_at":1795711200}',
      "resetsAt=1795711200.0, resets 9pm",
      "limit reached, resets at epoch 1795711200",
      "usage limit reached (1795711200)",
      "resets 2026-11-26T16:40:00Z",
      "resets at 2026-11-26T16:40:00.000Z.",
      "try again after 2026-11-26T22:10+05:30",
      "resets 2026-11-26T08:40:00-0800",
      "resets 2026-11-26T11:40:00 (America/New_York)",
      "resets 20261126T164000Z",
    ],
    [
      "2026-11-25T12:02",
      "Retry-After: 120",
      "retry-after-ms: 120000",
      '{"resets_in_seconds":120}',
      "resets in PT2M",
    ],
  ],
  "a date": [
    [
      "2026-12-02T16:00",
      "Weekly limit reached · resets Dec 2, 7pm (Europe/Moscow)",
      "try again at Dec 2nd, 2026 4:00 PM.",
      "try again at Dec. 2nd, 2026, 4:00 p.m.",
      "resets December 2 at 4pm",
      "resets Dec 2 4pm",
      "resets Dec 2 · 4pm",
      "resets Dec 02, 16:00",
      "resets on 2 December 2026 at 16:00",
      "resets 2nd Dec, 4 PM",
      "resets the 2nd of December at 4pm",
      "resets at 4pm on Dec 2",
      "resets 4pm (UTC) on Wednesday, December 2nd",
      "resets Wed Dec 2 at 4pm",
      "resets Wed, 02 Dec 2026 16:00:00 GMT",
      "resets Wed Dec  2 16:00:00 UTC 2026",
      "resets Wed Dec 02 2026 17:00:00 GMT+0100 (Central European Standard Time)",
      "resets 2026-12-02 16:00",
      "resets 2026-12-02 17:00:00 +01:00",
      "resets 2026/12/02 16:00 UTC",
      "resets 12/2/2026, 4:00:00 PM",
      "resets 12/2 4pm",
      "resets 02-Dec-2026 16:00",
      "resets on the 2nd at 4pm",
      "RESETS DEC 2, 4PM",
      "You will regain access on 2026-12-02 at 16:00 UTC.",
      "Session limit resets 3pm. Weekly limit resets Dec 2, 4pm",
      "resets in 7 days (Dec 2, 4pm)",
      "resets in 7 days at 4pm",
    ],
    ["2026-12-27T16:41", "resets 27/12/2026 16:41", "resets 27.12.2026 16:41"],
    ["2026-12-01T00:00", "resets Dec 1", "resets on 2026-12-01", "renews December 1st, 2026."],
    ["2027-05-03T10:00", "resets May 3, 10am"],
    ["2027-09-05T10:00", "resets Sept 5, 10am"],
  ],
  "a day by name": [
    ["2026-11-26T09:00", "resets tomorrow at 9am", "resets 9:00 tomorrow", "resets Thurs 9am"],
    ["2026-11-30T09:00", "resets Monday at 9am", "resets Mon, 09:00", "resets next Monday 9 AM"],
    ["2026-11-29T00:00", "resets Sunday", "resets on Sun 12am"],
    ["2026-11-25T15:00", "resets today at 3pm", "resets Wednesday 3pm"],
    ["2026-12-02T09:00", "resets Wednesday 9am"],
    ["2026-12-02T15:00", "resets next Wednesday 3pm"],
    ["2026-11-26T00:00", "resets tomorrow", "resets at midnight", "resets tonight at midnight"],
    ["2026-11-26T12:00", "resets tomorrow at noon"],
    // It is Thursday there already.
    ["2026-11-26T20:00", "resets tomorrow at 9am (Pacific/Auckland)"],
  ],
  "a clock time": [
    [
      "2026-11-25T21:00",
      "You're out of extra usage · resets 9pm",
      "5-hour limit reached ∙ resets 9pm",
      "Your limit will reset at 9 P.M.",
      "resets 9.00pm",
      "resets 21:00",
      "resets at 21h",
      "resets 21h00",
      "resets at 21.00",
      "resets at 21 UTC",
      "resets 9pm · or wait for 5 hours",
      "resets 9pm · upgrade now and get more for 30 days",
      "resets at 21:00:00Z",
      "resets\u00a09:00\u202fPM",
      "\u001b[31mresets \u001b[1m9pm\u001b[0m",
      "limited until 9pm. Get more at https://example.com/2027/01/05",
      "resets 9pm - you may upgrade now",
      "2026-11-25T11:59:58Z ERROR usage limit reached, try again at 9:00 PM",
    ],
    ["2026-11-26T00:30", "resets 12:30am", "resets 00:30"],
    ["2026-11-25T12:30", "resets 12:30pm"],
    ["2026-11-26T09:00", "resets 9am"],
  ],
  "a zone": [
    [
      "2026-11-25T19:40",
      "You've hit your session limit · resets 2:40pm (America/New_York)",
      "resets 2:40pm America/New_York.",
      "resets 2:40pm (America/Indiana/Indianapolis)",
      "resets 2:40pm (America/Port-au-Prince)",
      "resets 2:40pm (Etc/GMT+5)",
      "resets 2:40pm (US/Eastern)",
      "resets 2:40pm EST",
      "resets 2:40 PM (ET)",
      "resets 11:40am pst",
      "resets 11:40 AM Pacific Time",
      "resets 20:40 CET",
      "resets 8:40pm BST",
      "resets 1:10am IST",
      "resets 4:40am JST",
      "resets 4:40am (Japan)",
      "resets 6:40am AEDT",
      "resets 1:25am (Asia/Katmandu)",
      "resets 2:40pm (UTC-5)",
      "resets 2:40pm UTC\u221205:00",
      "resets 1:10am (GMT+5:30)",
      "resets 14:40 -0500",
      "resets 21:40+02:00",
    ],
  ],
  "a duration": [
    ["2026-11-27T15:00", "try again in 2 days 3 hours", "resets in 2d 3h", "in 2 days and 3 hrs"],
    ["2026-11-27T15:05", "try again in 2 days, 3 hours, and 5 minutes."],
    [
      "2026-11-25T13:30",
      "resets in 1h30m",
      "resets in 1h30",
      "resets in 1:30",
      "resets in 5,400 seconds",
      "resets in: 1 hr 30 min",
      "resets in 1.5 hours",
      "resets in ~90 mins",
      "resets in an hour and a half",
      "resets in 01:30:00",
      "retry after 5400 seconds",
      "please wait 90 minutes",
      "5-hour limit reached, resets in about 1h 30m (1:30pm)",
      "usage limit reached (1h 30m remaining)",
    ],
    ["2026-11-25T12:30", "try again in half an hour"],
    ["2026-11-25T12:01", "try again in less than a minute", "try again in 60000ms"],
    ["2026-12-09T12:00", "resets in two weeks"],
  ],
  "no time, where there is none to trust": [
    [
      null,
      "You've hit your usage limit. Try again later.",
      "You've hit your 5-hour limit",
      "You've hit your monthly spend limit of $20.00",
      "2026-11-25T23:00:00Z ERROR Quota exceeded",
      "Quota exceeded for org 1895711200, request 12345",
      "resets next month",
      "You've hit your spend limit. Ask an admin on Monday.",
      "resets 25:99",
      "resets 3pm (Europe/Atlantis)",
      "resets 3pm (Mars/Olympus)",
      "resets 3pm Australian Eastern Standard Time",
      "resets Feb 30, 2027",
    ],
  ],
  "no time, where it has just passed": [
    [
      null,
      "resets 11:58am",
      "resets 12pm",
      "resets 6:50am (America/New_York)",
      "resets Nov 25, 11am",
      "resets Wed 11:55",
      "limit reached|1749924000",
    ],
  ],
};

describe.each(Object.entries(spellings))("reads %s", (_kind, rows) => {
  it.each(rows.flatMap(([time, ...texts]) => texts.map((text) => [text, time] as const)))(
    "%j",
    (text, time) => expect(parse(text)).toBe(time),
  );
});

it.each([
  ["2026-12-31T22:00Z", "resets Jan 2, 10am", "2027-01-02T10:00"],
  ["2026-12-31T22:00Z", "resets tomorrow 1am", "2027-01-01T01:00"],
  ["2027-01-01T00:01Z", "resets Dec 31, 11:59pm", null],
  ["2027-01-01T00:01Z", "resets 11:59pm", null],
  ["2027-01-01T02:00Z", "resets Dec 31, 11pm (America/Los_Angeles)", "2027-01-01T07:00"],
  ["2027-12-30T00:00Z", "resets Feb 29, 9am", "2028-02-29T09:00"],
  ["2027-03-13T20:00Z", "resets 9am (America/New_York)", "2027-03-14T13:00"],
  ["2027-03-14T05:00Z", "resets 2:30am (America/New_York)", "2027-03-14T07:30"],
  ["2026-11-01T04:00Z", "resets 1:30am (America/New_York)", "2026-11-01T05:30"],
  ["2026-11-01T06:10Z", "resets 1:30am (America/New_York)", "2026-11-01T06:30"],
  ["2027-03-01T00:00Z", "resets Mar 29, 9am (Europe/London)", "2027-03-29T08:00"],
  ["2027-07-01T00:00Z", "resets 9am PT", "2027-07-01T16:00"],
])("at %s, across a year's end or a change of the clocks, reads %j", (now, text, time) => {
  expect(parse(text, now)).toBe(time);
});

it("waits out the minute where the seconds were dropped", () => {
  expect(parse("try again at 11:51 PM", noon, true)).toBe("2026-11-25T23:51:59");
  expect(parse("try again at 11:51:10 PM", noon, true)).toBe("2026-11-25T23:51:10");
});

it("reads back any time of the coming week, whatever the runner's own zone", () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const zones = fc.constantFrom("UTC", "America/Los_Angeles", "Asia/Kolkata", "Pacific/Kiritimati");
  const formats = fc.constantFrom("MMM d, h:mma", "cccc 'at' HH:mm", "d MMMM yyyy, h:mm a");
  const minutes = fc.integer({ min: 30_000_000, max: 33_000_000 });
  const ahead = fc.integer({ min: 1, max: 6 * 24 * 60 });
  fc.assert(
    fc.property(zones, zones, formats, minutes, ahead, (own, zone, format, start, wait) => {
      vi.stubEnv("TZ", own);
      Settings.resetCaches();
      const reset = DateTime.fromMillis((start + wait) * 60_000, { zone, locale: "en-US" });
      fc.pre(reset.getPossibleOffsets().length === 1);
      const text = `resets ${reset.toFormat(format)} (${zone})`;
      expect(parseResetTime(text, { now: start * 60_000 })).toBe(reset.toMillis());
    }),
  );
});
