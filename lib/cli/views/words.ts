/** The small phrases that all views share. */
import { homedir } from "node:os";
import { formatDuration, secondMs } from "../../model/duration.js";
import { blue, command, dim, green, magenta, type Paint, red, type Text, yellow } from "../text.js";

const paints = new Map<string, Paint>(
  Object.entries({
    backlog: dim,
    in_progress: blue,
    in_review: magenta,
    blocked: red,
    done: green,
    cancelled: dim,
    queued: yellow,
    deferred: yellow,
    claimed: blue,
    running: blue,
    succeeded: green,
    failed: red,
    timed_out: red,
    lost: red,
    parked: yellow,
    open: green,
    closed: red,
    probing: yellow,
    ready: green,
    removing: yellow,
    removed: dim,
    critical: red,
    high: yellow,
    low: dim,
  }),
);

/** A status, state or priority, in its colour. */
export function coloured(word: string): Text {
  return paints.get(word)?.(word) ?? word;
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.01 ? "<$0.01" : `$${amount.toFixed(2)}`;
}

export function compact(amount: number): string {
  return amount.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
}

/** The time since `time`, in its largest unit: `5m`. */
export function age(time: string, now = Date.now()): string {
  return wholeSeconds(now - Date.parse(time)).split(" ")[0] ?? "";
}

export function ago(time: string): string {
  return `${age(time)} ago`;
}

/** `in 1h 5m`, or `now` once the time has come. */
export function fromNow(time: string, now = Date.now()): string {
  const ms = Date.parse(time) - now;
  return ms < secondMs ? "now" : `in ${wholeSeconds(ms)}`;
}

function wholeSeconds(ms: number): string {
  return ms < secondMs ? "0s" : formatDuration(ms);
}

export function homely(path: string): string {
  return path.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path;
}

/** A command for the reader to run. */
export function suggest(line: string): Text {
  return command(line);
}

/** `agent:coder` as `agent coder`, and `installation` as `the installation`. */
export function scopeName(scope: string): string {
  return scope === "installation" ? "the installation" : scope.replace(":", " ");
}
