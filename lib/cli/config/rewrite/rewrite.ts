/**
 * Changes values in a config's text and leaves every other byte alone, which the `yaml` library's
 * own writer does not. Each round makes one change of text and parses the result again.
 */
import {
  type Alias,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  type Node,
  type Pair,
  visit,
  type YAMLMap,
} from "yaml";
import { isSame, isTree, type Path, valueAt, withValueAt } from "../../../model/tree.js";
import { CliError } from "../../errors.js";
import { Literal } from "../document.js";
import { blockLines, inline } from "./render.js";
import { isMerge, nameOf, Source, type Splice, startOf } from "./source.js";
import { addPairs, removePair, replaceValue } from "./splices.js";

/** An undefined value removes the key. */
export interface Assignment {
  readonly path: Path;
  readonly value: unknown;
}

export interface Rewritten {
  readonly text: string;
  /** The anchors that were moved, so that their aliases keep the old value. */
  readonly movedAnchors: string[];
}

interface Round {
  readonly splices: Splice[];
  readonly isLast?: boolean;
  readonly movedAnchor?: string;
}

const maxRounds = 200;

/** `original` must be valid. Throws if the result would differ in anything but the assignments. */
export function rewrite(original: string, assignments: readonly Assignment[]): Rewritten {
  const movedAnchors: string[] = [];
  let text = original;
  let source = parse(text);
  // Removals go last, so that a section which also gains a key is never empty in between.
  const isRemoval = ({ value }: Assignment): number => Number(value === undefined);
  for (const { path, value } of assignments.toSorted((a, b) => isRemoval(a) - isRemoval(b))) {
    const expected = withValueAt(plainDataOf(source), path, value);
    for (let count = 0; count < maxRounds && !isSame(plainDataOf(source), expected); count++) {
      const { splices, isLast, movedAnchor } = nextRound(source, path, value);
      if (movedAnchor) movedAnchors.push(movedAnchor);
      text = splice(text, splices);
      source = parse(text);
      if (isLast || source.document.errors.length > 0) break;
    }
    if (source.document.errors.length > 0 || !isSame(plainDataOf(source), expected)) {
      const message = `Cannot change ${path.join(".")} in a file with this layout. Change it by hand.`;
      throw new CliError(message, { exit: "conflict", code: "cannot_rewrite" });
    }
  }
  return { text, movedAnchors };
}

function parse(text: string): Source {
  return new Source(text.replace(/\r\n?/g, "\n"));
}

function plainDataOf(source: Source): unknown {
  const unwrap = (_: string, value: unknown): unknown =>
    value instanceof Literal ? value.value : value;
  return JSON.parse(JSON.stringify(source.dataOf(source.document.contents), unwrap));
}

/** Applies splices, whose offsets count each line end as one character, to the text as it is. */
function splice(text: string, splices: readonly Splice[]): string {
  const characters = text.match(/\r\n|[\s\S]/g) ?? [];
  const newline = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  for (const { start, end, text: added } of splices.toSorted((a, b) => b.start - a.start)) {
    characters.splice(start, end - start, added.replaceAll("\n", newline));
  }
  return characters.join("");
}

function nextRound(source: Source, path: Path, value: unknown): Round {
  let map = source.document.contents as YAMLMap;
  let parent: Pair | undefined;
  for (const [depth, key] of path.entries()) {
    const rest = path.slice(depth + 1);
    const pair = map.items.find((each) => !isMerge(each) && nameOf(each) === key);
    const inherited = valueAt(source.inheritedBy(map), [key]);
    const isRemoved = value === undefined && rest.length === 0;
    if (isRemoved && inherited !== undefined) return expandMerge(source, map, parent);
    if (!pair) {
      // `<<` is shallow, so a section that overrides an inherited one must repeat all of it.
      const whole = withValueAt(isTree(inherited) ? inherited : undefined, rest, value);
      return { splices: addPairs(source, map, { [key]: whole }), isLast: true };
    }
    const isReplaced = rest.length === 0 || !(isMap(pair.value) || isAlias(pair.value));
    const shared = findShared(source, pair.value, isReplaced);
    if (shared) return moveAnchor(source, shared);
    if (isRemoved) return { splices: removePair(source, map, pair, parent), isLast: true };
    if (isAlias(pair.value) && rest.length > 0 && isTree(source.dataOf(pair.value))) {
      return { splices: [extendAlias(source, map, pair, pair.value)] };
    }
    if (isReplaced || !isMap(pair.value)) {
      return {
        splices: replaceValue(source, map, pair, withValueAt(undefined, rest, value)),
        isLast: true,
      };
    }
    [map, parent] = [pair.value, pair];
  }
  return { splices: [], isLast: true };
}

