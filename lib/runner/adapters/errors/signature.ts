/** Reduces an error to what it has in common with the same error on another run. */
import { anyOf, plainText, status } from "./patterns.js";

const signatureCharacters = 300;
/** Bounds the work of the patterns below. */
const readCharacters = 4_000;

/** Errors that come from one request or one agent's settings, and so say nothing of the account. */
const particular = anyOf(
  /\b(?:prompt|input|request|conversation|message)s? (?:\w+ ){0,2}too (?:long|large|big)/,
  /\bcontext (?:window|length|limit)|\b(?:output|maximum|max) tokens?\b|\bmax(?:imum)? (?:number of )?turns/,
  /\b(?:unknown|invalid|unsupported|bad|selected|no such) model|\bmodel:/,
  /\bmodel\b.{0,80}\b(?:not (?:found|supported|available|exist)|unavailable|deprecated|retired)/,
  /\b(?:image|pdf)s?\b|\b(?:messages|input|tools)[.[]\d|\btool (?:use|result|call|output)|\bthinking\b/,
  /\bencrypted content|\b(?:usage|content) (?:polic|filter)|\bflagged\b|\binvalid prompt/,
  /\bunsupported (?:parameter|value)/,
  status("413"),
);

const variableParts = new RegExp(
  anyOf(
    // URLs, paths and e-mail addresses.
    /[^\s"'`(),]*[/@][^\s"'`(),]*/,
    // Ids that may have no digit.
    /\b(?:req|msg|resp|toolu|call|sess|org|user|proj)[_-][\w-]{8,}/,
    /(?<=(?:\b|_)(?:id|ray)"?[:=] ?"?)[\w-]+/,
    // The words of a date.
    /\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*(?=,? (?:[a-z]+ )?\d)/,
    /\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*(?= \d)|(?<=\d ?)[ap]m\b/,
    // Any word with a digit, apart from an HTTP status or an exit code.
    /(?!(?<=\b(?:status|error|code)"?:? ?)\d{1,3}\b)(?<![\w-])[\w-]*\d(?:[\w-]|[.:,]\d)*/,
  ),
  "gi",
);

/** Whether an error is known to come from one request or one agent. */
export function isParticular(error: string): boolean {
  return particular.test(plainText(error.slice(0, readCharacters)).replaceAll("_", " "));
}

/** `error` must be redacted already, since a secret that is altered can no longer be found. */
export function signatureOf(error: string): string {
  return plainText(error.slice(0, readCharacters))
    .replace(/\s+/g, " ")
    .replace(variableParts, "#")
    .replace(/#(?:[ ,]*#)+/g, "#")
    .slice(0, signatureCharacters)
    .replace(/\p{Surrogate}$/u, "");
}
