import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createBufferedOutput, maxWaitingCharacters } from "../../lib/cli/buffered-output.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A reader that takes `room` bytes, and then fails with `code`. */
function openOutput(code: string, room: number) {
  const chunks: Buffer[] = [];
  const output = createBufferedOutput((bytes) => {
    if (room === 0) throw Object.assign(new Error(code), { code });
    const taken = bytes.subarray(0, room);
    chunks.push(taken);
    room -= taken.length;
    return taken.length;
  });
  function resume() {
    room = Number.POSITIVE_INFINITY;
    vi.runAllTimers();
    return Buffer.concat(chunks).toString();
  }
  return { output, resume };
}

test.each(["EAGAIN", "ENOSPC", "EPIPE"])("text that meets %s is written later, whole", (code) => {
  const { output, resume } = openOutput(code, 2);
  output.write("a●b\n");
  output.write("next\n");
  expect(output.isBehind()).toBe(code === "EAGAIN");
  expect(resume()).toBe("a●b\nnext\n");
  expect(output.isBehind()).toBe(false);
});

test("beyond the limit the oldest lines are dropped, and counted where they were", () => {
  const { output, resume } = openOutput("EAGAIN", 3);
  const lines = Array.from({ length: 3_000 }, (_, index) => `${index}`.padEnd(999, "."));
  for (const line of lines) output.write(`${line}\n`);

  const [first, notice, ...kept] = resume().trimEnd().split("\n");

  expect(first).toBe(lines[0]);
  expect(kept).toEqual(lines.slice(-Math.floor(maxWaitingCharacters / 1_000)));
  expect(notice).toContain(`${lines.length - kept.length - 1} lines were dropped`);
});
