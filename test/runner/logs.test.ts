import { existsSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ApiError } from "../../lib/client/transport.js";
import { limits } from "../../lib/model/limits.js";
import { LogFiles } from "../../lib/runner/logs/log-files.js";
import { gatherMs } from "../../lib/runner/logs/log-upload.js";
import { scratchDirectory } from "../support/scratch.js";
import { until } from "../support/until.js";
import { refusal, unavailable } from "./rig/fake-plane.js";
import { createRig, recordingLog } from "./rig/rig.js";

const mebibyte = 1024 * 1024;

test("a gigabyte of output leaves memory flat, and both logs say where they were cut", async () => {
  const rig = await createRig();
  const { child } = rig.spawnRunner();
  const run = rig.offer(
    `echo first; yes "$(printf %01023d 0)" | head -c ${1024 * mebibyte}; echo last`,
  );
  const { ending, log } = await rig.ended(run);
  const copy = readFileSync(join(rig.data, "logs", `${run.spec.runId}.log`), "latin1");
  expect(ending.outcome).toBe("succeeded");
  for (const [text, bound] of [
    [log, 2 * limits.logBytes],
    [copy, 64 * mebibyte],
  ] as const) {
    const notes = /\n?\[wakelock\] (?:The log is cut here.*|(\d+) bytes were left out\.)\n/g;
    const leftOut = [...text.matchAll(notes)].reduce(
      (sum, [, bytes]) => sum + Number(bytes ?? 0),
      0,
    );
    const kept = text.replace(notes, "");
    // A note may take the line break before it along.
    const missing = 1024 * mebibyte + "first\nlast\n".length - kept.length - leftOut;
    expect(missing).toBeGreaterThanOrEqual(0);
    expect(missing).toBeLessThan(text.match(notes)!.length);
    expect([text.slice(0, 6), text.slice(-5), text.length <= bound]).toEqual([
      "first\n",
      "last\n",
      true,
    ]);
  }
  if (process.platform !== "linux") return;
  const peakKiB = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1];
  expect(Number(peakKiB) / 1024).toBeLessThan(300);
});

test("past its limit, a live log goes on with its newest lines", async () => {
  const rig = await createRig();
  rig.startRunner();
  const run = rig.offer(`yes | head -c ${5 * mebibyte}; echo one; await more; echo two; await end`);
  await until("the line after the limit", () => run.log.toString().endsWith("one\n"));
  rig.release("more");
  await until("the next line", () => run.log.toString().endsWith("one\ntwo\n"));
  expect(run.result).toBeUndefined();
});

test("a log arrives whole and in order though replies are lost", async () => {
  const rig = await createRig();
  let calls = 0;
  rig.plane.intercept.appendLog = async (perform) => {
    const reply = await perform();
    if (calls++ % 2 === 0) throw unavailable();
    return reply;
  };
  rig.startRunner();
  const { log } = await rig.ended(rig.offer("seq 30000 | sed 's/$/ 🙂/'; printf '\\377'"));
  const lines = Array.from({ length: 30_000 }, (_, index) => `${index + 1} 🙂\n`);
  expect(log === `${lines.join("")}\uFFFD`).toBe(true);
});

test("a log that cannot be sent does not hold back the result", async () => {
  const rig = await createRig();
  rig.plane.state.takesLogWithResult = false;
  rig.plane.intercept.appendLog = () => Promise.reject(unavailable());
  rig.startRunner();
  expect(await rig.ended(rig.offer("echo lost"))).toMatchObject({
    ending: { outcome: "succeeded" },
    log: "",
  });
});

test.each([
  ["with its result", true, 0],
  ["by itself to an older control plane", false, 1],
])("a short run's log goes %s", async (_how, takesLogWithResult, logCalls) => {
  const rig = await createRig();
  rig.plane.state.takesLogWithResult = takesLogWithResult;
  // With the gather timer held, the run is short however busy this machine is.
  const { setTimeout: real } = globalThis;
  const timers = vi.spyOn(globalThis, "setTimeout");
  timers.mockImplementation((act, ms, ...rest) =>
    real(act, ms === gatherMs ? 60_000 : ms, ...rest),
  );
  onTestFinished(() => timers.mockRestore());
  rig.startRunner();
  const { log } = await rig.ended(rig.offer("echo short"));
  expect([log, rig.plane.count("appendLog")]).toEqual(["short\n", logCalls]);
});

test.each([
  ["a proxy", new ApiError(403, "http_error", "<html>")],
  ["Wakelock", refusal(413, "chunk_too_large", "Too large")],
])("a log that %s refuses does not cost the result its summary", async (_who, error) => {
  const rig = await createRig();
  rig.plane.intercept.appendLog = rig.plane.intercept.finishRun = (perform, body) =>
    JSON.stringify(body).includes("DROP TABLE") ? Promise.reject(error) : perform();
  rig.startRunner();
  const run = rig.offer(`echo '{"summary": "Done"}' > "$WAKELOCK_RESULT_FILE"; echo DROP TABLE`);
  expect(await rig.ended(run)).toMatchObject({
    ending: { outcome: "succeeded" },
    summary: "Done",
    log: "",
  });
});

test("the oldest logs go when the disk's bound is reached, but not a live run's", async () => {
  const directory = scratchDirectory();
  const files = new LogFiles(directory, recordingLog(), {
    runBytes: mebibyte,
    totalBytes: 4 * mebibyte,
  });
  const live = files.open("live");
  live.write("still going");
  utimesSync(live.path, 0, 0);
  for (let number = 1; number <= 20; number++) {
    const file = files.open(`run-${number}`);
    file.write("x".repeat(mebibyte / 2));
    file.close();
    utimesSync(file.path, number, number);
  }
  await files.prune();
  const kept = readdirSync(directory).sort();
  expect(kept).toEqual(
    ["live", ...[14, 15, 16, 17, 18, 19, 20].map((n) => `run-${n}`)].map((name) => `${name}.log`),
  );
  expect(statSync(live.path).size).toBe(11);
  live.close();
});

test("a disk that takes no log costs one warning, not the run", () => {
  const directory = join(scratchDirectory(), "logs");
  const log = recordingLog();
  const file = new LogFiles(directory, log).open("run");
  for (const text of ["one", "two"]) file.write(text);
  file.close();
  expect([log.lines.length, existsSync(file.path)]).toEqual([1, false]);
});
