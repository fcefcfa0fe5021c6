import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mergeTries } from "../../../lib/model/change.js";
import { git } from "../../support/scratch.js";
import { commit, write } from "../../support/site.js";
import { createMergeRig } from "./rig.js";

test("makes a merge commit of the pinned head, and leaves the worktree alone", async () => {
  const rig = await createMergeRig();
  const head = rig.head();
  const later = commit(rig.worktree, "later.txt");
  write(rig.worktree, "draft.txt");
  const result = await rig.merge({ spec: { head } });
  expect(result).toEqual({
    ending: { outcome: "succeeded" },
    merge: { outcome: "merged", head, commit: rig.tip() },
    change: expect.objectContaining({ head: later }),
  });
  expect(git(rig.checkout, "log", "-1", "--format=%P %cn %s")).toBe(
    `${rig.start} ${head} Test Merge APP-1`,
  );
  expect(rig.recorded).toEqual([
    { head, oldTarget: rig.start, commit: rig.tip(), verified: false, folder: rig.checkout },
  ]);
  expect(git(rig.worktree, "rev-parse", "HEAD")).toBe(later);
  expect(git(rig.worktree, "status", "--short")).toBe("?? draft.txt");
});

test("commits as Wakelock for a user without an identity", async () => {
  const rig = await createMergeRig();
  rmSync(join(rig.home, ".gitconfig"));
  git(rig.checkout, "config", "--remove-section", "user");
  await rig.merge();
  expect(git(rig.checkout, "log", "-1", "--format=%an %cn")).toBe("Wakelock Wakelock");
});

test("names the files that conflict, unless the branch has a later commit", async () => {
  const rig = await createMergeRig();
  commit(rig.worktree, "naïve file.txt", "theirs");
  const targetCommit = commit(rig.checkout, "naïve file.txt", "ours");
  expect((await rig.merge()).merge).toEqual({
    outcome: "conflict",
    targetCommit,
    files: ["naïve file.txt"],
  });
  const head = rig.head();
  const later = commit(rig.worktree, "later.txt");
  expect(await rig.merge({ spec: { head } })).toMatchObject({
    merge: { outcome: "head_moved", targetCommit },
    change: { head: later },
  });
  expect(rig.recorded).toEqual([]);
});

test("takes the branch's tip if no head is pinned, and reports it", async () => {
  const rig = await createMergeRig();
  expect(await rig.merge({ spec: { head: null } })).toMatchObject({
    merge: { outcome: "merged", head: rig.head() },
    change: { head: rig.head(), ahead: 1 },
  });
});

test("notices a merge that a person made", async () => {
  const rig = await createMergeRig();
  git(rig.checkout, "merge", "--no-ff", "--no-edit", "APP-1-fix");
  const tip = rig.tip();
  expect((await rig.merge()).merge).toEqual({ outcome: "merged", head: rig.head(), commit: tip });
  expect(rig.recorded).toEqual([]);
});

test("a check only looks, and finds a candidate that landed late", async () => {
  const rig = await createMergeRig();
  const refused = await rig.merge({ onRecord: () => "refused" });
  expect(refused).toEqual({ ending: { outcome: "stopped" } });
  const spec = { head: null, checkOnly: true, candidates: [...rig.recorded] };
  expect((await rig.merge({ spec })).merge).toEqual({
    outcome: "not_merged",
    targetCommit: rig.start,
  });
  const landed = rig.recorded[0].commit;
  git(rig.checkout, "merge", "--ff-only", landed);
  commit(rig.checkout, "after.txt");
  expect(await rig.merge({ spec })).toEqual({
    ending: { outcome: "succeeded" },
    merge: { outcome: "merged", head: rig.head(), commit: landed },
  });
});

test("gives up for now on a target that keeps moving", async () => {
  const rig = await createMergeRig();
  const onRecord = () => void commit(rig.checkout, `${rig.recorded.length}.txt`);
  const result = await rig.merge({ onRecord });
  expect(result).toEqual({ ending: { outcome: "transient", message: expect.any(String) } });
  expect(rig.recorded).toHaveLength(mergeTries);
});

