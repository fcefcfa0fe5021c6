/**
 * Styled text. Styles are kept apart from the strings, so `render` sanitises every string for the
 * terminal and no caller has to: `print("Created ", bold(issue.identifier))`.
 */
import { sanitise } from "../model/sanitise.js";

const colours = { red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 };
const codes = { ...colours, bold: 1, dim: 2, command: colours.cyan };
export type Style = keyof typeof codes;

/** Parts that are `false`, null or undefined are left out. */
export type Text = string | Styled | false | null | undefined | readonly Text[];

interface Styled {
  readonly style: Style;
  readonly parts: readonly Text[];
}

/** A string with all the styles that apply to it. */
export interface Span {
  readonly text: string;
  readonly styles: readonly Style[];
}

export type Paint = (...parts: Text[]) => Text;

function paint(style: Style): Paint {
  return (...parts) => ({ style, parts });
}

export const bold = paint("bold");
export const dim = paint("dim");
export const red = paint("red");
export const green = paint("green");
export const yellow = paint("yellow");
export const blue = paint("blue");
export const magenta = paint("magenta");
export const cyan = paint("cyan");
/** A command for the reader to run. It is never broken across lines, so that it can be copied. */
export const suggest = paint("command");

/** Flattens text into sanitised spans. */
export function spansOf(text: Text, styles: readonly Style[] = []): Span[] {
  if (!text) return [];
  if (typeof text === "string") return [{ text: sanitise(text), styles }];
  if ("style" in text) return spansOf(text.parts, [...styles, text.style]);
  return text.flatMap((part) => spansOf(part, styles));
}

export function textOf({ text, styles }: Span): Text {
  return styles.reduce<Text>((inner, style) => ({ style, parts: [inner] }), text);
}

export function render(text: Text, colour = false): string {
  return spansOf(text)
    .map((span) => {
      if (!colour || span.styles.length === 0) return span.text;
      return `\x1b[${span.styles.map((style) => codes[style]).join(";")}m${span.text}\x1b[0m`;
    })
    .join("");
}

/** Joins the non-empty parts with `separator`. */
export function joined(parts: readonly Text[], separator: Text): Text {
  return parts.filter(Boolean).map((part, index) => [index > 0 && separator, part]);
}
