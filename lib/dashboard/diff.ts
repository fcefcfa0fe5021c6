/** Turns git's patch into files of numbered lines. */
import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";

export interface DiffLine {
  readonly kind: "added" | "removed" | "context" | "hunk" | "remark";
  readonly text: string;
  readonly oldNumber?: number;
  readonly newNumber?: number;
  /** The line that this one replaces, or is replaced by. */
  counterpart?: string;
}

export interface FileDiff {
  readonly path: string;
  /** Differs from `path` if the file was renamed. */
  readonly oldPath: string;
  /** What the lines do not show, such as `deleted` or `binary`. */
  readonly facts: string[];
  readonly lines: DiffLine[];
  readonly insertions: number;
  readonly deletions: number;
}

const modeNames = new Map([
  ["100755", "executable"],
  ["120000", "symbolic link"],
  ["160000", "submodule"],
]);

/** A patch that `isCut` may end anywhere. Its last file then has the lines that are whole. */
export function parseDiff(patch: string, isCut: boolean): FileDiff[] {
  // A regular expression's `^` would also match after a carriage return inside a file's line.
  const sections = patch
    .slice(0, patch.lastIndexOf("\n") + 1)
    .split(/(?<=\n)(?=diff --git )/)
    .filter(Boolean)
    .map((section) => section.split(/(?<=\n)(?=@@ )/));
  return sections.flatMap(([header = "", ...hunks], index) => {
    const isUnfinished = isCut && index === sections.length - 1;
    if (isUnfinished && hunks.length === 0) return [];
    const [file] = parsePatch(header + hunks.map(recount).join(""));
    return file ? fileOf(file, hunks, isUnfinished) : [];
  });
}

/** As `git apply --recount`. A cut, or a redacted secret of several lines, shortens a hunk. */
function recount(hunk: string): string {
  const lines = hunk.split("\n").slice(1, -1);
  const count = (sign: string): number =>
    lines.filter((line) => line[0] === sign || line[0] === " ").length;
  return hunk.replace(/^@@ -(\d+)\S* \+(\d+)\S*/, `@@ -$1,${count("-")} +$2,${count("+")}`);
}

function fileOf(file: StructuredPatch, hunkTexts: string[], isUnfinished: boolean): FileDiff {
  const { oldFileName = "", newFileName = "", isCreate, isDelete, oldMode, newMode = "" } = file;
  const oldPath = (isCreate ? newFileName : oldFileName).replace(/^[ab]\//, "");
  const path = isDelete ? oldPath : newFileName.replace(/^b\//, "");
  const lines = file.hunks.flatMap((hunk, index): DiffLine[] => [
    { kind: "hunk", text: hunkTexts[index]?.split("\n", 1)[0] ?? "" },
    ...linesOf(hunk),
  ]);
  const facts = [
    isCreate && "new",
    isDelete && "deleted",
    file.isRename && "renamed",
    file.isBinary && "binary",
    modeNames.get(newMode) ?? (oldMode === "100755" && !isDelete && "no longer executable"),
    isUnfinished && "cut short",
  ];
  return {
    path,
    oldPath,
    facts: facts.flatMap((fact) => fact || []),
    lines,
    insertions: lines.filter(({ kind }) => kind === "added").length,
    deletions: lines.filter(({ kind }) => kind === "removed").length,
  };
}

function linesOf({ oldStart, newStart, lines: texts }: StructuredPatchHunk): DiffLine[] {
  let [oldNumber, newNumber] = [oldStart, newStart];
  const lines = texts.map((line): DiffLine => {
    const text = line.slice(1);
    if (line[0] === "+") return { kind: "added", text, newNumber: newNumber++ };
    if (line[0] === "-") return { kind: "removed", text, oldNumber: oldNumber++ };
    if (line[0] === "\\") return { kind: "remark", text: text.trim() };
    return { kind: "context", text, oldNumber: oldNumber++, newNumber: newNumber++ };
  });
  pairReplacedLines(lines, texts.map((line) => line[0] ?? " ").join(""));
  return lines;
}

/** Pairs the lines of a block that is replaced by one of the same length. */
function pairReplacedLines(lines: DiffLine[], signs: string): void {
  for (const { index, 1: removed = "", 2: added = "" } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + removed.length; at++) {
      const [before, after] = [lines[at], lines[at + removed.length]];
      if (before && after) [before.counterpart, after.counterpart] = [after.text, before.text];
    }
  }
}
