import { expect, it, vi } from "vitest";
import { build } from "./build.js";

// It only computes, so on a loaded machine it is slow and not stuck.
vi.setConfig({ testTimeout: 600_000 });

it("a run in a wait queue of 1,000 costs at most three times the requests of one in 10", async () => {
  const { simulate } = await build();
  const short = await simulate("a wait queue of 10 is served in order");
  const long = await simulate("a wait queue of 1000 is served in order");
  expect(long.violation).toBeUndefined();
  expect(long.requestsPerRun).toBeLessThanOrEqual(3 * short.requestsPerRun);
});
