import { expect, onTestFinished, test, vi } from "vitest";
import { keepRunning, retryDelayMs } from "../../lib/cli/dev/keep-running.js";
import { until } from "../support/until.js";

function newWorker() {
  let ends: object;
  const done = new Promise<void>((end, fail) => {
    ends = { end, fail };
  });
  return { ...ends, ready: Promise.resolve(), done, drain: vi.fn(), stop: vi.fn(ends.end) };
}

function keep(start) {
  const log = { info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const kept = keepRunning("The worker", start, log);
  onTestFinished(() => void kept.stop());
  return { kept, log };
}

test("a worker that fails to start, or fails later, is started again after a longer wait", async () => {
  const [first, second] = [newWorker(), newWorker()];
  const start = vi.fn().mockRejectedValueOnce(new Error("No room"));
  const { kept, log } = keep(start.mockResolvedValueOnce(first).mockResolvedValueOnce(second));
  await kept.ready;
  await until("a second try", () => start.mock.calls.length === 2);
  first.fail(new Error("Broke"));
  await until("a third try", () => start.mock.calls.length === 3);

  expect(log.error.mock.calls).toMatchObject([
    ["The worker did not start", { error: "No room", retryIn: "500ms" }],
    ["The worker stopped", { error: "Broke", retryIn: "1s", stack: expect.any(String) }],
  ]);
  expect(retryDelayMs(5_000)).toBe(10_000);
});

test("a replaced worker drains beside the new one, and a stop reaches both", async () => {
  const [old, fresh] = [newWorker(), newWorker()];
  const start = vi.fn().mockResolvedValueOnce(old).mockResolvedValueOnce(fresh);
  const { kept } = keep(start);
  await kept.ready;
  kept.replace();
  await until("the new worker", () => start.mock.calls.length === 2);
  expect([old.drain, old.stop, fresh.drain].map(({ mock }) => mock.calls.length)).toEqual([
    1, 0, 0,
  ]);

  kept.stop();
  await kept.done;
  expect([old.stop, fresh.stop].map(({ mock }) => mock.calls.length)).toEqual([1, 1]);
});

test("a worker that is still starting gets the order to stop, and has no successor", async () => {
  const worker = newWorker();
  const start = vi.fn(async () => worker);
  const { kept } = keep(start);
  kept.stop();
  await kept.done;
  expect(worker.stop).toHaveBeenCalledOnce();
  expect(start).toHaveBeenCalledOnce();
});
