/** The smallest changes of text that add, replace or remove one pair of a map. */
import { isMap, isScalar, isSeq, type Pair, type YAMLMap, type YAMLSeq } from "yaml";
import { isSame, isTree, type Tree } from "../../../model/tree.js";
import {
  blockLines,
  doubleQuoted,
  flowPair,
  inline,
  isPrintableLine,
  literalLines,
} from "./render.js";
import { insertion, isBlank, type Source, type Splice, startOf } from "./source.js";

/** Adds the entries after the map's last pair. */
export function addPairs(source: Source, map: YAMLMap, entries: Tree): Splice[] {
  const { style, text } = source;
  const last = map.items.at(-1);
  if (!last) {
    const inside = text.slice(startOf(map) + 1, source.endOf(map) - 1);
    const filled = inline(entries, style, true);
    return inside.trim() === ""
      ? [{ start: startOf(map), end: source.endOf(map), text: filled }]
      : [insertion(startOf(map) + 1, filled.slice(1, -2))];
  }
  const end = source.endOfPair(last);
  const column = source.columnOf(startOf(last.key));
  if (!map.flow) {
    const lines = blockLines(entries, style, column);
    return [insertion(source.endOfComments(end, column + 1), `\n${lines.join("\n")}`)];
  }
  const pairs = Object.entries(entries).map(([key, value]) => flowPair(key, value, style));
  if (!source.startsLine(startOf(last.key))) return [insertion(end, `, ${pairs.join(", ")}`)];

  const indent = text.slice(source.lineStart(startOf(last.key)), startOf(last.key));
  const lines = pairs.map((pair) => `\n${indent}${pair}`).join(",");
  const [rest, comma] = /^ *(,?) *(?:#.*)?$/.exec(text.slice(end, source.lineEnd(end))) ?? [];
  if (rest === undefined) return [insertion(end, `,${lines}`)];
  const added = comma ? `${rest}${lines},` : `,${rest}${lines}`;
  return [{ start: end, end: source.lineEnd(end), text: added }];
}

/** `parent` is the pair whose value the map is. A comment on the pair's own lines goes with it. */
export function removePair(source: Source, map: YAMLMap, pair: Pair, parent?: Pair): Splice[] {
  const [start, end] = [startOf(pair.key), source.endOfPair(pair)];
  const lines = { start: source.lineStart(start), end: source.lineEnd(end) + 1, text: "" };
  if (!map.flow) {
    // A section with nothing under it would count as omitted.
    const isLast = map.items.length === 1 && parent;
    return isLast ? [insertion(source.afterColon(parent), " {}"), lines] : [lines];
  }
  const index = map.items.indexOf(pair);
  const rest = source.text.slice(end, source.lineEnd(end));
  const isAlone = source.startsLine(start) && /^ *,? *(#.*)?$/.test(rest);
  const comma = /^ *, */.exec(rest)?.[0];
  if (comma) return [isAlone ? lines : { start, end: end + comma.length, text: "" }];

  // With no comma of its own, the pair takes the one before it, or else the one on a later line.
  const owner = index > 0 ? pair : map.items[1];
  const other = owner?.srcToken?.start.find(({ type }) => type === "comma")?.offset;
  if (other === undefined)
    return [isAlone ? lines : { start, end: end + rest.search(/\S|$/), text: "" }];
  if (other < start && source.text.slice(other + 1, start).trim() === "" && !isAlone) {
    return [{ start: other, end, text: "" }];
  }
  return [{ start: other, end: other + 1, text: "" }, isAlone ? lines : { start, end, text: "" }];
}

/** Keeps the old value's quotes, and the comment after it. */
export function replaceValue(source: Source, map: YAMLMap, pair: Pair, value: unknown): Splice[] {
  const { style, text } = source;
  const old = pair.value;
  const column = source.columnOf(startOf(pair.key));
  const isInFlow = map.flow === true;
  if (isSeq(old) && !old.flow && Array.isArray(value) && value.length > 0) {
    return [replaceItems(source, pair, old, value)];
  }
  const end = source.endOfPair(pair);
  const isBlock = isScalar(old) && old.type?.startsWith("BLOCK");
  const isBelow = (isMap(old) || isSeq(old)) && !old.flow;
  const start = isBlank(old) || isBelow ? source.afterColon(pair) : startOf(old);
  const lead =
    start === startOf(old) && !isBlank(old)
      ? ""
      : text[start - 1] === ":" || !isInFlow
        ? " "
        : ": ";
  // The comment of a value that has lines of its own is on the key's line.
  const header = isBlock || isBelow ? text.slice(start, source.lineEnd(start)) : "";
  const comment = /\s+#.*/.exec(header)?.[0] ?? "";

  if (!isInFlow && isTree(value) && Object.keys(value).length > 0) {
    const lines = blockLines(value, style, column + style.step).join("\n");
    const rest = text.slice(end, source.lineEnd(end));
    const span = { start: source.afterColon(pair), end: source.endOfComments(end, column + 1) };
    const below = text.slice(source.lineEnd(end), span.end);
    return [{ ...span, text: `${comment}${rest}${below}\n${lines}` }];
  }
  // A `|` block would swallow a comment that is indented below it.
  const isClear = !isInFlow && source.endOfComments(end, column + 1) === source.lineEnd(end);
  const indent = isBlock ? text.slice(source.lineEnd(start) + 1, end).search(/[^ ]/) : 0;
  const [mark, ...lines] =
    (isClear && literalLines(value, indent > column ? indent : column + style.step)) || [];
  if (mark === undefined) {
    return [{ start, end, text: lead + quotedLike(old, value, source, isInFlow) + comment }];
  }
  const rest = text.slice(end, source.lineEnd(end));
  const block = `${lead}${mark}${comment}${rest}\n${lines.join("\n")}`;
  return [{ start, end: source.lineEnd(end), text: block }];
}

function quotedLike(old: unknown, value: unknown, { style }: Source, isInFlow: boolean): string {
  const type = isScalar(old) && old.type;
  if (typeof value !== "string") return inline(value, style, isInFlow);
  if (type === "QUOTE_DOUBLE") return doubleQuoted(value);
  if (type === "QUOTE_SINGLE" && isPrintableLine(value)) return `'${value.replaceAll("'", "''")}'`;
  return inline(value, style, isInFlow);
}

/** An item that stays keeps its lines, with the comments above and beside it. */
function replaceItems(source: Source, pair: Pair, list: YAMLSeq, items: unknown[]): Splice {
  const start = source.lineEnd(source.afterColon(pair));
  const ends = list.items.map((item) => source.lineEnd(source.endOf(item)));
  const old = list.items.map((item, index) => ({
    data: source.dataOf(item),
    text: source.text.slice(ends[index - 1] ?? start, ends[index]),
  }));
  const dash = `\n${" ".repeat(source.columnOf(startOf(list)))}- `;
  const lines = items.map((item) => {
    const index = old.findIndex(({ data }) => isSame(data, item));
    const [kept] = index === -1 ? [] : old.splice(index, 1);
    return kept?.text ?? dash + inline(item, source.style, false);
  });
  return { start, end: ends.at(-1) ?? start, text: lines.join("") };
}
