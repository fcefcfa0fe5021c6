import { spawn } from "node:child_process";
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { git } from "../../support/scratch.js";
import { commit, write } from "../../support/site.js";
import { createMergeRig, once } from "./rig.js";

const read = (folder: string, name: string) => readFileSync(join(folder, name), "utf8");

describe("a target that is checked out", () => {
  test("gets the files, and keeps the user's other edits", async () => {
    const rig = await createMergeRig();
    write(rig.checkout, "README.md", "edited");
    expect((await rig.merge()).merge.outcome).toBe("merged");
    expect(read(rig.checkout, "feature.txt")).toBe("feature.txt");
    expect(git(rig.checkout, "status", "--short")).toBe("M README.md");
  });

  test.each([
    ["an edit, with autostash on", "README.md"],
    ["an ignored file", "ignored.txt"],
    ["an untracked file", "untracked.txt"],
  ])("does not overwrite %s", async (_, name) => {
    const rig = await createMergeRig();
    commit(rig.worktree, name, "the agent's");
    git(rig.checkout, "config", "merge.autoStash", "true");
    write(rig.checkout, ".git/info/exclude", "ignored.txt\n");
    write(rig.checkout, name, "the user's");
    const { merge } = await rig.merge();
    expect(merge).toEqual({ outcome: "refused", message: expect.stringContaining(name) });
    expect([rig.tip(), read(rig.checkout, name)]).toEqual([rig.start, "the user's"]);
    expect(existsSync(join(rig.checkout, "feature.txt"))).toBe(false);
  });

  test("waits for the folder's lock", async () => {
    const rig = await createMergeRig();
    const site = await rig.open({ kind: "shared" });
    const tips = [];
    async function onRecord() {
      if (tips.push(rig.tip()) === 2) await site.close();
    }
    expect((await rig.merge({ onRecord })).merge.outcome).toBe("merged");
    expect(tips).toEqual([rig.start, rig.start]);
  });

  test("does not move a branch that the user has just switched to", async () => {
    const rig = await createMergeRig();
    const switchOnce = `$GIT -C ${rig.checkout} switch -qc mine 2>/dev/null`;
    rig.wrapGit(`case "$*" in *" symbolic-ref --quiet HEAD") ${switchOnce};; esac`);
    expect((await rig.merge()).merge).toMatchObject({ outcome: "merged", commit: rig.tip() });
    expect(git(rig.checkout, "rev-parse", "mine")).toBe(rig.start);
  });

  test("reports no merge if git moved another branch", async () => {
    const rig = await createMergeRig();
    rig.wrapGit(`case "$*" in *" merge --ff-only"*) $GIT switch -qc mine;; esac`);
    expect((await rig.merge()).merge).toMatchObject({
      outcome: "refused",
      message: expect.stringContaining("reflog"),
    });
    expect(rig.tip()).toBe(rig.start);
  });

  test("finishes a fast-forward that was killed half-way", async () => {
    const rig = await createMergeRig();
    commit(rig.worktree, "README.md", "new");
    commit(rig.worktree, "unwritten.txt");
    const half = "printf new >README.md; printf feature.txt >feature.txt; touch .git/index.lock";
    rig.wrapGit(`case "$*" in *" merge --ff-only"*) ${half}; kill -9 $$;; esac`);
    expect(await rig.merge()).toEqual({
      ending: { outcome: "transient", message: expect.stringContaining("killed") },
    });
    rig.wrapGit("");
    utimesSync(join(rig.checkout, ".git/index.lock"), 0, 0);
    const { merge } = await rig.merge({ spec: { candidates: [...rig.recorded] } });
    expect(merge.outcome).toBe("merged");
    expect(git(rig.checkout, "status", "--short")).toBe("");
  });

  test("pauses at a full disk, and then completes the files that were cut short", async () => {
    const rig = await createMergeRig();
    commit(rig.worktree, "big.txt", "x".repeat(10_000));
    const half = "git show APP-1-fix:big.txt | head -c 4096 >big.txt; : >feature.txt";
    const full = "echo 'error: unable to write file: No space left on device' >&2; exit 128";
    rig.wrapGit(`case "$*" in *" merge --ff-only"*) ${half}; ${full};; esac`);
    expect((await rig.merge()).ending).toMatchObject({ outcome: "shortage", agentStarted: false });

    rig.wrapGit("");
    const spec = { candidates: [...rig.recorded] };
    write(rig.checkout, "feature.txt", "y".repeat(512));
    expect((await rig.merge({ spec })).merge.message).toContain("feature.txt");
    expect(read(rig.checkout, "feature.txt")).toBe("y".repeat(512));

    write(rig.checkout, "feature.txt", "");
    expect((await rig.merge({ spec })).merge.outcome).toBe("merged");
    expect(git(rig.checkout, "status", "--short")).toBe("");
  });

  test("does not run a content filter on a confined agent's work", async () => {
    const rig = await createMergeRig();
    const ran = join(rig.top, "ran");
    write(rig.checkout, ".git/info/attributes", "feature.txt filter=script\n");
    git(rig.checkout, "config", "filter.script.smudge", `touch ${ran}; cat`);
    const { merge } = await rig.merge({ environment: { kind: "sandbox" } });
    expect(merge.message).toContain("feature.txt has a content filter");
    expect(existsSync(ran)).toBe(false);
  });

  test("is refused if that is in the issue's own worktree", async () => {
    const rig = await createMergeRig();
    git(rig.checkout, "switch", "--detach");
    git(rig.worktree, "switch", "main");
    expect((await rig.merge()).merge.message).toContain("the issue's own worktree");
    expect(rig.tip()).toBe(rig.start);
  });

  test("of a child is its parent's branch, even with merge.push", async () => {
    const rig = await createMergeRig({ push: true });
    const workspace = { name: "APP-2", parentBranch: "APP-1-fix" };
    await rig.run("true", workspace);
    const head = commit(rig.pathOf(workspace), "child.txt");
    const { merge } = await rig.merge({ workspace, spec: { head, target: "APP-1-fix" } });
    expect(merge).toEqual({ outcome: "merged", head, commit: rig.head() });
    expect(rig.recorded[0].folder).toBe(rig.worktree);
    expect(read(rig.worktree, "child.txt")).toBe("child.txt");
    expect(rig.tip()).toBe(rig.start);
  });
});

