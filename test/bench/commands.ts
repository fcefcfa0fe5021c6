/** The two trivial commands, and what starting them costs without Wakelock. */
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { median } from "./figures.js";

export interface Command {
  readonly name: string;
  /** All that it does is append its issue, and the times of its first and last act, to $MARKS. */
  readonly argv: string[];
}

/** bash can read the clock without a second process, which would double its cost. */
export const shell: Command = {
  name: "bash -c",
  argv: [
    "bash",
    "-c",
    's=$EPOCHREALTIME; echo "$WAKELOCK_ISSUE_IDENTIFIER $s $EPOCHREALTIME" >> "$MARKS"',
  ],
};

export const node: Command = {
  name: "node -e",
  argv: [
    process.execPath,
    "-e",
    `const now = () => (performance.timeOrigin + performance.now()) / 1000, s = now();
    const { MARKS, WAKELOCK_ISSUE_IDENTIFIER: issue } = process.env;
    fs.appendFileSync(MARKS, [issue, s, now()].join(" ") + "\\n")`,
  ],
};

/** A short run's issue has 500 bytes of description. It logs 2,000 and leaves a summary of 200. */
export const shortRunFields = { description: "d".repeat(500) };
const output = `printf '%2000s' log
printf '{"outcome": "succeeded", "summary": "%s"}' ${"s".repeat(200)} > "$WAKELOCK_RESULT_FILE"`;
export const shortRun: Command = {
  name: "short",
  argv: ["bash", "-c", `${output}\n${shell.argv.at(-1)}`],
};

/** The wall clock in milliseconds, as fine as the marks are. */
export const now = () => performance.timeOrigin + performance.now();

export function readMarks(file: string) {
  const lines = readFileSync(file, "utf8").split("\n").slice(0, -1);
  return lines.map((line) => {
    const [issue = "", start, end] = line.replaceAll(",", ".").split(" ");
    if (!start) throw new Error("A process could not read the clock. The bench needs bash 5.");
    return { issue, startedAt: Number(start) * 1_000, endedAt: Number(end) * 1_000 };
  });
}

/** The median time from `spawn` to the first mark, and how many run in a second. */
export async function bareSpawns(folder: string, { argv }: Command, count: number, atOnce = 1) {
  const MARKS = join(folder, "bare-marks");
  writeFileSync(MARKS, "");
  const script = fileURLToPath(new URL("bare-spawn.mjs", import.meta.url));
  const args = [script, `${count}`, `${atOnce}`, ...argv];
  await promisify(execFile)(process.execPath, args, { env: { PATH: process.env.PATH, MARKS } });
  const marks = readMarks(MARKS);
  const askedAt = marks.map(({ issue }) => Number(issue));
  const elapsedMs = marks.at(-1)!.endedAt - Math.min(...askedAt);
  return {
    startMs: median(marks.map(({ startedAt }, index) => startedAt - askedAt[index]!)),
    perSecond: (1_000 * count) / elapsedMs,
  };
}
