import { createHash } from "node:crypto";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { publish } from "../../lib/github/pull-request/publish.js";
import { git, scratchDirectory } from "../support/scratch.js";
import { describeWith } from "../support/tools.js";
import { useBridge } from "./support/bridged.js";
import { createCheckout } from "./support/remote.js";

const setUpBridge = useBridge();

async function setUp({ title = "Fix it" } = {}) {
  const { wl, github } = await setUpBridge();
  const root = scratchDirectory();
  const checkout = createCheckout(root, github);
  const cwd = join(root, "worktree");
  git(checkout, "worktree", "add", "-b", "work", cwd);
  const issue = await wl.client.createIssue({ title, externalUrl: github.open().url });
  const said: string[] = [];
  const job = { issue: issue.id, cwd, branch: "work", baseRef: "main", remote: "origin" };
  const talk = { client: wl.client, apiUrl: github.url, say: (line) => void said.push(line) };
  return {
    ...{ wl, github, issue, checkout, cwd, said },
    run: (more = {}) => publish({ ...job, ...talk, summary: "Did it.", ...more }),
    commit(where = cwd) {
      git(where, "commit", "--allow-empty", "--message", crypto.randomUUID());
      return git(where, "rev-parse", "HEAD");
    },
    pushed: () => git(github.remote, "for-each-ref", "--format=%(objectname)", "refs/heads/work"),
  };
}

