/** Small text components. Text from an issue or a log must go through `sanitise`. */
import type { VNode } from "preact";
import { ago } from "../../model/phrases.js";
import { labelOf } from "../labels.js";

const tones = new Map<string, string>(
  Object.entries({
    busy: ["in_progress", "claimed", "running", "merging", "in_merge_queue"],
    good: ["done", "succeeded", "open", "online", "approve", "passed", "merged", "verified"],
    warn: [
      "queued",
      "deferred",
      "parked",
      "failed_over",
      "probing",
      "paused",
      "stale",
      "stopping",
      "high",
      "on_hold",
      "draining",
      "question",
      "unassigned",
      "request_changes",
      "test_or_build",
    ],
    bad: [
      "blocked",
      "budget.blocked",
      "failure",
      "failed",
      "timed_out",
      "lost",
      "closed",
      "offline",
      "critical",
      "untrusted",
    ],
    review: ["in_review", "review"],
  }).flatMap(([tone, words]) => words.map((word) => [word, tone] as const)),
);

export function toneOf(word: string): string {
  return tones.get(word) ?? "plain";
}

export function Badge({ word }: { readonly word: string }): VNode {
  return <span class={`badge ${toneOf(word)}`}>{labelOf(word)}</span>;
}

export function Ago({ time }: { readonly time: string }): VNode {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {ago(time)}
    </time>
  );
}

/** A link out, which the API has checked to be HTTP. */
export function ExternalLink({ url }: { readonly url: string }): VNode {
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {url.replace(/^https?:\/\//, "")}
    </a>
  );
}

export function clock(time: string | number, withSeconds = true): string {
  const second = withSeconds ? "2-digit" : undefined;
  return new Date(time).toLocaleTimeString([], {
    hour: "2-digit",
    minute: "2-digit",
    second,
    hourCycle: "h23",
  });
}

export function day(time: string | number): string {
  return new Date(time).toLocaleDateString([], { month: "short", day: "numeric" });
}

/** The local time, after its date unless that is today. */
export function dayAndClock(time: string | number): string {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  return isToday ? clock(time, false) : `${day(time)}, ${clock(time, false)}`;
}
