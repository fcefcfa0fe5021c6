import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRepository } from "../../../lib/runner/git/repository.js";
import { RemoteTarget } from "../../../lib/runner/merge/remote-target.js";
import { git } from "../../support/scratch.js";
import { commit, write } from "../../support/site.js";
import { createMergeRig, once } from "./rig.js";

/** Runs `script` in place of the push that is not a dry run. */
const onPush = (script: string) => `case "$*" in *--dry-run*) ;; *" push "*) ${script};; esac`;

test("pushes, and updates only the remote-tracking ref", async () => {
  const rig = await createMergeRig({ push: true });
  git(rig.checkout, "config", "remote.origin.fetch", "+refs/heads/other:refs/remotes/origin/other");
  write(rig.checkout, ".git/hooks/pre-push", "#!/bin/sh\nexit 1\n", 0o755);
  expect((await rig.merge()).merge).toMatchObject({ outcome: "merged", commit: rig.tip() });
  expect(git(rig.checkout, "rev-parse", "origin/main", "main")).toBe(`${rig.tip()}\n${rig.start}`);
  expect(existsSync(join(rig.checkout, "feature.txt"))).toBe(false);
  expect(rig.recorded[0].folder).toBe(null);
});

test("does not restore a commit that someone removed", async () => {
  const rig = await createMergeRig({ push: true });
  commit(rig.checkout, "removed.txt");
  git(rig.checkout, "push", "origin", "main");
  const onRecord = once(() => git(rig.remote, "update-ref", "refs/heads/main", rig.start));
  expect((await rig.merge({ onRecord })).merge.outcome).toBe("merged");
  expect(git(rig.remote, "ls-tree", "--name-only", "main")).toBe("README.md\nfeature.txt");
});

test("does not push a commit that does not descend from the target", async () => {
  const rig = await createMergeRig({ push: true });
  const oldTarget = commit(rig.checkout, "kept.txt");
  git(rig.checkout, "push", "origin", "main");
  const repository = await openRepository(rig.createContext(), rig.checkout);
  const target = new RemoteTarget(repository, "main", undefined, {});
  await target.fetch();
  expect((await target.move({ oldTarget, commit: rig.head() })).outcome).toBe("refused");
  expect(rig.tip()).toBe(oldTarget);
});

test("gives the remote's words for a refusal, redacted", async () => {
  const rig = await createMergeRig({ push: true });
  const hook = '#!/bin/sh\necho "main is protected from $PUSH_TOKEN"\nexit 1\n';
  write(rig.remote, "hooks/pre-receive", hook, 0o755);
  const { merge } = await rig.merge({
    remoteEnv: { PUSH_TOKEN: "dummy-token" },
    onRecord: (_, context) => context.redactor.add("dummy-token"),
  });
  expect(merge.outcome).toBe("refused");
  expect(merge.message).toMatch(/main is protected from \[redacted\].*wakelock pull-request/s);
});

test("a remote that can be read and not written is a refusal", async () => {
  const rig = await createMergeRig({ push: true });
  git(rig.checkout, "config", "remote.origin.receivepack", "echo Permission denied >&2; false");
  expect((await rig.merge()).merge.message).toContain("Permission denied");
});

test("finds that a push landed though its answer was lost", async () => {
  const rig = await createMergeRig({ push: true });
  rig.wrapGit(onPush('$GIT "$@" >/dev/null; exit 128'));
  expect((await rig.merge()).merge).toMatchObject({ outcome: "merged", commit: rig.tip() });
  expect(rig.recorded).toHaveLength(1);
});

test("has no result while a push may still land", async () => {
  const rig = await createMergeRig({ push: true });
  rig.wrapGit(onPush("exit 128"));
  expect(await rig.merge()).toEqual({
    ending: { outcome: "transient", message: expect.stringContaining("cut short") },
  });
});

test("does not answer a check from what was last fetched", async () => {
  const rig = await createMergeRig({ push: true });
  renameSync(rig.remote, `${rig.remote}.away`);
  expect(await rig.merge({ spec: { checkOnly: true } })).toEqual({
    ending: { outcome: "transient", message: expect.stringContaining("Could not reach origin") },
  });
});

test("uploads the files of Git LFS", async () => {
  const rig = await createMergeRig({ push: true });
  git(rig.checkout, "remote", "set-url", "origin", `file://${rig.remote}`);
  git(rig.checkout, "lfs", "install", "--local");
  commit(rig.worktree, ".gitattributes", "*.bin filter=lfs\n");
  commit(rig.worktree, "model.bin");
  expect((await rig.merge()).merge.outcome).toBe("merged");
  expect(readdirSync(join(rig.remote, "lfs/objects"))).toHaveLength(1);
});

test("a connection that fails before the push is an outage, and a denied fetch is not", async () => {
  const rig = await createMergeRig({ push: true });
  const fails = (key: string, words: string) =>
    git(rig.checkout, "config", `remote.origin.${key}`, `echo ${words} >&2; false`);
  fails("receivepack", "Connection reset by peer");
  expect((await rig.merge()).ending).toMatchObject({ outcome: "transient" });
  fails("uploadpack", "Permission denied");
  expect((await rig.merge()).merge).toMatchObject({ outcome: "refused" });
});

test("a full disk of the remote is no shortage of the runner", async () => {
  const rig = await createMergeRig({ push: true });
  write(rig.remote, "hooks/pre-receive", "#!/bin/sh\necho No space left on device; false", 0o755);
  expect((await rig.merge()).merge).toMatchObject({ outcome: "refused" });
});
