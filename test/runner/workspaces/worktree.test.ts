import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { git } from "../../support/scratch.js";
import { commit, createMachine, write } from "../../support/site.js";
import { until } from "../../support/until.js";

const invalid = (words: string) => ({
  code: "workspace_validation_failed",
  message: expect.stringContaining(words),
});

describe("making a worktree", () => {
  test("twenty at once, from a remote branch that has just moved, all succeed", async () => {
    const machine = await createMachine({ cloned: true });
    const tip = commit(machine.upstream, "news");
    const visits = join(machine.top, "visits");
    git(
      machine.checkout,
      "config",
      "remote.origin.uploadpack",
      `echo >> ${visits}; git upload-pack`,
    );
    const names = Array.from({ length: 20 }, (_, index) => `APP-${index}`);
    const strategy = { baseRef: "origin/main" };
    const sites = await Promise.all(names.map((name) => machine.open({ name, strategy })));
    expect(sites.map(({ cwd }) => git(cwd, "status", "--porcelain=2", "--branch"))).toEqual(
      names.map((name) => `# branch.oid ${tip}\n# branch.head ${name}-fix`),
    );
    // Each asks the remote, and because they take turns only the first has anything to fetch.
    expect(readFileSync(visits)).toHaveLength(names.length + 1);
  });

  test("it is kept between runs, with its edits", async () => {
    const machine = await createMachine();
    await machine.run("echo half done > notes.txt");
    expect(await machine.run("cat notes.txt")).toBe("half done");
    expect(git(machine.checkout, "status", "--porcelain")).toBe("");
  });

  test("one that another installation made at the same path is neither used nor removed", async () => {
    const machine = await createMachine();
    await machine.run("echo half done > notes.txt");
    const other = { branch: "APP-1-other-work" };
    await expect(machine.open(other)).rejects.toMatchObject(
      invalid("made for the branch APP-1-fix"),
    );
    await machine.tearDown(other);
    expect(await machine.run("cat notes.txt")).toBe("half done");
  });

  test("a branch that exists is adopted", async () => {
    const machine = await createMachine();
    git(machine.checkout, "switch", "--create", "APP-1-fix");
    const tip = commit(machine.checkout, "begun");
    git(machine.checkout, "switch", "main");
    expect(await machine.run("git rev-parse HEAD")).toBe(tip);
  });

  test("a branch that is checked out elsewhere is refused, naming the folder", async () => {
    const machine = await createMachine();
    const elsewhere = join(machine.top, "my folder");
    git(machine.checkout, "worktree", "add", "-b", "APP-1-fix", elsewhere);
    await expect(machine.open()).rejects.toMatchObject(invalid(`checked out in ${elsewhere},`));
    git(elsewhere, "switch", "--detach");
    expect(await machine.run("git branch --show-current")).toBe("APP-1-fix");
  });

  test("an invalid branch name blames the template", async () => {
    const machine = await createMachine();
    for (const branch of ["a..b", "two words", "--force", "HEAD", "@{-1}", "x.lock", "x/"]) {
      await expect(machine.open({ branch })).rejects.toMatchObject(invalid("branchTemplate"));
    }
  });

  test("a checkout that is missing, no repository, empty or a subfolder is refused", async () => {
    const { top, checkout, home, open } = await createMachine();
    git(top, "init", "unborn");
    write(checkout, "packages/app/file");
    const cases = [
      [join(top, "typo"), "does not exist"],
      [home, "is not a git checkout"],
      [join(top, "unborn"), "has no commit"],
      [join(checkout, "packages/app"), `inside the repository ${checkout}`],
    ] as const;
    for (const [path, words] of cases) {
      const opening = open({ checkout: { path, repoUrl: null } });
      await expect(opening).rejects.toMatchObject(invalid(words));
    }
  });

  test("a folder in the way is left as it is", async () => {
    const machine = await createMachine();
    const file = write(machine.pathOf(), "mine.txt");
    await expect(machine.open()).rejects.toMatchObject(invalid("is not a worktree"));
    expect(existsSync(file)).toBe(true);
  });

  test("one that was deleted by hand is made again on its branch, and provisioned", async () => {
    const machine = await createMachine();
    const strategy = { provisionCommand: "touch provisioned" };
    await machine.run("git commit --allow-empty -m Kept", { strategy });
    rmSync(machine.pathOf(), { recursive: true });
    const seen = await machine.run("ls; git log -1 --format=%s", { strategy });
    expect(seen).toBe("README.md\nprovisioned\nKept");
  });

  test("one whose checkout was cut short is made again", async () => {
    const machine = await createMachine();
    commit(machine.checkout, ".gitattributes", "README.md filter=flaky\n");
    git(machine.checkout, "config", "filter.flaky.smudge", "false");
    git(machine.checkout, "config", "filter.flaky.required", "true");
    await expect(machine.open()).rejects.toMatchObject(invalid("flaky"));
    git(machine.checkout, "config", "--remove-section", "filter.flaky");
    expect(await machine.run("git status --porcelain; cat README.md")).toBe("# Scratch");
  });

  test("runners that have no checkout clone it once", async () => {
    const machine = await createMachine();
    const checkout = { path: join(machine.root, "checkouts/app"), repoUrl: machine.checkout };
    const reads = ["APP-1", "APP-2"].map((name) => machine.run("ls", { name, checkout }));
    const shared = machine.run("ls", { kind: "shared", path: checkout.path, checkout });
    expect(await Promise.all([...reads, shared])).toEqual(Array(3).fill("README.md"));
    expect(machine.log().match(/Cloning/g)).toHaveLength(1);
  });

  test("a clone that fails leaves no folder", async () => {
    const machine = await createMachine();
    const checkout = { path: join(machine.root, "clone"), repoUrl: join(machine.top, "typo") };
    await expect(machine.open({ checkout })).rejects.toMatchObject(invalid("workspace.repoUrl"));
    expect(existsSync(checkout.path)).toBe(false);
  });
});

