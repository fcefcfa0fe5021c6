/** A three-way merge of an installation's config into a file's. */
import { dirname, relative } from "node:path";
import { lookUp } from "../../model/fields.js";
import {
  differences,
  isSame,
  isTree,
  keysOfBoth,
  type Path,
  type Tree,
  valueAt,
  withValueAt,
} from "../../model/tree.js";
import type { LoadedFile } from "./load.js";
import { withAbsolutePaths } from "./paths.js";
import type { Assignment } from "./rewrite/rewrite.js";
import { defaultAt } from "./shape.js";

/**
 * The changes that `current` has and the file lacks. No checkout records which revision it came
 * from, so the merge base is the one of `candidates`, newest first, that is nearest to the file.
 */
export function findIncoming(
  file: LoadedFile,
  current: Tree,
  candidates: readonly Tree[],
): Assignment[] {
  const compared = candidates.map((config) => {
    const base = asInFile(file, config);
    return { base, distance: distanceOf(file.config, base) };
  });
  const [nearest] = compared.sort((a, b) => a.distance - b.distance);
  if (!nearest) return [];
  return incoming([], nearest.base, file.config, asInFile(file, current))
    .filter(({ path }) => !isInstructionsFile(file, path))
    .map(({ path, value }) => ({ path, value: withRelativePaths(file, path, value) }));
}

function incoming(path: Path, base: unknown, ours: unknown, theirs: unknown): Assignment[] {
  if (isTree(ours) && isTree(theirs)) {
    return keysOfBoth(theirs, ours).flatMap((key) => {
      const at = [...path, key];
      return incoming(
        at,
        valueAt(base, [key]) ?? defaultAt(at),
        lookUp(ours, key),
        lookUp(theirs, key),
      );
    });
  }
  return isSame(ours, base) && !isSame(ours, theirs) ? [{ path, value: theirs }] : [];
}

/** The number of values that differ, counting each one in a section that only one side has. */
function distanceOf(first: unknown, second: unknown): number {
  const size = (value: unknown): number =>
    isTree(value) ? Object.values(value).reduce<number>((sum, each) => sum + size(each), 1) : 1;
  return differences(first, second).reduce(
    (sum, { before, after }) => sum + Math.max(size(before), size(after)),
    0,
  );
}

/**
 * Another checkout resolves the file's relative paths to other places. Returns a config that was
 * applied there, with those paths as they resolve here.
 */
function asInFile({ written, config: here, path: file }: LoadedFile, config: Tree): unknown {
  const { directory } = config;
  const isElsewhere = typeof directory === "string" && directory !== here.directory;
  const there = withAbsolutePaths(written, isElsewhere ? directory : dirname(file));
  let result = withValueAt(config, ["directory"], here.directory);
  for (const { path, before, after } of differences(written, here)) {
    const stored = valueAt(config, path);
    // A script or a home folder on the other machine cannot be looked up from here.
    const isUnknowable = isElsewhere && (typeof before !== "string" || before.startsWith("~"));
    if (stored !== undefined && (isUnknowable || isSame(stored, valueAt(there, path)))) {
      result = withValueAt(result, path, after);
    }
  }
  return result;
}

/** The stored config has only the text of such a file, so its name must stay. */
function isInstructionsFile({ written }: LoadedFile, path: Path): boolean {
  return path[2] === "instructions" && typeof valueAt(written, path.slice(0, 3)) === "string";
}

/** Writes a new project's folder as a relative path, if it is in the file's own folder. */
function withRelativePaths(file: LoadedFile, path: Path, value: unknown): unknown {
  if (isTree(value)) {
    const entries = Object.entries(value).map(([key, child]) => [
      key,
      withRelativePaths(file, [...path, key], child),
    ]);
    return Object.fromEntries(entries);
  }
  if (path.slice(2).join(".") !== "workspace.cwd" || typeof value !== "string") return value;
  const nearby = relative(dirname(file.path), value);
  return nearby.startsWith("..") ? value : nearby || ".";
}
