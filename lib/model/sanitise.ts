/** Keeps text from issues, logs and servers from controlling the terminal that shows it. */

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: finding them is this file's job
/** Colours and "erase to the end of the line", which tools print everywhere and nobody misses. */
const decoration = /\x1b\[[\d;:]{0,64}[mK]/g;
/** The start of a decoration or of a CRLF, whose rest may come with the next chunk. */
const unfinished = /(\x1b(\[[\d;:]{0,64})?|\r)$/;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: finding them is this file's job
const controlCharacters = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

const controlPictures = 0x2400;

/**
 * Drops colour codes and shows every other control character as a symbol. An escape sequence is
 * never swallowed whole, since an unterminated one would then hide the text that follows it.
 */
export function sanitise(text: string): string {
  return text.replace(/\r\n?/g, "\n").replace(decoration, "").replace(controlCharacters, symbolOf);
}

/** Shows every control character as a symbol, for text of which nothing may be hidden. */
export function revealControls(text: string): string {
  return text.replace(controlCharacters, symbolOf);
}

/** Sanitises a title or a cell, where a line break could imitate another row. */
export function oneLine(text: string): string {
  return sanitise(text).replace(/[\n\t]+/g, " ");
}

/** JSON with the same value, in which every terminal control character is escaped. */
export function sanitisedJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    controlCharacters,
    (found) => `\\u${hexOf(found)}`,
  );
}

/** `sanitise` for text that comes in chunks, with the same result wherever they were cut. */
export function createSanitisingStream(): { push(chunk: string): string; end(): string } {
  let held = "";
  return {
    push(chunk) {
      const text = held + chunk;
      held = unfinished.exec(text)?.[0] ?? "";
      const ready = text.slice(0, text.length - held.length);
      return sanitise(ready);
    },
    end: () => sanitise(held),
  };
}

function symbolOf(character: string): string {
  const code = character.charCodeAt(0);
  return code < 0x20 ? String.fromCharCode(controlPictures + code) : `<U+${hexOf(character)}>`;
}

function hexOf(character: string): string {
  return character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
}
