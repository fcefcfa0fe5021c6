/** Statistics, and the tables that they are printed in. */

export function percentile(values: readonly number[], share: number) {
  if (values.length === 0) throw new Error("Nothing was measured.");
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]!;
}

export const median = (values: readonly number[]) => percentile(values, 0.5);

export const sum = (values: readonly number[]) => values.reduce((total, each) => total + each, 0);

export const verdict = (isMet: boolean) => (isMet ? "met" : "MISSED");

/** As Markdown. A number gets three significant digits, or all of its whole ones. */
export function printTable(title: string, rows: readonly Record<string, string | number>[]) {
  const show = (cell: string | number = "") =>
    typeof cell === "string"
      ? cell
      : `${Math.abs(cell) >= 100 ? Math.round(cell) : Number(cell.toPrecision(3))}`;
  const heads = [...new Set(rows.flatMap(Object.keys))];
  const lines = [heads, ...rows.map((row) => heads.map((head) => show(row[head])))];
  const widths = heads.map((_, column) => Math.max(...lines.map((line) => line[column]!.length)));
  const rule = widths.map((width) => "-".repeat(width));
  console.log(`\n${title}\n`);
  for (const line of lines.toSpliced(1, 0, rule)) {
    console.log(`| ${line.map((cell, column) => cell.padEnd(widths[column]!)).join(" | ")} |`);
  }
}
