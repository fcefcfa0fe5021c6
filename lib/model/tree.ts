/** Reads, changes and compares JSON data by path. A list counts as one value. */
import { lookUp } from "./fields.js";

export type Tree = Readonly<Record<string, unknown>>;
export type Path = readonly string[];

/** An undefined `before` or `after` is a key that is not there. */
export interface Difference {
  readonly path: Path;
  readonly before: unknown;
  readonly after: unknown;
}

/** False for a list, and for an instance of a class. */
export function isTree(value: unknown): value is Tree {
  return value instanceof Object && Object.getPrototypeOf(value) === Object.prototype;
}

export function valueAt(data: unknown, path: Path): unknown {
  return path.reduce((value, key) => (isTree(value) ? lookUp(value, key) : undefined), data);
}

/** Returns a copy with `value` at `path`, or without that key if `value` is undefined. */
export function withValueAt(data: unknown, path: Path, value: unknown): unknown {
  const [key, ...rest] = path;
  if (key === undefined) return value;
  if (value === undefined && valueAt(data, path) === undefined) return data;
  const tree = { ...(isTree(data) && data), [key]: withValueAt(valueAt(data, [key]), rest, value) };
  return Object.fromEntries(Object.entries(tree).filter(([, each]) => each !== undefined));
}

export function keysOfBoth(first: Tree, second: Tree): string[] {
  return [...new Set([...Object.keys(first), ...Object.keys(second)])];
}

/** A section that only one side has is one difference. */
export function differences(before: unknown, after: unknown, path: Path = []): Difference[] {
  if (!isTree(before) || !isTree(after)) {
    return JSON.stringify(before) === JSON.stringify(after) ? [] : [{ path, before, after }];
  }
  return keysOfBoth(after, before).flatMap((key) =>
    differences(lookUp(before, key), lookUp(after, key), [...path, key]),
  );
}

export function isSame(first: unknown, second: unknown): boolean {
  return differences(first, second).length === 0;
}
