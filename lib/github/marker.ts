/**
 * The bridge's comments start with a hidden marker. Their author says nothing, since the token's
 * owner comments too, and a reply that quotes one has the marker further in.
 */

export function marked(key: string, text: string): string {
  return `<!-- wakelock:${key} -->\n${text}`;
}

/** The key of a comment that the bridge wrote, else undefined. */
export function markerOf(body: string | null | undefined): string | undefined {
  return /^<!-- wakelock:(\S+) -->/.exec(body ?? "")?.[1];
}
