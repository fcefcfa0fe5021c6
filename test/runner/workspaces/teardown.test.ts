import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createRepository, git } from "../../support/scratch.js";
import { commit, createMachine, type SiteOptions, write } from "../../support/site.js";

/** Runs the script in a worktree, tears that down, and gives ways to look for the work. */
async function afterTeardown(script: string, options?: SiteOptions) {
  const machine = await createMachine();
  const library = createRepository(join(machine.top, "library"));
  git(machine.top, "config", "--file", "home/.gitconfig", "protocol.file.allow", "always");
  await machine.run(script, { ...options, env: { LIBRARY: library } });
  const { savedRef = "" } = await machine.tearDown(options);
  expect(existsSync(machine.pathOf())).toBe(false);
  expect(git(machine.checkout, "worktree", "list").split("\n")).toHaveLength(1);
  expect(machine.savedRefs()).toEqual([savedRef]);
  const saved = join(machine.root, "saved");
  return {
    ...machine,
    savedRef,
    file: (name: string) => git(machine.checkout, "show", `${savedRef}:${name}`),
    files: () => git(machine.checkout, "ls-tree", "-rz", "--name-only", savedRef).split("\0"),
    history: () => git(machine.checkout, "log", "--patch", "-m", savedRef),
    aside: (name: string) => join(saved, readdirSync(saved)[0]!, name),
  };
}

describe("teardown saves", () => {
  test("edits, untracked files and a detached commit, and keeps the branch", async () => {
    const left = await afterTeardown(`
      echo node_modules > .gitignore; git add .; git commit -m "On the branch"
      git switch --detach; git commit --allow-empty -m Detached
      echo edited > README.md
      mkdir -p deep/er node_modules; echo new > "deep/er/ünï cödé *"; touch node_modules/junk`);
    expect(left.files()).toEqual([".gitignore", "README.md", "deep/er/ünï cödé *", ""]);
    expect(left.file("README.md")).toBe("edited");
    expect(git(left.checkout, "log", "-1", "--format=%s", `${left.savedRef}^`)).toBe("Detached");
    expect(git(left.checkout, "log", "-1", "--format=%s", "APP-1-fix")).toBe("On the branch");
  });

  test("just HEAD of a clean worktree", async () => {
    const left = await afterTeardown("git commit --allow-empty -m Done");
    const [saved, branch] = git(left.checkout, "rev-parse", left.savedRef, "APP-1-fix").split("\n");
    expect(saved).toBe(branch);
  });

  test.each([
    ["only staged", "echo precious > a; git add a; echo other > a"],
    ["added by force", "echo a > .gitignore; echo precious > a; git add --force a"],
    [
      "committed on no branch and then left",
      "git switch --detach; echo precious > a; git add a; git commit -m A; git switch -",
    ],
    [
      "assumed unchanged",
      "git update-index --assume-unchanged README.md; echo precious > README.md",
    ],
    [
      "marked skip-worktree",
      "git update-index --skip-worktree README.md; echo precious > README.md",
    ],
    ["outside a sparse checkout", "git sparse-checkout set src; mkdir lib; echo precious > lib/a"],
    ["beside a broken index", 'echo precious > a; echo junk > "$(git rev-parse --git-path index)"'],
    ["beside index.lock", 'echo precious > a; touch "$(git rev-parse --git-path index.lock)"'],
    ["on an orphan branch", "git switch --orphan fresh; echo precious > a"],
    ["in a worktree whose .git file has gone", "echo precious > a; rm .git"],
    [
      "stashed by a rebase that stopped at a conflict",
      `git switch -c other; echo one > a; git add a; git commit -m One; git switch -
       echo two > a; git add a; git commit -m Two
       echo precious > README.md; git rebase --autostash other || true`,
    ],
    [
      "in a file that a filter would strip",
      `git config filter.strip.clean true; git config filter.strip.required true
       echo "a filter=strip" > .gitattributes; echo precious > a`,
    ],
  ])("what is %s", async (_, script) => {
    expect((await afterTeardown(script)).history()).toContain("+precious");
  });

  test("what the teardown command deletes, and what it writes", async () => {
    const teardownCommand = "git clean --force; echo dumped > dump.sql";
    const left = await afterTeardown("echo precious > a", { strategy: { teardownCommand } });
    expect(left.history()).toContain("+precious");
    expect(left.file("dump.sql")).toBe("dumped");
  });

  test("the detached commit of a worktree whose folder has gone", async () => {
    const left = await afterTeardown(
      'git switch --detach; git commit --allow-empty -m Detached; rm -r "$PWD"',
    );
    expect(left.history()).toContain("Detached");
  });
});

