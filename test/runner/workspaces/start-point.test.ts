import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { git } from "../../support/scratch.js";
import { commit, createMachine, write } from "../../support/site.js";

const head = "git rev-parse HEAD";

test("by default a worktree starts from the remote's default branch as it is now", async () => {
  const machine = await createMachine({ cloned: true });
  commit(machine.checkout, "unpushed");
  git(machine.upstream, "switch", "--create", "trunk");
  const tip = commit(machine.upstream, "news");
  expect(await machine.run(head)).toBe(tip);
});

test("somebody else's fetch, holding the remote's ref, does not keep a worktree from starting", async () => {
  const machine = await createMachine({ cloned: true });
  write(machine.checkout, ".git/refs/remotes/origin/main.lock");
  const tip = commit(machine.upstream, "news");
  expect(await machine.run(head)).toBe(tip);
});

test("without a remote it starts from HEAD", async () => {
  const machine = await createMachine();
  git(machine.checkout, "switch", "--create", "topic");
  const tip = commit(machine.checkout, "topic");
  expect(await machine.run(head)).toBe(tip);
});

test("with the remote out of reach it starts from the last fetch, and says so", async () => {
  const machine = await createMachine({ cloned: true });
  const fetched = git(machine.checkout, "rev-parse", "HEAD");
  commit(machine.checkout, "unpushed");
  rmSync(machine.upstream, { recursive: true });
  expect(await machine.run(head)).toBe(fetched);
  expect(machine.log()).toContain("Could not reach origin");
});

test("a plain branch name means the remote's, unless the local one is simply ahead", async () => {
  const machine = await createMachine({ cloned: true });
  const from = (name: string, baseRef: string) =>
    machine.run(head, { name, strategy: { baseRef } });
  const pushed = git(machine.upstream, "rev-parse", "HEAD");
  const ahead = commit(machine.checkout, "unpushed");
  expect(await from("APP-1", "main")).toBe(ahead);
  expect(await from("APP-2", "origin/main")).toBe(pushed);
  const diverged = commit(machine.upstream, "news");
  expect(await from("APP-3", "main")).toBe(diverged);
});

test("a tag that is only on the remote is fetched", async () => {
  const machine = await createMachine({ cloned: true });
  const tagged = commit(machine.upstream, "release");
  git(machine.upstream, "tag", "--annotate", "--message", "Two", "v2");
  commit(machine.upstream, "later");
  expect(await machine.run(head, { strategy: { baseRef: "v2" } })).toBe(tagged);
});

test("the error for a baseRef that cannot be fetched quotes git", async () => {
  const machine = await createMachine({ cloned: true });
  await expect(machine.open({ strategy: { baseRef: "mian" } })).rejects.toThrow(
    /git fetch said: .*mian/,
  );
});

test("a baseRef that names nothing fails the run", async () => {
  const machine = await createMachine({ cloned: true });
  for (const baseRef of ["mian", "origin/mian", "--all", "main:other"]) {
    await expect(machine.open({ strategy: { baseRef } })).rejects.toThrow(
      `baseRef "${baseRef}" is not a branch, tag or commit`,
    );
  }
});

test("a child starts from its parent's branch, or from the base if that has gone", async () => {
  const machine = await createMachine({ cloned: true });
  const tip = await machine.run(`git commit --quiet --allow-empty -m Parent; ${head}`);
  expect(await machine.run(head, { name: "APP-2", parentBranch: "APP-1-fix" })).toBe(tip);
  expect(await machine.run(head, { name: "APP-3", parentBranch: "merged" })).toBe(
    git(machine.upstream, "rev-parse", "HEAD"),
  );
});
