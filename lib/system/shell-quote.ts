/** One word for a POSIX shell, in which nothing is expanded. */
export function shellQuote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
