/** What has to change in text that crosses between GitHub and Wakelock. */

import { byteLength, clipBytes } from "../model/fields.js";
import { limits } from "../model/limits.js";
import { findMentions, matchOutsideCode } from "../model/markdown.js";

/** Puts a zero-width space after each `@`, which ends a mention on GitHub and in Wakelock. */
function breakMentions(text: string, mentions: readonly RegExpExecArray[]): string {
  const starts = [0, ...mentions.map(({ index }) => index + 1)];
  return starts.map((start, nth) => text.slice(start, starts[nth + 1])).join("\u200b");
}

/** Keeps an agent's text from notifying GitHub users or teams. Code is left unchanged. */
export function withoutPings(text: string): string {
  return breakMentions(text, matchOutsideCode(text, /(?<![a-z\d])@(?=[a-z\d])/gi, "github"));
}

/** On GitHub `@coder` is a person, and must not wake an agent that has the same name. */
export function withoutMentionsOf(agents: readonly string[], text: string): string {
  const names = new Set(agents.map((agent) => `@${agent.toLowerCase()}`));
  const mentions = findMentions(text).filter(([mention]) => names.has(mention.toLowerCase()));
  return breakMentions(text, mentions);
}

/** GitHub does not show HTML comments, so whoever approved the text has not read them. */
export function withoutHiddenText(text: string): string {
  let [shown, from] = ["", 0];
  // `<!-->` and `<!--->` are complete comments, and hide nothing.
  for (const { index } of matchOutsideCode(text, /<!--(?!-?>)/g, "github")) {
    if (index < from) continue;
    shown += text.slice(from, index);
    const end = text.indexOf("-->", index + "<!--".length);
    from = end === -1 ? text.length : end + "-->".length;
  }
  return shown + text.slice(from);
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
