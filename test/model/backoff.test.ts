import { expect, test } from "vitest";
import { exponentialBackoff } from "../../lib/model/backoff.js";

test("the wait grows by its factor up to the limit, however many failures there were", () => {
  expect([0, 1, 2, 3, 5000].map(exponentialBackoff(10, 50))).toEqual([10, 20, 40, 50, 50]);
  expect([0, 1, 2].map(exponentialBackoff(10, 50, { factor: 3 }))).toEqual([10, 30, 50]);
});

test("jitter shortens the wait, also at the limit", () => {
  const backoffMs = exponentialBackoff(100, 400, { jitter: 0.5, random: () => 0.5 });
  expect([0, 9].map(backoffMs)).toEqual([75, 300]);
});
