/** Small text components. Text from an issue or a log must go through `sanitise`. */
import type { VNode } from "preact";
import { ago } from "../../model/phrases.js";
import { sanitise } from "../../model/sanitise.js";

const tones = new Map<string, string>(
  Object.entries({
    busy: ["in_progress", "claimed", "running"],
    good: ["done", "succeeded", "open", "online", "approved"],
    warn: [
      "queued",
      "deferred",
      "parked",
      "probing",
      "paused",
      "stale",
      "high",
      "on_hold",
      "draining",
      "question",
      "changes_requested",
    ],
    bad: [
      "blocked",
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

export function spaced(word: string): string {
  return word.replaceAll("_", " ");
}

export function Badge({ word }: { readonly word: string }): VNode {
  return <span class={`badge ${toneOf(word)}`}>{spaced(word)}</span>;
}

export function Ago({ time }: { readonly time: string }): VNode {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {ago(time)}
    </time>
  );
}

/** Plain text, with its line breaks, and what is between backticks set as code. */
export function Prose({ text }: { readonly text: string }): VNode {
  const parts = sanitise(text).split(/(?<!`)`([^`\n]+)`(?!`)/);
  return (
    <p class="prose">
      {parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </p>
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
