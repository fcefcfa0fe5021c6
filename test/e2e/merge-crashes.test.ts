/** A real runner gets SIGKILL at each step of a merge, and another starts on its data directory. */
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { type Installation, install, scripted } from "../support/installation.js";
import { addRemote, createRepository, git } from "../support/scratch.js";
import { write } from "../support/site.js";

/** Where the runner is killed: the name that `halt` is called with, and whether main has moved. */
type Step = readonly [name: string, point: string, hasMoved: boolean];

const beforeTheMove: Step[] = [
  ["while it builds the candidate", "after commit-tree", false],
  ["while it checks out the scratch worktree", "writing scratch", false],
  ["while it verifies", "verify", false],
  ["while it removes the scratch worktree", "teardown", false],
];

const localSteps: Step[] = [
  ["while it reads the target", "before read-target", false],
  ...beforeTheMove,
  ["after it has recorded the candidate", "before merge", false],
  ["with half of the checkout's files written", "writing app", false],
  ["with ORIG_HEAD locked", "prepared ORIG_HEAD", false],
  ["with the files written and the branch locked", "prepared refs/heads/main", false],
  ["after the move", "after merge", true],
  ["before the finish", "finish", true],
];

const remoteSteps: Step[] = [
  ["while it fetches", "prepared refs/remotes/origin/main", false],
  ...beforeTheMove,
  ["after it has recorded the candidate", "before push", false],
  ["while the remote receives the push", "pre-receive", false],
  ["after the push has landed, before its answer", "post-receive", true],
  ["before the finish", "finish", true],
];

/**
 * `halt POINT` never returns at the point that the test has named, the first time that it gets there.
 * It is called around git's commands, and inside them from hooks and a content filter.
 */
function addHaltPoints(root: string, push: boolean) {
  const [app, bin] = [join(root, "app"), join(root, "bin")];
  const script = (path: string, text: string) => write(root, path, `#!/bin/sh\n${text}\n`, 0o755);
  script(
    "bin/halt",
    `[ "$*" = "$(cat ${root}/halt-at 2> /dev/null)" ] && mkdir ${root}/halted 2> /dev/null || exit 0
    while [ -d ${root} ]; do sleep 0.1; done`,
  );
  // The runner turns hooks off, so the wrapper adds its own after the runner's settings.
  script(
    "bin/git",
    `case "$*" in
      *" rev-parse "*" refs/heads/main^{commit}") step=read-target ;;
      *" commit-tree "*) step=commit-tree ;;
      *" merge --ff-only "*) step=merge ;;
      *" push "*) step=push ;;
    esac
    for word; do
      shift
      [ "$word" = core.hooksPath=/dev/null ] && word=core.hooksPath=${root}/hooks
      set -- "$@" "$word"
    done
    real=${git(root, "--exec-path")}/git
    [ "$step" ] || exec $real "$@"
    halt before $step && $real "$@" && halt after $step`,
  );
  script("hooks/reference-transaction", `while read -r _ _ ref; do ${bin}/halt "$1" "$ref"; done`);
  const place = `case "$PWD" in */wakelock-merge-*) echo scratch ;; *) basename "$PWD" ;; esac`;
  script("bin/smudge", `${bin}/halt writing "$(${place})"; cat`);
  git(app, "config", "filter.halt.smudge", `${bin}/smudge`);
  write(app, ".git/info/attributes", "b.txt filter=halt\n");
  for (const hook of push ? ["pre-receive", "post-receive"] : []) {
    script(`remote.git/hooks/${hook}`, `${bin}/halt ${hook}`);
  }
}