describe("a target that is not checked out", () => {
  test("moves without a change to the checkout", async () => {
    const rig = await createMergeRig();
    git(rig.checkout, "switch", "-c", "mine");
    expect((await rig.merge()).merge).toMatchObject({ outcome: "merged", commit: rig.tip() });
    expect(rig.recorded[0].folder).toBe(null);
    expect(existsSync(join(rig.checkout, "feature.txt"))).toBe(false);
  });

  test("loses the lock that a killed git left, but not while a git runs in another worktree", async () => {
    const rig = await createMergeRig();
    git(rig.checkout, "switch", "-c", "mine");
    utimesSync(write(rig.checkout, ".git/refs/heads/main.lock"), 0, 0);
    const live = spawn("git", ["cat-file", "--batch"], { cwd: rig.worktree });
    const exited = new Promise((resolve) => live.on("exit", resolve));
    onTestFinished(() => void live.stdin.end());
    expect((await rig.merge()).merge.message).toContain("main.lock");
    live.stdin.end();
    await exited;
    expect((await rig.merge()).merge).toMatchObject({ outcome: "merged", commit: rig.tip() });
  });

  test("is refused while it is being rebased", async () => {
    const rig = await createMergeRig();
    const tip = commit(rig.checkout, "other.txt");
    expect(() => git(rig.checkout, "rebase", "--exec", "false", "HEAD~")).toThrow();
    expect((await rig.merge()).merge.message).toContain("being rebased");
    expect(rig.tip()).toBe(tip);
  });
});

test.each(["main", "mine"])("a commit that was removed stays removed, on %s", async (branch) => {
  const rig = await createMergeRig();
  commit(rig.checkout, "removed.txt");
  git(rig.checkout, "switch", "-C", branch);
  const remove = branch === "main" ? ["reset", "--hard"] : ["branch", "-f", "main"];
  const onRecord = once(() => git(rig.checkout, ...remove, rig.start));
  expect((await rig.merge({ onRecord })).merge.outcome).toBe("merged");
  expect(git(rig.checkout, "ls-tree", "--name-only", "main")).toBe("README.md\nfeature.txt");
});
