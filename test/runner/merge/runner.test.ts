import { expect, test } from "vitest";
import { git } from "../../support/scratch.js";
import { write } from "../../support/site.js";
import { createWorktreeRig } from "../rig/worktree-rig.js";

test("a runner verifies, records and pushes a merge, and gives merge.env to the push alone", async () => {
  const rig = await createWorktreeRig({ cloned: true });
  git(rig.upstream, "switch", "--detach");
  write(rig.upstream, ".git/hooks/pre-receive", '#!/bin/sh\ntest "$PUSH_KEY" = dummy\n', 0o755);
  await rig.run("save feature.txt");
  const head = git(rig.checkout, "rev-parse", "fix");
  const merge = { head: null, target: "main", checkOnly: false, candidates: [], message: "Merge" };
  const result = await rig.run("exit 1", {
    mergesInto: "remote",
    verify: { command: 'test -e feature.txt && test -z "$PUSH_KEY"' },
    spec: { role: "merge", merge: { ...merge, env: { PUSH_KEY: "dummy" } } },
  });
  expect(rig.plane.syncs[0].capabilities).toContain("merge");
  expect(result).toMatchObject({
    ending: { outcome: "succeeded" },
    merge: { outcome: "merged", head, commit: git(rig.upstream, "rev-parse", "main") },
    change: { head, ahead: 1 },
    diff: expect.stringContaining("+feature.txt"),
  });
});
