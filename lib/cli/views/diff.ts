import type { ChangeDetailView } from "../../model/change.js";
import type { IssueSummary } from "../../model/issue.js";
import { limits } from "../../model/limits.js";
import { count, shortId } from "../../model/phrases.js";
import { oneLine } from "../../model/sanitise.js";
import { type Column, table } from "../layout.js";
import { bold, cyan, dim, green, joined, type Paint, red, type Text, yellow } from "../text.js";
import { lineCounts, worktreeProblemOf } from "./change.js";

const indent = "  ";
const maxNamed = 10;
const paintsByStart: readonly [string, Paint][] = [
  ["diff ", bold],
  ["@@", cyan],
  ["+", green],
  ["-", red],
];

/** A diff for a terminal. */
export function describeDiff(diff: string): Text {
  // Other text loses its colour codes and has a carriage return made a line break. In a diff the
  // first would hide part of the change, and the second would let a line imitate two.
  const visible = diff.replaceAll("\x1b", "␛").replaceAll("\r", "␍").replace(/\n$/, "");
  return visible.split("\n").map((line, index) => {
    const [, paint] = paintsByStart.find(([start]) => line.startsWith(start)) ?? [];
    return [index > 0 && "\n", paint?.(line) ?? line];
  });
}

export function describeStat(change: ChangeDetailView): Text {
  const section = <T>(title: string, rows: T[], total: number, columns: Column<T>[]): Text => {
    const rest = total > rows.length && dim(`${indent}… and ${total - rows.length} not listed`);
    const list = rows.length > 0 && table(rows, columns, { indent });
    return total > 0 && ["\n\n", joined([bold(title), list, rest], "\n")];
  };
  return [
    section("Commits", change.commits, change.ahead, [
      { cell: ({ id }) => dim(shortId(id)) },
      { cell: ({ subject }) => subject, shrinkTo: 20 },
    ]),
    section("Files", change.files, change.filesChanged, [
      { cell: ({ path }) => path, shrinkTo: 20, keepsEnd: true },
      {
        cell: ({ insertions, deletions }) =>
          insertions === null || deletions === null
            ? dim("binary")
            : lineCounts({ insertions, deletions }),
      },
      { cell: ({ isTestOrBuild }) => isTestOrBuild && yellow("test or build file") },
    ]),
    section("Uncommitted", change.uncommittedFiles, change.uncommitted, [{ cell: (path) => path }]),
  ];
}

export function testFilesOf({ files, testFilesChanged }: ChangeDetailView): Text {
  const named = files.filter(({ isTestOrBuild }) => isTestOrBuild).slice(0, maxNamed);
  const rest = testFilesChanged - named.length;
  const list = joined(
    [...named.map(({ path }) => oneLine(path)), rest > 0 && `${rest} more`],
    ", ",
  );
  const touches = yellow(`It touches ${count(testFilesChanged, "test or build file")}`);
  return named.length > 0 ? [touches, ": ", list] : [touches, "."];
}

/** Each way in which what was printed is not all of the issue's work. */
export function diffWarnings(
  { liveRunId }: IssueSummary,
  change: ChangeDetailView,
  showsDiff: boolean,
): string[] {
  const { branch, diffIsCut, outdated, uncommitted } = change;
  const problem = worktreeProblemOf(change);
  const limit = `${limits.diffBytes / 2 ** 20} MiB`;
  return [
    showsDiff && diffIsCut && `The diff is cut at ${limit}. The branch ${branch} has all of it.`,
    outdated && "This is outdated: the branch may have moved since it was measured.",
    liveRunId !== null && "A run is live on the issue, and what it has done so far is not shown.",
    showsDiff &&
      uncommitted > 0 &&
      `The diff leaves out ${count(uncommitted, "uncommitted file")}.`,
    problem !== undefined && `The worktree is ${problem}. Only ${branch} is shown.`,
  ].filter((warning) => warning !== false);
}