describe("wakelock pull-request", () => {
  test("pushes, opens a draft and records its URL, and a repeat changes nothing", async () => {
    const { wl, github, issue, run, commit, pushed } = await setUp({ title: "t".repeat(500) });
    const tip = commit();
    const url = await run({ summary: "Ask @octocat." });
    expect(await run({ summary: "Ask @octocat." })).toBe(url);
    expect(pushed()).toBe(tip);
    expect(github.pulls()).toMatchObject([
      { url, pull: { draft: true, head: "acme:work", head_repo: "", base: "main" } },
    ]);
    expect(github.pulls()[0].body).toMatch(/Closes #1\..*Ask @\u200boctocat/s);
    expect(github.writes()).toHaveLength(1);
    expect((await wl.client.getIssue(issue.id)).pullRequestUrl).toBe(url);
  });

  test("names a fork in the same organisation, which its owner alone would not", async () => {
    const { github, cwd, run, commit } = await setUp();
    const host = scratchDirectory();
    mkdirSync(join(host, "acme"));
    symlinkSync(github.remote, join(host, "acme/fork.git"));
    // This stands in for ssh, and runs git's command in a local folder.
    git(cwd, "config", "core.sshCommand", `sh -c 'cd ${host} && eval "$2"' ssh`);
    git(cwd, "config", "ssh.variant", "simple");
    git(cwd, "remote", "set-url", "--push", "origin", "localhost:acme/fork.git");
    commit();
    await run();
    expect(github.pulls()).toMatchObject([{ pull: { head: "acme:work", head_repo: "acme/fork" } }]);
  });

  test("updates the same pull request after a later run", async () => {
    const { github, run, commit, pushed } = await setUp();
    commit();
    await run();
    const tip = commit();
    await run({ summary: `Renamed. ${"x".repeat(70_000)}` });
    expect(pushed()).toBe(tip);
    expect(github.pulls()).toMatchObject([{ body: expect.stringMatching(/Did it.*Renamed/s) }]);
  });

  test.each([
    ["the local base is behind", (checkout) => git(checkout, "reset", "--hard", "HEAD~")],
    [
      "the local base is not pushed",
      (checkout) => git(checkout, "push", "-f", "origin", "HEAD~:main"),
    ],
  ])("does nothing without commits, also when %s", async (_name, diverge) => {
    const { github, checkout, cwd, run, commit, pushed, said } = await setUp();
    git(cwd, "merge", commit(checkout));
    git(checkout, "push", "origin", "main");
    diverge(checkout);
    expect(await run()).toBeUndefined();
    expect([pushed(), github.requests]).toEqual(["", []]);
    expect(said.join()).toContain("no new commits");
  });

  test("says once on the issue that work is uncommitted, and leaves it alone", async () => {
    const { wl, issue, cwd, run, said } = await setUp();
    writeFileSync(join(cwd, "forgotten.txt"), "work");
    await run({ runId: issue.id });
    await run({ runId: issue.id });
    expect(said[0]).toContain("forgotten.txt");
    const { items } = await wl.client.listComments(issue.id);
    expect(items).toMatchObject([{ body: expect.stringContaining("1 file has uncommitted") }]);
    expect(git(cwd, "status", "--porcelain")).toBe("?? forgotten.txt");
  });

  test("never overwrites what someone else pushed, whatever git is configured to do", async () => {
    const { github, checkout, run, commit, pushed } = await setUp();
    git(checkout, "config", "remote.origin.push", "+refs/heads/*:refs/heads/*");
    commit();
    await run();
    const identity = ["-c", "user.name=Other", "-c", "user.email=other@example.com"];
    const theirs = git(
      github.remote,
      ...identity,
      "commit-tree",
      "-p",
      "work",
      "-m",
      "More",
      "work^{tree}",
    );
    git(github.remote, "update-ref", "refs/heads/work", theirs);
    expect(await run()).toBe(github.pulls()[0].url);
    commit();
    await expect(run()).rejects.toThrow(/never force-pushes.*git pull --no-rebase origin work/);
    expect(pushed()).toBe(theirs);
  });

  test("opens another after a squash merge only for new commits", async () => {
    const { github, run, commit, pushed } = await setUp();
    commit();
    const first = await run();
    github.pulls()[0].merge();
    git(github.remote, "branch", "-D", "work");
    expect([await run(), pushed()]).toEqual([first, ""]);
    commit();
    expect(await run()).toBe(github.pulls()[1].url);
  });

  test.each([
    ["next", "next"],
    ["v1", "main"],
  ])("targets, for a branch from %s, the branch %s", async (baseRef, base) => {
    const { github, checkout, run, commit } = await setUp();
    git(checkout, "push", "origin", "main:next");
    git(checkout, "tag", "v1");
    commit();
    await run({ baseRef });
    expect(github.pulls()[0].pull.base).toBe(base);
  });

  test.each([
    ["a reply is lost", { status: 502, landed: true }],
    ["a rate limit is met", { status: 403, headers: { "retry-after": "1" } }],
  ])("makes one pull request when %s", async (_name, fault) => {
    const { github, run, commit } = await setUp();
    github.intercept = ({ method }) =>
      method === "POST" && github.writes().length === 1 ? fault : undefined;
    commit();
    expect([await run()]).toEqual(github.pulls().map(({ url }) => url));
  });

  test("opens an ordinary pull request where the plan has no drafts", async () => {
    const { github, run, commit, said } = await setUp();
    github.allowsDrafts = false;
    commit();
    await run();
    expect(github.pulls()).toMatchObject([{ pull: { draft: false } }]);
    expect(said.join()).toContain("no draft pull requests");
  });

  test("gives git the token for GitHub's own host, and for no other", async () => {
    const { github, checkout, run, commit } = await setUp();
    commit();
    git(checkout, "remote", "set-url", "origin", `${github.url}/acme/app.git`);
    await expect(run()).rejects.toThrow("Authentication failed");
    expect(github.gitLogins).toEqual([`x-access-token:${github.token}`]);
    const { github: other } = await setUpBridge();
    git(checkout, "remote", "set-url", "origin", `${other.url}/acme/app.git`);
    await expect(run()).rejects.toThrow("git ls-remote");
    expect(other.gitLogins).toEqual([]);
  });

  test("refuses the default branch, stray commits and a missing remote, with the fix", async () => {
    const { github, checkout, cwd, run, commit } = await setUp();
    const before = git(github.remote, "rev-parse", "main");
    commit(checkout);
    const onMain = { cwd: checkout, branch: undefined, baseRef: undefined };
    await expect(run(onMain)).rejects.toThrow("Refusing to push straight to main");
    expect(git(github.remote, "rev-parse", "main")).toBe(before);
    commit();
    await expect(run({ remote: "upstream" })).rejects.toThrow("pass --remote");
    git(cwd, "switch", "--detach");
    commit();
    await expect(run()).rejects.toThrow("HEAD has commits that are not on work");
  });
});

describeWith("git-lfs", "wakelock pull-request with Git LFS", () => {
  test("uploads the files, though no hook does", async () => {
    const { github, cwd, run, commit } = await setUp();
    git(cwd, "lfs", "install", "--local");
    git(cwd, "remote", "set-url", "origin", `file://${github.remote}`);
    git(cwd, "lfs", "track", "*.bin");
    writeFileSync(join(cwd, "model.bin"), "weights");
    git(cwd, "add", ".");
    commit();
    git(cwd, "config", "core.hooksPath", "/dev/null");
    await run();
    const id = createHash("sha256").update("weights").digest("hex");
    const object = join(github.remote, "lfs/objects", id.slice(0, 2), id.slice(2, 4), id);
    expect(existsSync(object)).toBe(true);
  });
});
