import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { limits } from "../../lib/model/limits.js";
import { git } from "../support/scratch.js";
import { commit, write } from "../support/site.js";
import { describeWith } from "../support/tools.js";
import { refusal, unavailable } from "./rig/fake-plane.js";
import { runnerToken } from "./rig/rig.js";
import { createWorktreeRig } from "./rig/worktree-rig.js";

test("a branch is measured from its merge base, after finishCommand", async () => {
  const rig = await createWorktreeRig();
  const first = await rig.run("true");
  expect(first.change).toMatchObject({ ahead: 0, filesChanged: 0, diffBytes: 0, target: "main" });
  expect(rig.plane.syncs[0].capabilities).toEqual(expect.arrayContaining(["inspect", "verify"]));

  const targetCommit = commit(rig.checkout, "news");
  const { change, diff } = await rig.run(
    "save 'é b'; printf '\\0' > image; git add image; mkdir new; touch 'new/a b' new/c",
    { strategy: { finishCommand: "git commit -qm Finish" } },
  );
  expect(change).toMatchObject({
    ...{ branch: "fix", head: git(rig.checkout, "rev-parse", "fix"), targetCommit },
    ...{ ahead: 2, behind: 1, filesChanged: 2, insertions: 1, deletions: 0, state: "on_branch" },
    ...{ uncommitted: 2, uncommittedFiles: ["new/a b", "new/c"], remoteId: null, diffIsCut: false },
    commits: [{ subject: "Finish", author: "Test" }, { subject: "Add é b" }],
    files: [
      { path: "image", insertions: null },
      { path: "é b", insertions: 1 },
    ],
  });
  expect(diff).toBe(`${git(rig.checkout, "diff", "main...fix")}\n`);
  expect(change?.diffBytes).toBe(Buffer.byteLength(diff));
});

test("a run that fails, is stopped or is not provisioned is inspected too", async () => {
  const rig = await createWorktreeRig();
  expect(await rig.run("save a; exit 1")).toMatchObject({ change: { ahead: 1 } });
  const run = rig.offer("save b; note saved; await never");
  await rig.noted("saved");
  rig.plane.stop(run);
  expect(await rig.ended(run)).toMatchObject({
    ending: { outcome: "stopped" },
    change: { ahead: 2 },
  });
  expect(await rig.run("true", { strategy: { provisionCommand: "false" } })).toMatchObject({
    ending: { code: "provision_failed" },
    change: { ahead: 2 },
  });
});

test.each([
  ["git switch -qc side", "off_branch", "side", "on the branch side. The issue's branch is fix."],
  ["git rebase main", "rebasing", null, /on a detached HEAD\..* A rebase is unfinished/],
  ["git merge main", "merging", "fix", "A merge is unfinished"],
])("`%s` is reported, and is in the next prompt", async (script, state, currentBranch, words) => {
  const rig = await createWorktreeRig();
  await rig.run("save a");
  commit(rig.checkout, "a", "theirs");
  const head = git(rig.checkout, "rev-parse", "fix");
  const { change, log } = await rig.run(`${script}; true`, {
    strategy: { finishCommand: "echo finished" },
    spec: { mustCommit: true },
  });
  expect(change).toMatchObject({ state, currentBranch, head, ahead: 1 });
  expect(log).not.toContain("finished");
  expect((await rig.run("cat")).log).toMatch(words);
});

test("a long diff is redacted, cut, and sent through an outage, and its lists are clipped", async () => {
  const rig = await createWorktreeRig();
  let calls = 0;
  rig.plane.intercept.appendDiff = (perform) =>
    ++calls === 3 ? Promise.reject(unavailable()) : perform();
  const { change, diff } = await rig.run(`echo ${runnerToken} > a; yes é | head -n 400000 > b
    seq 1100 | xargs touch; git add .; git commit -qm "${runnerToken} $(seq -s, 200)"`);
  expect(change).toMatchObject({ filesChanged: 1102, diffIsCut: true });
  expect(change?.files).toHaveLength(limits.changedFiles);
  expect(change?.diffBytes).toBe(Buffer.byteLength(diff));
  expect(change?.diffBytes).toBeGreaterThan(limits.diffBytes - 100);
  expect(diff).toContain("+[redacted]");
  expect(diff + JSON.stringify(change)).not.toContain(runnerToken);
});

