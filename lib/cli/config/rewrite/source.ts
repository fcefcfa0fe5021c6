/** A config's text with its syntax tree, and the positions in it that an edit needs. */
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Pair,
  parseDocument,
  type YAMLMap,
} from "yaml";
import { isTree, type Tree } from "../../../model/tree.js";
import { Literal, parseOptions } from "../document.js";
import type { Style } from "./render.js";

/** Replaces the text from `start` up to `end`. */
export interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

export function insertion(at: number, text: string): Splice {
  return { start: at, end: at, text };
}

export function isMerge({ key }: Pair): boolean {
  return isScalar(key) && typeof key.value === "symbol";
}

export function nameOf({ key }: Pair): string {
  return isScalar(key) ? (key.source ?? "") : "";
}

export function startOf(node: unknown): number {
  return (isNode(node) && node.range?.[0]) || 0;
}

/** A key with nothing after it has a value node of no length. */
export function isBlank(node: unknown): boolean {
  return !isNode(node) || node.range?.[0] === node.range?.[1];
}

/** The text has only `\n` line ends. */
export class Source {
  readonly document: Document;
  readonly style: Style;

  constructor(readonly text: string) {
    this.document = parseDocument(text, { ...parseOptions, keepSourceTokens: true });
    const step = /^\S.*\n(?:\s*(?:#.*)?\n)*( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2;
    this.style = { isJson: /^\s*\{\s*["}]/.test(text), step };
  }

  lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf("\n", offset - 1) + 1;
  }

  /** The offset of the line's `\n`, or of the text's end. */
  lineEnd(offset: number): number {
    const end = this.text.indexOf("\n", offset);
    return end === -1 ? this.text.length : end;
  }

  columnOf(offset: number): number {
    return offset - this.lineStart(offset);
  }

  startsLine(offset: number): boolean {
    return this.text.slice(this.lineStart(offset), offset).trim() === "";
  }

  /** Where a node's own text ends, before any comment or line end that follows it. */
  endOf(node: unknown): number {
    if (isMap(node) && !node.flow) return this.endOfPair(node.items.at(-1));
    if (isSeq(node) && !node.flow) return this.endOf(node.items.at(-1));
    const end = (isNode(node) && node.range?.[1]) || 0;
    // The blank lines after a `|+` block are part of its value.
    const keepsBlanks = /^[|>]\d?\+/.test(this.text.slice(startOf(node), end));
    return this.text.slice(0, end).replace(keepsBlanks ? /\n$/ : /\n+$/, "").length;
  }

  endOfPair(pair: Pair | undefined): number {
    return pair && isBlank(pair.value) ? this.afterColon(pair) : this.endOf(pair?.value);
  }

  /** The offset after a pair's colon, and after its value's anchor and tag if it has them. */
  afterColon({ key, srcToken }: Pair): number {
    const marks = ["map-value-ind", "anchor", "tag"];
    const last = srcToken?.sep?.findLast(({ type }) => marks.includes(type));
    return last ? last.offset + last.source.length : this.endOf(key);
  }

  /** The end of the line at `offset`, or of the last comment below it that starts at `column` or beyond. */
  endOfComments(offset: number, column: number): number {
    const end = this.lineEnd(offset);
    const comments = new RegExp(`^(?:\\s*\\n {${column},}#.*)*`);
    return end + (comments.exec(this.text.slice(end))?.[0].length ?? 0);
  }

  /** A node's value, with aliases and `<<` resolved, and numbers in their own spelling. */
  dataOf(node: unknown): unknown {
    if (isAlias(node)) return this.dataOf(node.resolve(this.document));
    if (isSeq(node)) return node.items.map((item) => this.dataOf(item));
    if (isMap(node)) {
      const own = node.items.filter((pair) => !isMerge(pair));
      const entries = own.map((pair) => [nameOf(pair), this.dataOf(pair.value)]);
      return { ...this.inheritedBy(node), ...Object.fromEntries(entries) };
    }
    if (!isScalar(node)) return new Literal(null, "");
    return typeof node.value === "string" ? node.value : new Literal(node.value, node.source ?? "");
  }

  /** What a map gets through `<<`. Of several sources, the first wins. */
  inheritedBy(map: YAMLMap): Tree {
    const sources = map.items.filter(isMerge).flatMap(({ value }) => this.dataOf(value));
    const entries = sources.filter(isTree).flatMap(Object.entries);
    return Object.fromEntries(
      entries.filter(([key], index) => entries.findIndex(([first]) => first === key) === index),
    );
  }
}