describe("a worktree from another machine", () => {
  const movedFrom = "laptop";

  test("is refused until its branch is pushed, and then starts from that", async () => {
    const machine = await createMachine({ cloned: true });
    await expect(machine.open({ movedFrom })).rejects.toMatchObject(
      invalid("is on laptop, and its branch APP-1-fix was not pushed"),
    );
    git(machine.upstream, "switch", "--create", "APP-1-fix");
    const tip = commit(machine.upstream, "from-laptop");
    git(machine.upstream, "switch", "main");
    expect(await machine.run("git rev-parse HEAD", { movedFrom })).toBe(tip);
  });

  test("catches up when it comes back, unless the two have diverged", async () => {
    const machine = await createMachine({ cloned: true });
    await machine.run("git push --quiet origin HEAD");
    git(machine.upstream, "switch", "APP-1-fix");
    const tip = commit(machine.upstream, "from-laptop");
    const script = "git rev-parse HEAD; git commit --quiet --allow-empty -m Here";
    expect(await machine.run(script, { movedFrom })).toBe(tip);
    commit(machine.upstream, "more");
    await expect(machine.open({ movedFrom })).rejects.toMatchObject(invalid("Merge the two"));
  });
});

describe("a lock that git left", () => {
  const lock = (name: string) => `touch -t 202001010000 "$(git rev-parse --git-path ${name}.lock)"`;

  test.each(["worktree", "shared"] as const)("is cleared from a %s folder", async (kind) => {
    const machine = await createMachine();
    const names = ["index", "HEAD", "$(git symbolic-ref HEAD)"];
    await machine.run(names.map(lock).join(";"), { kind });
    await machine.run("touch new; git add new; git commit -m New", { kind });
    expect(machine.log()).toMatch(/Removed .*index\.lock/);
  });

  test("stays while another run holds the folder", async () => {
    const machine = await createMachine();
    await machine.run(lock("index"), { kind: "shared" });
    const holder = { runId: "1", agent: "other", issueId: null, issueIdentifier: null };
    await machine.open({ kind: "shared", concurrentHolders: [holder] });
    expect(existsSync(join(machine.checkout, ".git/index.lock"))).toBe(true);
  });

  test("stays while the folder's owner is writing a commit message", async () => {
    const machine = await createMachine();
    write(machine.checkout, "README.md", "Edited");
    const env = { ...process.env, GIT_EDITOR: "touch .git/editing; cat >" };
    const owner = spawn("git", ["commit", "--all"], { cwd: machine.checkout, env });
    await until("the editor", () => existsSync(join(machine.checkout, ".git/editing")));
    await machine.open({ kind: "shared" });
    owner.stdin.end("By hand");
    expect(await once(owner, "exit")).toEqual([0, null]);
  });
});