test("neither a refused diff nor a failed inspection fails the run", async () => {
  const rig = await createWorktreeRig();
  rig.plane.intercept.appendDiff = () => Promise.reject(refusal(404, "not_found", "No route"));
  const ending = { outcome: "succeeded" };
  expect(await rig.run("save a")).toMatchObject({ ending, change: { ahead: 1 } });
  const broken = await rig.run("git switch -q --detach; git branch -qD fix");
  expect(broken).toMatchObject({ ending, log: expect.stringContaining("has no branch fix") });
  expect(broken.change).toBeUndefined();
});

test("replace refs, diff drivers and settings hide nothing", async () => {
  const rig = await createWorktreeRig();
  write(rig.checkout, ".git/info/attributes", "* diff=own");
  git(rig.checkout, "config", "diff.own.textconv", "echo converted");
  git(rig.checkout, "config", "diff.external", "echo external");
  git(rig.checkout, "config", "status.showUntrackedFiles", "no");
  const { change, diff } = await rig.run(`save a; touch stray
    git replace HEAD $(git commit-tree -p main -m Nothing main^{tree})`);
  expect(change).toMatchObject({ filesChanged: 1, uncommittedFiles: ["stray"] });
  expect(diff).toMatch(/\n\+a\n$/);
});

test.each([
  ["local", "refs/heads/main"],
  ["remote", "refs/remotes/origin/main"],
  [undefined, "refs/remotes/origin/main"],
] as const)("with mergesInto %s, the start and the target are %s", async (mergesInto, ref) => {
  const rig = await createWorktreeRig({ cloned: true });
  commit(rig.checkout, "unpushed");
  commit(rig.upstream, "pushed");
  const { change } = await rig.run("true", { mergesInto });
  const tip = git(rig.checkout, "rev-parse", ref);
  expect(change).toMatchObject({ target: "main", head: tip, targetCommit: tip });
  expect(change?.remoteId).toHaveLength(64);

  const newer = commit(mergesInto === "local" ? rig.checkout : rig.upstream, "newer");
  const { log } = await rig.run("cat", { mergesInto, spec: { wakeReason: "merge_conflict" } });
  expect(log).toContain(`git merge --no-edit '${ref}'`);
  expect(git(rig.checkout, "rev-parse", ref)).toBe(newer);
});

test("a child's target is its parent's branch, and a tag or a missing branch is no target", async () => {
  const rig = await createWorktreeRig();
  git(rig.checkout, "tag", "v1");
  git(rig.checkout, "branch", "parent");
  const strategy = { baseRef: "v1" };
  expect((await rig.run("save a", { strategy })).change).toMatchObject({ target: null, ahead: 1 });
  for (const [parentBranch, target] of [
    ["parent", "parent"],
    ["gone", null],
  ]) {
    expect((await rig.run("true", { parentBranch })).change).toMatchObject({ target, ahead: 1 });
  }
});

test("a prompt names only the blockers whose commits the branch lacks", async () => {
  const rig = await createWorktreeRig();
  const unmergedBlockers = [
    { identifier: "APP-7", branch: "seven", head: git(rig.checkout, "rev-parse", "HEAD") },
    { identifier: "APP-8", branch: "eight", head: "8".repeat(40) },
  ];
  const { log } = await rig.run("cat", { spec: { unmergedBlockers } });
  expect(log).toContain("APP-8: the branch eight");
  expect(log).not.toContain("APP-7");
});

test("a reviewer is shown the change, and neither verify nor finishCommand follows it", async () => {
  const rig = await createWorktreeRig();
  await rig.run("save a");
  const { log, verification } = await rig.run("cat", {
    verify: { command: "true" },
    strategy: { finishCommand: "true" },
    spec: { role: "reviewer" },
  });
  expect(log).toMatch(/1 commit, 1 file.*- Add a.*- a \(\+1 -0\)/s);
  expect(log).not.toContain("Running");
  expect(verification).toBeUndefined();
});

describeWith("bubblewrap", "in a sandbox", () => {
  test("verify and the content filters that `git status` runs are confined", async () => {
    const rig = await createWorktreeRig();
    const outside = join(rig.checkout, "outside");
    git(rig.checkout, "config", "filter.own.clean", `touch ${outside} 2>/dev/null; cat`);
    const { change, verification } = await rig.run(
      "echo 'a filter=own' > .gitattributes; git add .; save a; touch -d 2001-01-01 a",
      { isSandboxed: true, verify: { command: `touch ${outside}; test -e a` } },
    );
    expect(change).toMatchObject({ ahead: 1, uncommitted: 0 });
    expect(verification).toMatchObject({ passed: true, head: change?.head });
    expect(existsSync(outside)).toBe(false);
  });
});