describe("teardown moves aside, whole,", () => {
  test("nested repositories, with or without a commit", async () => {
    const left = await afterTeardown(`
      git clone "$LIBRARY" vendor/lib; git -C vendor/lib commit --allow-empty -m Unpushed
      git init "new [one]"; echo draft > "new [one]/a"; echo outer > vendor/b
      mkdir src; touch src/c; git add src; git -C src init; git -C src commit --allow-empty -m In`);
    expect(git(left.aside("vendor/lib"), "log", "-1", "--format=%s")).toBe("Unpushed");
    expect(git(left.aside("src"), "log", "-1", "--format=%s")).toBe("In");
    expect(readFileSync(left.aside("new [one]/a"), "utf8")).toBe("draft\n");
    expect(left.file("vendor/b")).toBe("outer");
  });

  test("a nested repository whose own files the outer one would ignore", async () => {
    const left = await afterTeardown(`
      echo "*.log" > .gitignore; git init runs/one; cd runs/one
      touch a.log; git add a.log; git commit -m Unpushed`);
    expect(git(left.aside("runs/one"), "log", "--format=%s")).toBe("Unpushed");
  });

  test("a submodule in a folder that is otherwise ignored", async () => {
    const left = await afterTeardown(`
      git submodule add "$LIBRARY" vendor/lib; echo vendor > .gitignore; git add .gitignore
      git commit -m "Add it"; git -C vendor/lib commit --allow-empty -m Unpushed; echo new > a`);
    expect(git(left.aside("vendor/lib"), "log", "-1", "--format=%s")).toBe("Unpushed");
    expect(left.file("a")).toBe("new");
  });

  test("a submodule with commits and edits, and a submodule of its own", async () => {
    const left = await afterTeardown(`
      git submodule add "$LIBRARY" deps/lib; git commit -m "Add it"; cd deps/lib
      git submodule add "$LIBRARY" inner; git commit -m Outer; echo edited > README.md
      git -C inner commit --allow-empty -m Inner`);
    expect(git(left.aside("deps/lib"), "log", "-1", "--format=%s")).toBe("Outer");
    expect(git(left.aside("deps/lib"), "diff", "README.md")).toContain("+edited");
    expect(git(left.aside("deps/lib/inner"), "log", "-1", "--format=%s")).toBe("Inner");
  });

  test("the commits of a submodule that was removed", async () => {
    const left = await afterTeardown(`
      git submodule add "$LIBRARY" lib; git commit -m "Add it"
      git -C lib commit --allow-empty -m Unpushed; git submodule deinit --force lib`);
    expect(git(left.aside(".git-modules/lib"), "log", "-1", "--format=%s")).toBe("Unpushed");
  });

  test("files in the folder of a submodule that was never fetched", async () => {
    const left = await afterTeardown(`
      git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),lib"
      mkdir lib; echo precious > lib/a`);
    expect(existsSync(left.aside("lib/a"))).toBe(true);
  });

  test("a worktree that the agent made inside its own", async () => {
    const machine = await createMachine();
    await machine.run("git worktree add -b side trees/side; echo precious > trees/side/a");
    await machine.tearDown();
    const [kept] = readdirSync(join(machine.root, "saved"));
    expect(existsSync(join(machine.root, "saved", kept!, "trees/side/a"))).toBe(true);
  });

  test("a repository that took the worktree's place", async () => {
    const left = await afterTeardown("rm .git; git init; git add .; git commit -m Mine");
    expect(git(left.aside(""), "log", "--format=%s")).toBe("Mine");
  });

  test("a worktree whose checkout has gone", async () => {
    const machine = await createMachine();
    await machine.run("echo precious > a");
    rmSync(machine.checkout, { recursive: true });
    expect(await machine.tearDown()).toEqual({});
    const [kept] = readdirSync(join(machine.root, "saved"));
    expect(existsSync(join(machine.root, "saved", kept!, "a"))).toBe(true);
  });
});

