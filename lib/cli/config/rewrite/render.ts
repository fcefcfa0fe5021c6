/** Writes values as YAML, or as JSON in a file that is JSON. */
import { stringify } from "yaml";
import { isTree, type Tree } from "../../../model/tree.js";
import { Literal } from "../document.js";

export interface Style {
  readonly isJson: boolean;
  /** The spaces that each level is indented by. */
  readonly step: number;
}

/** JSON leaves some characters unescaped that YAML takes for line breaks, or does not allow. */
export function doubleQuoted(text: string): string {
  const escaped = (found: string): string =>
    `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffd-\uffff]/g, escaped);
}

export function isPrintableLine(text: string): boolean {
  return /^[ -~]*$/.test(text);
}

/** The value on one line. Inside brackets, more text needs quotes. */
export function inline(value: unknown, style: Style, isInFlow: boolean): string {
  if (value instanceof Literal) return value.source;
  if (Array.isArray(value)) return `[${value.map((item) => inline(item, style, true)).join(", ")}]`;
  if (isTree(value)) {
    const pairs = Object.entries(value).map(([key, child]) => flowPair(key, child, style));
    return pairs.length > 0 ? `{ ${pairs.join(", ")} }` : "{}";
  }
  if (typeof value !== "string") return JSON.stringify(value);
  if (style.isJson || !isPrintableLine(value)) return doubleQuoted(value);
  // The library quotes a list's item only if it must.
  const list = stringify([value], {
    collectionStyle: isInFlow ? "flow" : "block",
    lineWidth: 0,
    blockQuote: false,
  });
  return list.slice(2, isInFlow ? -3 : -1);
}

export function flowPair(key: string, value: unknown, style: Style): string {
  return `${inline(key, style, true)}: ${inline(value, style, true)}`;
}

/** The lines of a `|` block, header first, if the text has several lines and they need no escapes. */
export function literalLines(text: unknown, column: number): string[] | undefined {
  if (typeof text !== "string" || !/^\S.*\n/.test(text) || /\s\n$|[^\S\n]$/.test(text))
    return undefined;
  if (/(?![\n\t])[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\ufeff\ufffd-\uffff]/u.test(text)) return undefined;
  const lines = text.replace(/\n$/, "").split("\n");
  return [
    text.endsWith("\n") ? "|" : "|-",
    ...lines.map((line) => line && " ".repeat(column) + line),
  ];
}

/** The lines of a block map whose keys start at `column`. */
export function blockLines(section: Tree, style: Style, column: number): string[] {
  return Object.entries(section).flatMap(([key, value]) => {
    const start = `${" ".repeat(column)}${inline(key, style, true)}:`;
    if (isTree(value) && Object.keys(value).length > 0) {
      return [start, ...blockLines(value, style, column + style.step)];
    }
    const [first, ...rest] = literalLines(value, column + style.step) ?? [
      inline(value, style, false),
    ];
    return [`${start} ${first}`, ...rest];
  });
}
