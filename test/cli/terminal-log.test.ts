import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createTerminalLog } from "../../lib/cli/terminal-log.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function openLog() {
  const lines: string[] = [];
  const write = (text: string) => lines.push(text.replace(/^\S+ /, "").trimEnd());
  return { log: createTerminalLog({ write }), lines };
}

test("a line shows its level and fields, made harmless", () => {
  const { log, lines } = openLog();
  log.warn("Slow\x1b[2J", { issue: "APP-1", why: "two\nlines", tries: 0, none: undefined });
  expect(lines).toEqual(['warning: Slow␛[2J issue=APP-1 why="two lines" tries=0']);
});

test("repeated lines fold into a count, even when they alternate", () => {
  const { log, lines } = openLog();
  for (let time = 0; time < 100; time++) {
    log.error("The store is down", { queue: "wake" });
    log.error("The store is down", { queue: "claim" });
  }
  vi.runAllTimers();
  expect(lines).toEqual([
    "error: The store is down queue=wake",
    "error: The store is down queue=claim",
    "error: The store is down queue=wake (99 more times)",
    "error: The store is down queue=claim (99 more times)",
  ]);
});

test("a flush writes the counts that are still folded", () => {
  const { log, lines } = openLog();
  log.info("Swept");
  log.info("Swept");
  log.flush();
  expect(lines).toEqual(["Swept", "Swept (once more)"]);
});

test("lines that never repeat are not all remembered", () => {
  const { log, lines } = openLog();
  for (let run = 0; run < 1_000; run++) log.info("Started", { run });
  expect(lines).toHaveLength(1_000);
  expect(vi.getTimerCount()).toBe(200);
});

test("a stack is shown indented below its line, once, whichever stack a repeat has", () => {
  const { log, lines } = openLog();
  log.error("Failed", { error: "Boom", stack: "Error: Boom\n    at first (a.js:1)" });
  log.error("Failed", { error: "Boom", stack: "Error: Boom\n    at second (b.js:2)" });
  log.flush();
  expect(lines).toEqual([
    "error: Failed error=Boom\n    Error: Boom\n        at first (a.js:1)",
    "error: Failed error=Boom (once more)",
  ]);
});
