import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scripted } from "../support/installation.js";
import { volume } from "./deploy.js";
import { onVolume, podGit, useCluster } from "./rig.js";

const commit = `touch "$WAKELOCK_ISSUE_IDENTIFIER"; git add .; git commit --message Work`;
/** It notes each place where it finds the credential. Its own text must not be one of them. */
const check = `echo "$(hostname) $(env | grep -c 'push-[c]redential') \\
$(grep -rls 'push-[c]redential' /data /run /tmp /proc/[0-9]*/environ | wc -l)" >> "$CONTROL/verified"
test ! -e broken`;

const wl = useCluster(
  (repoUrl) => ({
    agents: {
      coder: scripted(`if [ -e broken ]; then rm broken; fi; hold; ${commit}`, {
        environment: "cluster",
      }),
    },
    projects: {
      pushed: {
        workspace: { repoUrl },
        verify: { command: check },
        merge: { when: "verified", push: true, env: { PUSH_TOKEN: { fromEnv: "PUSH_TOKEN" } } },
      },
      local: { workspace: { cwd: "/src/local", repoUrl }, merge: { when: "requested" } },
    },
  }),
  { store: "aws", env: { PUSH_TOKEN: "push-credential" } },
);

const lines = (name: string) => readFileSync(join(wl.control, name), "utf8").trim().split("\n");

test("pods verify, merge and push, and only the push has its credential", async () => {
  const hook = '#!/bin/sh\ntest "$PUSH_TOKEN" = "push-""credential"\n';
  writeFileSync(join(wl.origin, "hooks/pre-receive"), hook, { mode: 0o755 });
  // They start together, so both find that there is no clone yet.
  const [good, mended] = await Promise.all([1, 2].map(() => wl.create("coder", "pushed")));
  wl.release(await wl.started(good!));
  wl.release(await wl.started(mended!), "touch broken");
  wl.release(await wl.started(mended!, 2));
  for (const issue of [good!, mended!]) await wl.issue(issue, "done");

  expect(podGit(wl.origin, "ls-tree", "--name-only", "main").split("\n").sort()).toEqual(
    [good!.identifier, mended!.identifier, "README.md"].sort(),
  );
  const runs = await wl.runs();
  expect(runs.flatMap(({ error }) => error?.code ?? [])).toEqual(["verification_failed"]);
  expect(runs.filter(({ kind }) => kind === "merge")).toHaveLength(2);
  expect(lines("verified").sort()).toEqual(runs.map(({ pod }) => `${pod!.name} 0 0`).sort());
});

test("a child is merged into its parent's worktree, and the parent into the clone", async () => {
  wl.releaseAll();
  const parent = await wl.create("coder", "local");
  await wl.issue(parent, "in_review");
  const child = await wl.create("coder", "local", { parent: parent.id });
  await wl.issue(child, "in_review");

  expect(await wl.cli("merge", child.identifier, "--wait")).toMatchObject({ code: 0 });
  expect(onVolume(RegExp(`/${parent.identifier}/${child.identifier}$`))).toHaveLength(1);
  await wl.settled(1, parent);
  expect(await wl.cli("merge", parent.identifier, "--wait")).toMatchObject({ code: 0 });
  const clone = join(volume, onVolume(/\/local\/\.git$/)[0]!, "..");
  expect(podGit(clone, "ls-files").split("\n")).toEqual(
    expect.arrayContaining([parent.identifier, child.identifier]),
  );
  expect(podGit(clone, "status", "--porcelain")).toBe("");
});
