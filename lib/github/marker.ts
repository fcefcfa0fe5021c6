/**
 * The bridge's comments start with a hidden marker. The author cannot identify them, since the
 * token's owner also comments. A reply that quotes one does not start with the marker.
 */

export function marked(key: string, text: string): string {
  return `<!-- wakelock:${key} -->\n${text}`;
}

/** The key of a comment that the bridge wrote, else undefined. */
export function markerOf(body: string | null | undefined): string | undefined {
  return /^<!-- wakelock:(\S+) -->/.exec(body ?? "")?.[1];
}
