/** What a process uses, read from /proc, and so on Linux only. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { sum } from "./figures.js";

/** V8 collects and gives memory back only when it has been idle for a while. */
export const idleMs = 30_000;

/** A process and its children, in MiB. PSS splits the pages that they share, and RSS does not. */
export function memoryOf(pid: number) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
  const rollups = [pid, ...children].map((each) => readFileSync(`/proc/${each}/smaps_rollup`));
  const sizes = (field: string) =>
    rollups.map((text) => Number(RegExp(`^${field}: +(\\d+)`, "m").exec(`${text}`)![1]) / 1024);
  const rss = sizes("Rss");
  return { dev: rss[0]!, Guard: sum(rss.slice(1)), RSS: sum(rss), PSS: sum(sizes("Pss")) };
}

/** The user and system time of all the process's threads, without its children's. */
export function cpuMsOf(pid: number) {
  // The fields after the program's name begin with the third. `utime` and `stime` are 14 and 15.
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  const ticksPerSecond = Number(execFileSync("getconf", ["CLK_TCK"], { encoding: "utf8" }));
  return (1_000 * (Number(fields[11]) + Number(fields[12]))) / ticksPerSecond;
}
