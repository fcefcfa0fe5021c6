/** The demo's last picture: a row for each issue, grouped by folder. */
import { secondMs } from "../../model/duration.js";
import type { RunView } from "../../model/run.js";
import { bold, dim, green, joined, red, type Text, yellow } from "../text.js";
import type { ProcessActivity } from "./marks.js";

interface Stroke {
  readonly from: number;
  readonly to: number;
  readonly glyph: Text;
}

const columns = 68;
const labelWidth = 11;
const tickEveryMs = 5 * secondMs;

const glyphs = { worked: green("█"), cut: red("▒"), parked: yellow("░"), waited: dim("·") };

/** Bars come from the processes' own marks. Only the waits come from the control plane. */
export function timeline(
  runs: readonly RunView[],
  activity: readonly ProcessActivity[],
  groupOf: (run: RunView) => string,
): Text {
  const start = Math.min(...runs.map(({ createdAt }) => Date.parse(createdAt)));
  const end = Math.max(...activity.map(({ to }) => to));
  const columnOf = (time: number): number => Math.round(((time - start) / (end - start)) * columns);

  function row(issue: string | null): Text {
    const cells = new Array<Text>(columns + 1).fill(" ");
    const own = runs.filter(({ issueIdentifier }) => issueIdentifier === issue);
    const strokes = strokesOf(own, activity);
    for (const { from, to, glyph } of strokes) {
      cells.fill(glyph, columnOf(from), Math.max(columnOf(to), columnOf(from) + 1));
    }
    const used = cells.slice(0, cells.findLastIndex((cell) => cell !== " ") + 1);
    return [`    ${issue}`.padEnd(labelWidth), used];
  }

  let axis = "";
  for (let time = start; columnOf(time) < columns - 3; time += tickEveryMs) {
    const column = columnOf(time);
    if (column >= axis.length) axis = `${axis.padEnd(column)}╷${(time - start) / secondMs}s`;
  }
  const groups = [...new Set(runs.map(groupOf))].flatMap((group) => {
    const issues = runs.filter((run) => groupOf(run) === group).map((run) => run.issueIdentifier);
    return [["  ", bold(group)], ...[...new Set(issues)].map(row)];
  });
  const legend = [
    [glyphs.worked, dim(" a process at work")],
    [glyphs.cut, dim(" killed")],
    [glyphs.parked, dim(" refused")],
    [glyphs.waited, dim(" waiting")],
  ];
  const indent = " ".repeat(labelWidth);
  return joined([[indent, dim(axis)], ...groups, ["\n", indent, joined(legend, "   ")]], "\n");
}

/** The wait spans all of an issue's runs, and is drawn first so that the bars lie over it. */
function strokesOf(runs: readonly RunView[], activity: readonly ProcessActivity[]): Stroke[] {
  const bars = runs.flatMap(({ id, status }) => {
    const glyph =
      status === "succeeded" ? glyphs.worked : status === "parked" ? glyphs.parked : glyphs.cut;
    return activity
      .filter(({ runId }) => runId === id)
      .map(({ from, to }) => ({ from, to, glyph }));
  });
  const from = Math.min(...runs.map(({ createdAt }) => Date.parse(createdAt)));
  return [{ from, to: Math.max(...bars.map((bar) => bar.from)), glyph: glyphs.waited }, ...bars];
}
