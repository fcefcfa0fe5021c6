/** The colours and shortenings that all views share. */
import { homedir } from "node:os";
import { blue, dim, green, magenta, type Paint, red, type Text, yellow } from "../text.js";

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
    online: green,
    paused: yellow,
    draining: yellow,
    offline: red,
    new: blue,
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

export function homely(path: string): string {
  return path.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path;
}

/** Each host once: `build1, build2 ×3`. */
export function hostsOf(runners: readonly { readonly host: string }[]): string {
  const counts = new Map<string, number>();
  for (const { host } of runners) counts.set(host, (counts.get(host) ?? 0) + 1);
  return [...counts].map(([host, count]) => (count > 1 ? `${host} ×${count}` : host)).join(", ");
}