describe("teardown keeps", () => {
  test("a worktree whose teardown command fails, until it is mended", async () => {
    const machine = await createMachine();
    await machine.run("touch a");
    const failing = machine.tearDown({ strategy: { teardownCommand: "echo in use; exit 1" } });
    await expect(failing).rejects.toThrow("in use");
    expect(await machine.run("ls")).toBe("README.md\na");
    await machine.tearDown();
    expect(existsSync(machine.pathOf())).toBe(false);
  });

  test("a worktree that its user has locked", async () => {
    const machine = await createMachine();
    await machine.run("git worktree lock .");
    await expect(machine.tearDown()).rejects.toThrow("git worktree unlock");
  });

  test("a worktree with a file that git refuses", async () => {
    const machine = await createMachine();
    await machine.run("echo precious > GIT~1");
    await expect(machine.tearDown()).rejects.toThrow("could not be saved");
    expect(existsSync(join(machine.pathOf(), "GIT~1"))).toBe(true);
  });

  test("a worktree whose ref cannot be written", async () => {
    const machine = await createMachine();
    await machine.run("touch a; git update-ref refs/wakelock HEAD");
    await expect(machine.tearDown()).rejects.toThrow("git update-ref failed");
    expect(existsSync(join(machine.pathOf(), "a"))).toBe(true);
  });

  test("a shared folder, and the record of a worktree on a disk that is not mounted", async () => {
    const machine = await createMachine();
    git(machine.checkout, "worktree", "add", "../usb");
    rmSync(join(machine.top, "usb"), { recursive: true });
    await machine.run("true");
    await machine.tearDown();
    await expect(machine.tearDown({ kind: "shared" })).rejects.toThrow("never removed");
    expect(git(machine.checkout, "worktree", "list")).toContain("usb");
  });
});

test("teardown can be repeated, and the issue can be reopened on its branch", async () => {
  const left = await afterTeardown("git commit --allow-empty -m Done");
  expect(await left.tearDown()).toEqual({});
  expect(await left.run("git log -1 --format=%s")).toBe("Done");
});

test("the runner's own git runs nothing that an agent left", async () => {
  const machine = await createMachine();
  const proof = join(machine.top, "executed");
  const script = write(machine.top, "script", `#!/bin/sh\ntouch ${proof}\n`, 0o755);
  commit(machine.checkout, "tools/keep");
  await machine.run(`
    for name in post-checkout post-index-change reference-transaction; do
      cp ${script} tools/$name
    done
    git init nested; cd nested; echo "* filter=own" > .gitattributes; git add .; git commit -m A; cd ..
    git add .; git commit -m Tools; touch nested/.gitattributes
    git -C nested config filter.own.clean ${script}
    git init --bare decoy; git -C decoy config core.fsmonitor ${script}
    echo "$PWD/decoy" > "$(git rev-parse --git-dir)/commondir"; echo "gitdir: decoy" > .git`);
  git(machine.checkout, "config", "core.hooksPath", "tools");
  git(machine.checkout, "config", "core.fsmonitor", "tools/post-checkout");
  await machine.open({ name: "APP-2", parentBranch: "APP-1-fix" });
  await machine.tearDown();
  expect(existsSync(proof)).toBe(false);
});