/** Passes a runner's calls on, except for the finish that it is to be killed before. */
async function startProxy({ url, root }: Installation) {
  const server = createServer((incoming, response) => {
    const point = join(root, "halt-at");
    const isHeld =
      incoming.url?.endsWith("/finish") && existsSync(point) && read(point) === "finish";
    if (isHeld) return void mkdirSync(join(root, "halted"), { recursive: true });
    const { method, headers } = incoming;
    const call = request(url + incoming.url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    );
    incoming.pipe(call.on("error", () => response.destroy()));
    response.on("close", () => call.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const read = (...path: string[]) => readFileSync(join(...path), "utf8");

function installMerging(store: "sqlite" | "aws", push: boolean) {
  const work = `echo changed > README.md; for name in a b c; do echo $name > $name.txt; done
    git add . && git commit -m Work`;
  return install({
    store,
    runner: false,
    config(root) {
      const app = createRepository(join(root, "app"));
      write(app, "notes.txt", "committed");
      git(app, "add", ".");
      git(app, "commit", "-m", "Add notes");
      if (push) addRemote(app, join(root, "remote.git"));
      addHaltPoints(root, push);
      const verify = { command: `${root}/bin/halt verify && test -e c.txt` };
      const workspaceStrategy = { teardownCommand: `${root}/bin/halt teardown` };
      const executionWorkspacePolicy = {
        defaultMode: "isolated_workspace",
        workspaceStrategy,
      } as const;
      return {
        agents: { coder: scripted(work) },
        projects: {
          app: { workspace: { cwd: "app" }, executionWorkspacePolicy, verify, merge: { push } },
        },
      };
    },
  });
}

describe.each([
  ["a checked-out branch", "sqlite", false, localSteps],
  ["a remote", "aws", true, remoteSteps],
] as const)("a merge into %s, on %s,", (_, store, push, steps) => {
  test.each(steps)("happens once if its runner is killed %s", async (_, point, hasMoved) => {
    const wl = await installMerging(store, push);
    const app = join(wl.root, "app");
    const target = push ? join(wl.root, "remote.git") : app;
    const env = { PATH: `${wl.root}/bin:${process.env.PATH}`, WAKELOCK_URL: await startProxy(wl) };
    const runner = await wl.spawnRunner({ env });
    const issue = await wl.client.createIssue({ title: "Work", project: "app", assignee: "coder" });
    const { change } = await wl.issue(issue, "in_review");

    // The target gets a commit that the branch lacks, and the user has work that is not committed.
    const other = git(
      target,
      "-c",
      "user.name=A",
      "-c",
      "user.email=a@example.com",
      "commit-tree",
      "-p",
      "main",
      "-m",
      "Other",
      "main^{tree}",
    );
    git(target, "update-ref", "refs/heads/main", other);
    write(app, "notes.txt", "edited");
    write(app, "staged.txt", "staged");
    git(app, "add", "staged.txt");
    write(app, "untracked.txt", "untracked");
    const [checkedOut, status] = [git(app, "rev-parse", "HEAD"), git(app, "status", "--short")];

    writeFileSync(join(wl.root, "halt-at"), point);
    await wl.client.mergeIssue(issue.id, {});
    await wl.eventually(`the merge to reach "${point}"`, () => existsSync(join(wl.root, "halted")));
    await runner.kill();
    const atTheKill = git(target, "rev-parse", "main");
    expect(atTheKill !== other).toBe(hasMoved);
    expect((await wl.client.getIssue(issue.id)).status).toBe("in_review");

    await wl.spawnRunner();
    await wl.issue(issue, "done");
    const [, ...merges] = await wl.settled(2, issue);
    // A result that was not acknowledged is on disk, and the next runner delivers it.
    expect(
      merges.map(({ status }) => status),
      merges.at(-1)?.error?.message,
    ).toEqual(point === "finish" ? ["succeeded"] : ["lost", "succeeded"]);
    const tip = git(target, "rev-parse", "main");
    expect(git(target, "log", "-1", "--format=%P", tip)).toBe(`${other} ${change!.head}`);
    if (hasMoved) expect(tip).toBe(atTheKill);
    expect(await wl.client.getIssue(issue.id)).toMatchObject({
      notice: null,
      change: { mergedCommit: tip, verified: true },
    });
    const { items: comments } = await wl.client.listComments(issue.id);
    expect(comments.filter(({ body }) => body.startsWith("Merged "))).toHaveLength(1);

    expect(git(app, "rev-parse", "HEAD")).toBe(push ? checkedOut : tip);
    expect(git(app, "rev-parse", push ? "origin/main" : "main")).toBe(tip);
    expect(git(app, "status", "--short")).toBe(status);
    expect(["notes", "staged", "untracked"].map((name) => read(app, `${name}.txt`))).toEqual([
      "edited",
      "staged",
      "untracked",
    ]);
    git(app, "fsck", "--no-dangling");
    const locks = readdirSync(join(app, ".git"), { recursive: true }).filter((path) =>
      /\.lock$/.test(`${path}`),
    );
    expect(locks).toEqual([]);
    const everything = [
      git(app, "worktree", "list"),
      git(app, "for-each-ref"),
      ...readdirSync(wl.root, { recursive: true }),
    ];
    expect(everything.filter((text) => text.includes("wakelock-merge-"))).toEqual([]);
  });
});
