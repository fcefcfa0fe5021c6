/** Tables and paragraphs that fit the terminal. In a pipe nothing is cut or wrapped. */
import stringWidth from "string-width";
import { oneLine } from "../model/sanitise.js";
import { dim, joined, render, spansOf, type Text, textOf } from "./text.js";

export interface Column<T> {
  readonly header?: string;
  readonly cell: (row: T) => Text;
  /** Marks a column that may be cut, down to this width, when the table is too wide. */
  readonly shrinkTo?: number;
  /** Cuts from the start, as suits a path. */
  readonly keepsEnd?: boolean;
  readonly alignRight?: boolean;
}

const gap = "  ";
/** A line break, a space or a word. What is in backticks is one word, so that it can be copied. */
const piecesOfProse = /\n|[ \t]+|(?:`[^`\n]{1,100}`|[^ \t\n])+/g;
const segmenter = new Intl.Segmenter();

function terminalWidth(): number {
  return (process.stdout.isTTY && process.stdout.columns) || Number.POSITIVE_INFINITY;
}

/** A column with no text in any row is left out. */
export function table<T>(
  rows: readonly T[],
  allColumns: readonly Column<T>[],
  { indent = "", width = terminalWidth() } = {},
): Text {
  const columns = allColumns
    .map((column) => ({ ...column, cells: rows.map((row) => flatten(column.cell(row))) }))
    .filter(({ cells }) => cells.some((cell) => widthOf(cell) > 0));
  const hasHeader = columns.some(({ header }) => header);
  const sized = columns.map((column) => {
    const cells = hasHeader ? [dim(column.header), ...column.cells] : column.cells;
    const widest = cells.reduce<number>((most, cell) => Math.max(most, widthOf(cell)), 0);
    return { ...column, cells, width: widest };
  });
  shrink(sized, width - indent.length - gap.length * (sized.length - 1));
  const lines = (sized[0]?.cells ?? []).map((_, row) => {
    const last = sized.findLastIndex(({ cells }) => widthOf(cells[row]) > 0);
    const cells = sized.slice(0, last + 1).map((column, index) => {
      const cell = clip(column.cells[row], column.width, column.keepsEnd);
      const padding = " ".repeat(column.width - widthOf(cell));
      return column.alignRight ? [padding, cell] : [cell, index < last && padding];
    });
    return [indent, joined(cells, gap)];
  });
  return joined(lines, "\n");
}

/** Labels and their values, one pair a line. A pair without a value is left out. */
export function details(pairs: readonly (readonly [label: string, value: Text])[]): Text {
  const shown = pairs.filter(([, value]) => widthOf(value) > 0);
  const labelWidth = Math.max(...shown.map(([label]) => label.length)) + gap.length;
  const lines = shown.map(([label, value]) => wrap(value, dim(label.padEnd(labelWidth))));
  return joined(lines, "\n");
}

/** Breaks lines between words. `lead` starts the first line, and the others align under its end. */
export function wrap(text: Text, lead: Text = "", width = terminalWidth()): Text {
  const indent = " ".repeat(widthOf(lead));
  const parts: Text[] = [lead];
  let used = 0;
  let space = "";
  let lineStart = "";
  for (const span of spansOf(text)) {
    const pattern = span.styles.includes("command") ? /\n|[^\n]+/g : piecesOfProse;
    for (const piece of span.text.match(pattern) ?? []) {
      if (/^[ \t]/.test(piece)) {
        space += piece;
        continue;
      }
      const size = widthOf(piece);
      const overflows = used > 0 && space && indent.length + used + space.length + size > width;
      if (piece === "\n" || overflows) {
        parts.push("\n");
        [used, space, lineStart] = [0, "", indent];
      }
      if (piece === "\n") continue;
      parts.push(lineStart, space, textOf({ ...span, text: piece }));
      [used, space, lineStart] = [used + space.length + size, "", ""];
    }
  }
  return parts;
}

/** Narrows the widest shrinkable column until the columns fit `room` or none can shrink. */
function shrink(columns: { width: number; shrinkTo?: number }[], room: number): void {
  for (let used = columns.reduce((sum, { width }) => sum + width, 0); used > room; used--) {
    const givers = columns.filter(({ width, shrinkTo }) => shrinkTo && width > shrinkTo);
    const [widest] = givers.sort((a, b) => b.width - a.width);
    if (!widest) return;
    widest.width--;
  }
}

function clip(text: Text, width: number, keepsEnd = false): Text {
  if (widthOf(text) <= width) return text;
  const inOrder = <T>(items: T[]): T[] => (keepsEnd ? items.toReversed() : items);
  const kept: Text[] = [];
  let room = width - 1;
  for (const span of inOrder(spansOf(text))) {
    const graphemes: string[] = [];
    for (const { segment } of inOrder([...segmenter.segment(span.text)])) {
      room -= widthOf(segment);
      graphemes.push(room < 0 ? "…" : segment);
      if (room < 0) break;
    }
    kept.push(textOf({ ...span, text: inOrder(graphemes).join("") }));
    if (room < 0) break;
  }
  return inOrder(kept);
}

function flatten(text: Text): Text {
  return spansOf(text).map((span) => textOf({ ...span, text: oneLine(span.text) }));
}

function widthOf(text: Text): number {
  const plain = render(text);
  // Measuring graphemes is slow, and nearly every cell is ASCII.
  return /^[ -~]*$/.test(plain) ? plain.length : stringWidth(plain);
}
