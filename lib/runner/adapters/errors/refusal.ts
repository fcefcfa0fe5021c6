import { minuteMs } from "../../../model/duration.js";
import type { Ending } from "../../../model/protocol.js";
import { anyOf, plainText, sequence, status } from "./patterns.js";
import { parseResetTime, type ResetOptions } from "./reset-time.js";

export type CliRefusal = Extract<Ending, { outcome: "quota" | "auth" | "transient" }>;

/** Retries span a few minutes. A rate limit that lasts longer is waited out like a quota. */
const longestRetriedWaitMs = 5 * minuteMs;
const lineCharacters = 2_000;

/** Phrases that use the words of a quota error, and mean something else. */
const lookAlikes = new RegExp(
  anyOf(
    /\bnot (?:your|an?|the) (?:\w+ ){0,2}(?:limit|quota)/,
    /\b(?:approaching|nearing|close to|used \d\d?% of) (?:[\w'-]+ ){0,3}(?:limit|quota)/,
    /\bdisk quota/,
    sequence(
      /\b/,
      anyOf(
        /rate|retry|context|window|length|turns?|(?:output|max\w*) token/,
        /size|file|memory|heap|time|thread|depth|recursion|concurrency/,
        /images?|pages?|pixels?|characters?|(?:input|prompt)(?: token)?/,
      ),
      / limit/,
    ),
  ),
  "gi",
);

const quota = anyOf(
  sequence(
    /\b(?:hit|reached|exceeded|exhausted|used up|used all(?: of)?) (?:your|the|its|their) /,
    /(?:[\w'.$-]+ ){0,5}(?:limits?|cap|quota|allowance|credits|usage)\b/,
  ),
  sequence(
    /\b/,
    anyOf(
      /usage|session|hour|hourly|daily|week|weekly|monthly|day/,
      /spend|spending|plan|credit|billing(?: hard)?|opus|sonnet|haiku|fable/,
    ),
    / (?:limits?|cap) (?:\w+ ){0,3}(?:reached|exceeded|exhausted|hit)\b/,
  ),
  /^limit reached\b|\blimit reached\W+resets?\b|\blimit will reset\b/,
  /\bquota (?:\w+ ){0,2}(?:exceeded|exhausted|reached)/,
  /\binsufficient (?:quota|credits?|funds|balance)/,
  /\bout of (?:\w+ ){0,2}(?:usage|credits?|quota)\b|\bcredit balance (?:is )?too low/,
  /\bbilling error|\bpayment required|\bbudget (?:has been )?exceeded/,
  status("402"),
);

/** A quota that is one model's: "your Opus limit", or Codex's "Switch to another model now". */
const modelQuota = anyOf(
  /\b(?:opus|sonnet|haiku|fable)(?: [\d.]+)?(?: weekly| usage)? limit\b/,
  /\busage limit for .{1,80}\bswitch to another model\b/,
  /\b(?:quota|capacity) on this model\b/,
);

/** The `modelOnly` field of a quota refusal with this message. */
export function modelOnlyIn(message: string): { modelOnly?: true } {
  return modelQuota.test(message) ? { modelOnly: true } : {};
}

const badCredential = anyOf(
  /\bnot (?:logged|signed) in\b|\b(?:run|use) '?(?:\/|(?:claude|codex) (?:auth )?\/?)login\b/,
  /\b(?:log|sign) ?in again\b|\bplease (?:log|sign) ?in\b|\bre-?authenticate/,
  /\b(?:invalid|incorrect|missing|expired|revoked) (?:[\w-]+ )?(?:(?:x-)?api[ -]?key|credentials?)/,
  /\b(?:invalid|missing|expired|revoked) (?:bearer|oauth|access|refresh|auth\w*) token/,
  sequence(
    /\b(?:token|login|sign-in|credentials?|api key|(?:oauth|your) session) /,
    /(?:\w+ ){0,2}(?:expired|revoked|invalid|invalidated)\b/,
  ),
  /\bapi key (?:is )?not valid\b/,
  /\btoken (?:could not|couldn't|cannot) be refreshed/,
  /\brefresh token (?:was |has been )?(?:already used|reused)/,
  /\bfailed to (?:authenticate|refresh (?:\w+ )?token)|\bauthentication (?:error|failed|required)/,
  /\bunauthori[sz]ed\b|\binvalid grant\b|\btoken does not meet scope/,
  /\bsecurity token .{0,40}(?:expired|invalid)|\b(?:could not|unable to) (?:load|locate) .{0,20}credentials/,
  /\bcloud credential error/,
  status("401"),
);

/** The credential is known, and the account behind it may not be served until a person acts. */
const barredAccount = anyOf(
  sequence(
    /\b(?:account|organi[sz]ation|org|workspace|subscription|plan|trial|billing|api key|your access) /,
    /(?:(?:has|have|is|was|been|now|currently|temporarily) ){0,3}/,
    anyOf(
      /disabled|deactivated|suspended|banned|terminated|on hold|not allowed/,
      /ended|expired|lapsed|cancell?ed|paused|inactive|(?:not|no longer) active/,
    ),
    /\b/,
  ),
  /\b(?:deactivated|suspended|disabled|inactive) (?:account|organi[sz]ation|workspace|subscription)/,
  /\bpast due\b|\bpayment (?:\w+ ){0,2}(?:failed|overdue|declined)|\bunpaid invoice/,
  /\b(?:no|requires an) active subscription|\bcan't use your \w+ subscription/,
  /\busage not included|\bto use codex with your .{0,30}upgrade/,
  /\bdoes not have access to (?:claude|codex)(?![\w-])|\bonly authorized for use with/,
  /\bverification required|\baccept (?:[\w']+ ){0,4}terms\b|\bupdated our (?:\w+ )?terms\b/,
  /\bunsupported country|\bterritory,? (?:is )?not supported|\baccess blocked by/,
  status("403"),
);

const auth = anyOf(badCredential, barredAccount);

const rateLimit = anyOf(/\brate[ -]?limit|\btoo many requests|\blimiting requests/, status("429"));

/** Words that advise a retry without naming the error. Providers add them to lasting errors too. */
const hopeful = anyOf(
  /\btemporarily|\btemporary\b(?! (?:dir|folder|file|path|credential))/,
  /\btry again (?:later|shortly|in a)/,
);

const knownTransient = anyOf(
  rateLimit,
  /\boverloaded|\bat capacity|\bhigh (?:demand|load)/,
  /\b(?:internal )?server error|\bbad gateway|\b(?:service|capacity is) unavailable/,
  /\bgateway time-?out/,
  /\bstream (?:disconnected|closed|ended|error|idle)|\bexceeded retry limit|\btimed out\b/,
  /\brequest timeout/,
  /\b(?:connection|network) (?:error|reset|refused|closed|failed|lost)|\bunable to connect/,
  /\berror sending request|\bfetch failed|\bapi error: terminated/,
  /\bsocket (?:hang up|connection was closed)/,
  /\bE(?:CONNRESET|CONNREFUSED|TIMEDOUT|NOTFOUND|AI AGAIN|NETUNREACH|HOSTUNREACH)\b/,
  status("408|5\\d\\d"),
);

const transient = anyOf(knownTransient, hopeful);

/** Whether a refusal will outlast the retries, so that its run parks. */
export function isLasting(refusal: CliRefusal | undefined): boolean {
  return refusal !== undefined && refusal.outcome !== "transient";
}

/** Whether `text` names a kind of error that passes, and does not merely advise another try. */
export function namesTransientCause(text: string): boolean {
  return knownTransient.test(plainText(text).replaceAll("_", " "));
}

/**
 * Whether the provider refused the CLI, and how. `text` must be the CLI's own, never the agent's
 * words or a tool's output. Of several lines the most serious decides, and then the last.
 */
export function classifyRefusal(text: string, options: ResetOptions): CliRefusal | undefined {
  const lines = plainText(text)
    .split("\n")
    .map((line) => line.slice(0, lineCharacters).trim());
  const words = lines.map((line) => line.replaceAll("_", " "));
  const messageAt = (index: number): string => lines[index] ?? "";
  // A long message may be wrapped, with its time on a later line.
  const resetAfter = (index: number): number | null =>
    parseResetTime(lines.slice(index, index + 3).join(" "), options);

  const spent = words
    .flatMap((line, index) => (quota.test(line.replace(lookAlikes, "…")) ? index : []))
    .reverse();
  if (spent[0] !== undefined) {
    const resetAt = spent.slice(0, 3).map(resetAfter).find(Boolean) ?? null;
    const message = messageAt(spent[0]);
    return { outcome: "quota", resetAt, message, ...modelOnlyIn(message) };
  }
  const denied = words.findLastIndex((line) => auth.test(line));
  if (denied !== -1) return { outcome: "auth", message: messageAt(denied) };

  const passing = words.findLastIndex((line) => transient.test(line));
  if (passing === -1) return undefined;
  const message = messageAt(passing);
  const resetAt = rateLimit.test(words[passing] ?? "") ? resetAfter(passing) : null;
  const lasts = resetAt !== null && resetAt - options.now > longestRetriedWaitMs;
  return lasts ? { outcome: "quota", resetAt, message } : { outcome: "transient", message };
}
