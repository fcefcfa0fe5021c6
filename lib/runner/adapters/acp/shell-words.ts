/** Reads the plain subset of the shell's language, in which a line runs only the commands it names. */

/** Unquoted text, an escape, a string, or a variable. Nothing in these can start a command. */
const piece = /[\p{L}\p{N}_@%+=:,./~^*?-]|\\.|'[^']*'|"(?:[^"\\$`]|\\.|\$[A-Za-z_])*"|\$[A-Za-z_]/u;
const redirection = /2>&1|[12]?> ?\/dev\/null/;
const token = new RegExp(
  String.raw`[ \t]*(?:(?<operator>&&|\|\|?|;|\n|$)|(?:${redirection.source})(?![^\s;|&])|(?<word>(?:${piece.source})+))`,
  "uy",
);

/** No real command is longer, and the pattern's work grows with it. */
const maxCharacters = 128 * 1024;

/**
 * Splits a line at `&&`, `||`, `|`, `;` and line feeds, into the words of each command, with their
 * quotes. Returns undefined if it has anything else, such as a substitution or a redirection.
 */
export function splitCommands(line: string): string[][] | undefined {
  if (line.length > maxCharacters) return undefined;
  const commands: string[][] = [[]];
  token.lastIndex = 0;
  while (token.lastIndex < line.length) {
    const groups = token.exec(line)?.groups;
    if (!groups) return undefined;
    if (groups.word !== undefined) commands.at(-1)?.push(groups.word);
    else if (groups.operator !== undefined) commands.push([]);
  }
  return commands.filter((words) => words.length > 0);
}
