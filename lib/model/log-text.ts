/** The line that replaces a part of a run's log that was not kept. */
export function omissionNote(bytes: number): string {
  return `[wakelock] ${bytes} bytes were left out.\n`;
}