interface Shared {
  readonly node: Node;
  readonly alias: Alias;
  /** The nodes and pairs that lead to the alias. */
  readonly ancestors: readonly unknown[];
}

/** Finds the first alias of `node`, or with `isDeep` of anything in it. */
function findShared(source: Source, node: unknown, isDeep: boolean): Shared | undefined {
  const targets = new Set<unknown>([node]);
  if (isDeep && isNode(node)) visit(node, { Node: (_, each) => void targets.add(each) });
  let found: Shared | undefined;
  visit(source.document, {
    Alias(_, alias, ancestors) {
      const target = alias.resolve(source.document);
      if (target && targets.has(target)) found = { node: target, alias, ancestors };
      return found && visit.BREAK;
    },
  });
  return found;
}

/** Writes an anchored value out at its first alias, and moves the anchor there. */
function moveAnchor(source: Source, { node, alias, ancestors }: Shared): Round {
  const { text, style } = source;
  const mark = `&${alias.source}`;
  const at = text.lastIndexOf(mark, startOf(node));
  const unmark =
    text[at + mark.length] === " " && text[at + mark.length + 1] !== "#"
      ? { start: at, end: at + mark.length + 1, text: "" }
      : { start: text.slice(0, at).replace(/ +$/, "").length, end: at + mark.length, text: "" };
  const data = source.dataOf(node);
  const owner = ancestors.at(-1);
  const isInFlow = ancestors.some((each) => isCollection(each) && each.flow);
  const span = { start: startOf(alias), end: source.endOf(alias) };
  const round = (...splices: Splice[]): Round => ({
    splices: [unmark, ...splices],
    movedAnchor: mark,
  });
  if (isInFlow || !isPair(owner) || !isMap(node) || node.flow) {
    return round({ ...span, text: `${mark} ${inline(data, style, isInFlow)}` });
  }
  const column = source.columnOf(startOf(owner.key)) + style.step;
  const lines = blockLines(isTree(data) ? data : {}, style, column);
  const below = source.endOfComments(span.end, column);
  const rest = text.slice(span.end, below);
  return round({ start: span.start, end: below, text: `${mark}${rest}\n${lines.join("\n")}` });
}

/** Turns `key: *name` into a map that inherits from it, and so can override a key. */
function extendAlias(source: Source, map: YAMLMap, pair: Pair, alias: Alias): Splice {
  const merge = `<<: *${alias.source}`;
  const end = source.endOf(alias);
  if (map.flow) return { start: startOf(alias), end, text: `{ ${merge} }` };
  const indent = " ".repeat(source.columnOf(startOf(pair.key)) + source.style.step);
  const [start, lineEnd] = [source.afterColon(pair), source.lineEnd(end)];
  const between = source.text.slice(start, startOf(alias)).trimEnd();
  return {
    start,
    end: lineEnd,
    text: `${between}${source.text.slice(end, lineEnd)}\n${indent}${merge}`,
  };
}

/** An inherited key cannot be removed, so the map gets its own copy of each and loses its `<<`. */
function expandMerge(source: Source, map: YAMLMap, parent: Pair | undefined): Round {
  const own = map.items.map(nameOf);
  const missing = Object.entries(source.inheritedBy(map)).filter(([key]) => !own.includes(key));
  if (missing.length > 0) return { splices: addPairs(source, map, Object.fromEntries(missing)) };
  const merge = map.items.find(isMerge);
  const shared = findShared(source, merge?.value, true);
  if (shared) return moveAnchor(source, shared);
  return { splices: merge ? removePair(source, map, merge, parent) : [] };
}
