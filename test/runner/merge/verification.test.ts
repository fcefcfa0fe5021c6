import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git } from "../../support/scratch.js";
import { commit, write } from "../../support/site.js";
import { createMergeRig } from "./rig.js";

function expectNoScratch(rig) {
  expect(readdirSync(join(rig.root, "ephemeral"))).toEqual([]);
  expect(git(rig.checkout, "worktree", "list").split("\n")).toHaveLength(2);
  expect(rig.savedRefs()).toEqual([]);
}

test("verifies the merged tree, provisioned and with services, and removes it", async () => {
  const rig = await createMergeRig();
  commit(rig.checkout, ".gitignore", "built\n");
  write(rig.worktree, "uncommitted.txt");
  const listen = `require("net").createServer().listen(process.env.PORT, "127.0.0.1")`;
  const { merge } = await rig.merge({
    workspace: { strategy: { provisionCommand: "touch built" } },
    services: { db: { command: `touch ${rig.top}/served; exec node -e '${listen}'` } },
    verify: `ls feature.txt .gitignore built ${rig.top}/served && test ! -e uncommitted.txt`,
  });
  expect(merge.outcome).toBe("merged");
  expect(rig.recorded).toMatchObject([{ verified: true }]);
  expectNoScratch(rig);
});

test.each([
  ["the command fails", "echo 3 tests failed; false", undefined, "3 tests failed"],
  ["the command edits a file", "echo mended >>feature.txt", undefined, "feature.txt"],
  ["the command commits", "git commit --allow-empty -m Mend", undefined, "HEAD"],
  [
    "provisioning fails",
    "true",
    "test ! -e feature.txt || { echo no such package; false; }",
    "no such package",
  ],
  ["provisioning edits a file", "git checkout .", "echo mended >>feature.txt", "feature.txt"],
])("does not merge if %s", async (_, verify, provisionCommand, said) => {
  const rig = await createMergeRig();
  const { merge } = await rig.merge({ verify, workspace: { strategy: { provisionCommand } } });
  expect(merge).toEqual({
    outcome: "verification_failed",
    targetCommit: rig.start,
    output: expect.stringContaining(said),
  });
  expect([rig.tip(), rig.recorded]).toEqual([rig.start, []]);
  expectNoScratch(rig);
});

test("verifies the candidate's own files, and not those that replace them", async () => {
  const rig = await createMergeRig();
  const passing = git(rig.checkout, "hash-object", "-w", write(rig.top, "passing", "passing"));
  git(rig.checkout, "replace", git(rig.worktree, "rev-parse", "HEAD:feature.txt"), passing);
  const { merge } = await rig.merge({ verify: "grep passing feature.txt" });
  expect(merge.outcome).not.toBe("merged");
});

test("keeps the credentials of the push from verify", async () => {
  const rig = await createMergeRig({ push: true });
  const seen = join(rig.top, "seen");
  const { merge } = await rig.merge({
    remoteEnv: { PUSH_TOKEN: "dummy-token" },
    verify: `env >${seen}`,
  });
  expect(merge.outcome).toBe("merged");
  expect(readFileSync(seen, "utf8")).not.toMatch(/dummy-token|agent\.sock/);
});

test("confines verify as the agent was", async () => {
  const rig = await createMergeRig();
  const outside = join(rig.checkout, "outside.txt");
  const verify = `touch ${outside}; test -e feature.txt`;
  const { merge } = await rig.merge({ environment: { kind: "sandbox" }, verify });
  expect([merge.outcome, existsSync(outside)]).toEqual(["merged", false]);
});

test("removes the scratch worktree that a killed merge left", async () => {
  const rig = await createMergeRig();
  const site = await rig.open({ kind: "ephemeral", name: "wakelock-merge-killed" });
  commit(site.cwd, "candidate.txt");
  site.abandon();
  await rig.merge({ spec: { checkOnly: true } });
  expectNoScratch(rig);
});

test("does not blame the change if the target cannot be provisioned either", async () => {
  const rig = await createMergeRig();
  const strategy = { provisionCommand: "echo the registry is down; false" };
  expect(await rig.merge({ verify: "true", workspace: { strategy } })).toEqual({
    ending: { outcome: "transient", message: expect.stringContaining("the registry is down") },
  });
  expectNoScratch(rig);
});

test("keeps nothing of a repository that verify makes inside the scratch worktree", async () => {
  const rig = await createMergeRig();
  await rig.merge({ verify: "git init -q fixture && touch fixture/file && false" });
  expectNoScratch(rig);
  expect(existsSync(join(rig.root, "saved"))).toBe(false);
});
