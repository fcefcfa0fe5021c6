/** The colours and shortenings that all views share. */
import { homedir } from "node:os";
import { blue, dim, green, magenta, type Paint, red, type Text, yellow } from "../text.js";

const wordsByColour: readonly [Paint, readonly string[]][] = [
  [blue, ["in_progress", "claimed", "running", "new"]],
  [green, ["done", "succeeded", "open", "online", "ready"]],
  [yellow, ["queued", "deferred", "parked", "probing", "paused", "draining", "removing", "high"]],
  [red, ["blocked", "failed", "timed_out", "lost", "closed", "offline", "critical"]],
  [magenta, ["in_review"]],
  [dim, ["backlog", "cancelled", "removed", "low"]],
];

/** A status, state or priority, in its colour. */
export function coloured(word: string): Text {
  const [paint] = wordsByColour.find(([, words]) => words.includes(word)) ?? [];
  return paint?.(word) ?? word;
}

export function withTilde(path: string): string {
  return path.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path;
}

/** Each host once: `build1, build2 ×3`. */
export function hostsOf(runners: readonly { readonly host: string }[]): string {
  const counts = new Map<string, number>();
  for (const { host } of runners) counts.set(host, (counts.get(host) ?? 0) + 1);
  return [...counts].map(([host, count]) => (count > 1 ? `${host} ×${count}` : host)).join(", ");
}
