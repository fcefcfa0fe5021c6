import { expect, test } from "vitest";
import { describeProgress } from "../../lib/dashboard/change-text.js";

const empty = { ahead: 0, filesChanged: 0, uncommitted: 0, state: "on_branch", mergedCommit: null };
const work = { ahead: 2, filesChanged: 1, insertions: 5, deletions: 0 };
const mergedCommit = "c".repeat(40);

test.each([
  [{}, null, "nothing changed"],
  [
    { uncommitted: 1, state: "rebasing" },
    null,
    "nothing committed · 1 uncommitted file · unfinished rebase",
  ],
  [
    { ...work, verified: true, testFilesChanged: 1 },
    "merge",
    "2 commits, 1 file, +5 −0 · 1 test or build file · verified · in the merge queue",
  ],
  [{ mergedCommit }, null, "unverified · merged as cccccccc"],
])("a change of %j at stage %s reads as %s", (change, stage, text) => {
  expect(describeProgress({ ...empty, ...change }, stage)).toBe(text);
});
