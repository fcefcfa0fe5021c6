import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { findOwnDataDirectory } from "../../lib/cli/dev/data-directory.js";
import { recordOwner } from "../../lib/cli/dev/data-owner.js";
import { scratchDirectory } from "../support/scratch.js";

/** The folder `app`, which has been used. */
function setUp() {
  const root = scratchDirectory();
  vi.stubEnv("XDG_STATE_HOME", join(root, "state"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const dataOf = (name) => findOwnDataDirectory(join(root, name, "wakelock.yaml"));
  function use(name) {
    mkdirSync(join(root, name), { recursive: true });
    recordOwner(dataOf(name), join(root, name), { info() {}, warn: expect.unreachable });
    return dataOf(name);
  }
  const move = (from, to) => renameSync(join(root, from), join(root, to));
  return { root, dataOf, use, move, data: use("app") };
}

test("a renamed folder keeps its data, and a new one at its old path gets its own", () => {
  const { use, move, dataOf, data } = setUp();
  move("app", "shop");
  expect(use("shop")).toBe(data);
  expect(use("app")).toBe(`${data}-2`);
  expect(dataOf("shop")).toBe(data);
});

test("two folders that swap names keep their own data", () => {
  const { use, move, dataOf, data } = setUp();
  const other = use("other");
  move("app", "aside");
  move("other", "app");
  move("aside", "other");
  expect([dataOf("other"), dataOf("app")]).toEqual([data, other]);
});

test("a fresh clone at the same path has the data, and a folder elsewhere does not", () => {
  const { root, use, data } = setUp();
  rmSync(join(root, "app"), { recursive: true });
  expect(use("elsewhere")).not.toBe(data);
  expect(use("app")).toBe(data);
});

test("a data directory whose owner.json is damaged is found by its name", () => {
  const { dataOf, data } = setUp();
  writeFileSync(join(data, "owner.json"), "{");
  expect(dataOf("app")).toBe(data);
});