describe("a worktree's commands", () => {
  test("provisioning counts only once it has succeeded, and then is not repeated", async () => {
    const machine = await createMachine();
    const provisionCommand = "echo try >> tries; echo registry is down >&2; test -e ../go";
    const strategy = { provisionCommand };
    await expect(machine.open({ strategy })).rejects.toMatchObject({
      code: "provision_failed",
      message: expect.stringContaining("(exit 1): registry is down"),
    });
    write(machine.pathOf(), "../go");
    await machine.run("true", { strategy });
    expect(await machine.run("cat tries", { strategy })).toBe("try\ntry");
    expect(machine.log()).toContain("\nregistry is down\n");
  });

  test("provisioning is repeated when its command changes, even back after a failure", async () => {
    const machine = await createMachine();
    const run = (provisionCommand: string) =>
      machine.run("cat log", { strategy: { provisionCommand } });
    for (const word of ["a", "a", "b", "b"]) await run(`echo ${word} >> log`);
    await expect(run("false")).rejects.toMatchObject({ code: "provision_failed" });
    expect(await run("echo b >> log")).toBe("a\nb\nb");
  });

  test("one that hangs is ended at commandTimeout", async () => {
    const machine = await createMachine();
    const strategy = { provisionCommand: "sleep 600", commandTimeout: "1s" };
    await expect(machine.open({ strategy })).rejects.toThrow("did not end within 1s");
  });

  test("all three know the branch, base and checkout, and finish gets the summary", async () => {
    const machine = await createMachine({ cloned: true });
    const file = join(machine.top, "seen");
    const note = `echo "$WAKELOCK_BRANCH $WAKELOCK_BASE_REF $WAKELOCK_CHECKOUT $KEY" >> ${file}`;
    const finishCommand = `${note}; cat "$WAKELOCK_SUMMARY_FILE" >> ${file}`;
    const strategy = { provisionCommand: note, finishCommand, teardownCommand: note };
    const site = await machine.open({ strategy, env: { KEY: "k" } });
    await site.finish("It's $(done)\n");
    await site.close();
    await machine.tearDown({ strategy });
    const line = `APP-1-fix main ${machine.checkout}`;
    expect(readFileSync(file, "utf8")).toBe(`${line} k\n${line} k\nIt's $(done)\n${line} \n`);
  });

  test("a mentioned agent's run is not finished", async () => {
    const machine = await createMachine();
    const site = await machine.open({ role: "mentioned", strategy: { finishCommand: "touch a" } });
    await site.finish("Looks good");
    expect(existsSync(join(site.cwd, "a"))).toBe(false);
  });

  test("a finish command that fails says so", async () => {
    const machine = await createMachine();
    const site = await machine.open({ strategy: { finishCommand: "echo rejected; exit 1" } });
    await expect(site.finish(undefined)).rejects.toMatchObject({
      code: "finish_command_failed",
      message: expect.stringContaining("(exit 1): rejected"),
    });
  });
});