test("a stop ends the wait for a busy folder, but not a recorded move", async () => {
  const rig = await createMergeRig();
  const stopWith = (reply) => (_, context) => {
    context.stop();
    return reply;
  };
  expect(await rig.merge({ onRecord: stopWith("busy") })).toEqual({
    ending: { outcome: "stopped" },
  });
  expect(rig.tip()).toBe(rig.start);
  expect((await rig.merge({ onRecord: stopWith("recorded") })).merge.outcome).toBe("merged");
});

test.each(["plain", "a=b"])("runs no hook, nor the merge driver %s", async (driver) => {
  const rig = await createMergeRig();
  const ran = join(rig.top, "ran");
  commit(rig.checkout, "list.txt", "1\n2\n3\n4\n5\n");
  git(rig.worktree, "merge", "--no-edit", "main");
  commit(rig.worktree, "list.txt", "one\n2\n3\n4\n5\n");
  commit(rig.checkout, "list.txt", "1\n2\n3\n4\nfive\n");
  write(rig.checkout, ".git/info/attributes", `* merge=${driver}\n`);
  git(rig.checkout, "config", `merge.${driver}.driver`, `touch ${ran}`);
  for (const hook of ["post-merge", "reference-transaction"]) {
    write(rig.checkout, `.git/hooks/${hook}`, `#!/bin/sh\ntouch ${ran}\n`, 0o755);
  }
  await rig.merge();
  expect(existsSync(ran)).toBe(false);
  expect(git(rig.checkout, "show", "main:list.txt")).toBe("one\n2\n3\n4\nfive");
});

test("merges the head itself, and not a commit that replaces it", async () => {
  const rig = await createMergeRig();
  const head = rig.head();
  git(rig.checkout, "replace", head, commit(rig.worktree, "unapproved.txt"));
  git(rig.checkout, "config", "core.useReplaceRefs", "true");
  await rig.merge({ spec: { head } });
  expect(git(rig.checkout, "ls-tree", "--name-only", "main")).toBe("README.md\nfeature.txt");
});

test("a graft does not make the head seem merged", async () => {
  const rig = await createMergeRig();
  const tip = commit(rig.checkout, "other.txt");
  write(rig.checkout, ".git/info/grafts", `${tip} ${rig.head()}\n`);
  await rig.merge();
  expect(existsSync(join(rig.checkout, "feature.txt"))).toBe(true);
});

test("refuses a git that is too old", async () => {
  const rig = await createMergeRig();
  rig.wrapGit('case "$*" in *" version") echo "git version 2.34.1"; exit;; esac');
  expect((await rig.merge()).merge.message).toMatch(/needs git 2\.38 .* has git version 2\.34\.1/);
});

test.each(["tag", "commit", "missing branch"])("refuses a base that is a %s", async (kind) => {
  const rig = await createMergeRig();
  git(rig.checkout, "tag", "v1");
  git(rig.checkout, "branch", "develop");
  const baseRef = { tag: "v1", commit: rig.start, "missing branch": "develop" }[kind];
  const workspace = { name: "APP-2", strategy: { baseRef } };
  await rig.run("git commit --allow-empty -m Work", workspace);
  git(rig.checkout, "branch", "-D", "develop");
  const { merge } = await rig.merge({ workspace, spec: { head: null, target: null } });
  expect(merge).toEqual({ outcome: "refused", message: expect.stringContaining("baseRef") });
  expect(rig.recorded).toEqual([]);
});

test.each(["before", "during"])(
  "does not merge a commit that is amended %s verify",
  async (when) => {
    const rig = await createMergeRig();
    const head = rig.head();
    const amend = ["-C", rig.worktree, "commit", "--amend", "--message", "Amended"];
    if (when === "before") git(rig.worktree, ...amend);
    const verify = when === "during" ? `git ${amend.join(" ")}` : undefined;
    const result = await rig.merge({ spec: { head }, verify });
    expect(result).toMatchObject({
      merge: { outcome: "head_moved" },
      change: { head: rig.head() },
    });
    expect(rig.tip()).toBe(rig.start);
  },
);
