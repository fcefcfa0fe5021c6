/** Stands in a run's log for a part of it that was not kept. */
export function omissionNote(bytes: number): string {
  return `[wakelock] ${bytes} bytes were left out.\n`;
}
