/** What has to change in text that crosses between GitHub and Wakelock. */
import { byteLength, clipBytes } from "../model/fields.js";
import { limits } from "../model/limits.js";

/** After an `@`, it is invisible and ends the mention on either side. */
const zeroWidthSpace = "\u200b";

/** Only forms that are code for certain. Whatever is in doubt is treated as prose. */
const fencedCode =
  /^(?<fence>`{3,}(?=[^`\n]*$)|~{3,}(?!~))[^\n]*\n[\s\S]*?^ {0,3}\k<fence>[`~]*[ \t]*$/;
const inlineCode = /(?<![`\\])(?<ticks>`{1,2})[^`\n]+\k<ticks>(?!`)/;

function replaceInProse(text: string, pattern: RegExp, replacement: string): string {
  const either = `${fencedCode.source}|${inlineCode.source}|${pattern.source}`;
  return text.replace(new RegExp(either, "gm"), (found, fence, ticks) =>
    fence || ticks ? found : replacement,
  );
}

/** Keeps an agent's words from notifying people or teams. Code is left fit to copy. */
export function withoutPings(text: string): string {
  return replaceInProse(text, /(?<![A-Za-z0-9])@(?=[A-Za-z0-9])/, `@${zeroWidthSpace}`);
}

/**
 * On GitHub `@coder` is a person, and must not wake an agent that has the same name. What Wakelock
 * takes for code or for a package's scope is no mention, and is left fit to copy.
 */
export function withoutMentionsOf(agents: readonly string[], text: string): string {
  const names = new Set(agents.map((agent) => agent.toLowerCase()));
  const codeOrMention = /```[\s\S]*?(?:```|$)|`[^`\n]*`|(?<!\w)@([\w-]+)(?![\w/-])/g;
  return text.replace(codeOrMention, (found, name?: string) =>
    name && names.has(name.toLowerCase()) ? `@${zeroWidthSpace}${name}` : found,
  );
}

/** GitHub does not show HTML comments, so whoever approved the text has not read them. */
export function withoutHiddenText(text: string): string {
  return replaceInProse(text, /<!--[\s\S]*?(?:-->|(?![\s\S]))/, "");
}

/** At most `max` UTF-16 units, which is never more than `max` characters by any count. */
export function clipCharacters(text: string, max: number): string {
  if (text.length <= max) return text;
  return `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** `text` within Wakelock's limit. A cut is announced, with where the rest is. */
export function fitWakelock(text: string, source: string): string {
  if (byteLength(text) <= limits.textBytes) return text;
  const note = `\n\n[Cut here. The whole text is at ${source}]`;
  return clipBytes(text, limits.textBytes - byteLength(note)) + note;
}

/** An agent's text, without pings and in at most `max` characters. */
export function fitGitHub(text: string, max: number, identifier: string): string {
  let fitted = withoutPings(text);
  // The note goes first, because the cut may fall inside a code block.
  const note = `_Shortened. \`wakelock issue show ${identifier}\` has the whole text._\n\n`;
  for (let keep = max - note.length; fitted.length > max; keep = Math.floor(keep * 0.9)) {
    // A cut can turn code into prose, so pings are removed after it.
    fitted = note + withoutPings(clipCharacters(text, keep));
  }
  return fitted;
}
