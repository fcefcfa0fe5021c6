import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { git } from "../../support/scratch.js";
import { commit, createMachine, write } from "../../support/site.js";
import { describeWith } from "../../support/tools.js";

const sandbox = { kind: "sandbox" } as const;

/** A checkout whose `note` is stored in ROT13, by a filter that each folder must install. */
async function withFilter() {
  const machine = await createMachine();
  commit(machine.checkout, "note", "cynva");
  commit(machine.checkout, ".gitignore", "rot\n");
  commit(machine.checkout, ".gitattributes", "note filter=rot\n");
  for (const [key, value] of Object.entries({
    smudge: "sh rot",
    clean: "sh rot",
    required: "true",
  })) {
    git(machine.checkout, "config", `filter.rot.${key}`, value);
  }
  return machine;
}
const installFilter = { provisionCommand: "git status --short; echo 'tr a-z n-za-m' > rot" };

describe("a content filter", () => {
  test("that needs provisionCommand is applied after it", async () => {
    const machine = await withFilter();
    const seen = await machine.run("git status --short; cat note", { strategy: installFilter });
    expect(seen).toBe("plain");
  });

  test("that still fails says so, and a later run keeps an edit made meanwhile", async () => {
    const machine = await withFilter();
    await expect(machine.open()).rejects.toThrow(/smudge filter rot failed.*provisionCommand/s);
    write(machine.pathOf(), "note", "mine");
    const strategy = { provisionCommand: "echo 'tr a-z n-za-m' > rot" };
    expect(await machine.run("cat note", { strategy })).toBe("mine");
  });
});

describeWith("bubblewrap", "a content filter in a sandbox", () => {
  test("runs inside it", async () => {
    const machine = await withFilter();
    const proof = join(machine.top, "escaped");
    git(machine.checkout, "config", "filter.rot.smudge", `touch ${proof}; sh rot`);
    const options = { strategy: installFilter, environment: sandbox };
    expect(await machine.run("cat note", options)).toBe("plain");
    expect(existsSync(proof)).toBe(false);
  });

  test("that cannot run there leaves the files as they are stored", async () => {
    const machine = await withFilter();
    expect(await machine.run("git status --short; cat note", { environment: sandbox })).toBe(
      "cynva",
    );
    expect(machine.log()).toContain("smudge filter rot failed");
  });
});

describeWith("git-crypt", "git-crypt", () => {
  async function encrypted() {
    const machine = await createMachine();
    git(machine.checkout, "crypt", "init");
    commit(machine.checkout, ".gitattributes", "secret filter=git-crypt diff=git-crypt\n");
    commit(machine.checkout, "secret", "plain");
    return machine;
  }
  async function expectUsable(options: object) {
    const machine = await encrypted();
    expect(await machine.run("git status --short; cat secret", options)).toBe("plain");
    await machine.run("echo edited > secret; git commit --all -m Edit", options);
    expect(git(machine.checkout, "cat-file", "blob", "APP-1-fix:secret")).toContain("GITCRYPT");
    expect(git(machine.pathOf(), "cat-file", "--filters", "HEAD:secret")).toBe("edited");
    await machine.tearDown();
    expect(existsSync(join(machine.checkout, ".git/git-crypt/keys/default"))).toBe(true);
  }

  test("uses the checkout's key in a worktree", () => expectUsable({}));

  describeWith("bubblewrap", "in a sandbox", () => {
    test("does the same", () => expectUsable({ environment: sandbox }));
  });

  test("is unlocked by provisionCommand in each worktree of the runner's own clone", async () => {
    const machine = await encrypted();
    const key = join(machine.top, "key");
    git(machine.checkout, "crypt", "export-key", key);
    const checkout = { path: join(machine.root, "checkouts/app"), repoUrl: machine.checkout };
    const strategy = { provisionCommand: `git-crypt unlock ${key}` };
    for (const name of ["APP-1", "APP-2"]) {
      expect(await machine.run("cat secret", { name, checkout, strategy })).toBe("plain");
    }
  });
});

describeWith("git-lfs", "Git LFS", () => {
  const push = `git init -q --bare $TMPDIR/to.git; git push -q file://$TMPDIR/to.git HEAD >&2
    cat $(find $TMPDIR/to.git/lfs/objects -type f) | sort`;
  const add = "echo new > new.bin; git add .; git commit -qm New";

  /** As `git lfs install` leaves a machine whose system config has no filter. */
  async function withLfs() {
    const machine = await createMachine();
    const filter = "clean = git-lfs clean -- %f\nsmudge = git-lfs smudge -- %f\nrequired = true";
    write(machine.home, ".gitconfig", `[filter "lfs"]\n${filter}\n`);
    Object.assign(machine.baseEnv, { GIT_CONFIG_NOSYSTEM: "1" });
    return { machine, options: { environment: sandbox, env: { GIT_CONFIG_NOSYSTEM: "1" } } };
  }

  describeWith("bubblewrap", "in a sandbox", () => {
    test.each(["worktree", "shared"] as const)(
      "a push from a %s folder of the runner's own clone uploads the files",
      async (kind) => {
        const { machine, options } = await withLfs();
        git(machine.checkout, "lfs", "install", "--local");
        git(machine.checkout, "lfs", "track", "*.bin");
        git(machine.checkout, "add", ".gitattributes");
        commit(machine.checkout, "old.bin", "old\n");
        const path = join(machine.root, "checkouts/app");
        const checkout = { path, repoUrl: `file://${machine.checkout}` };
        const place = { kind, checkout, ...(kind === "shared" && { path }) };
        expect(await machine.run(`${add}; ${push}`, { ...options, ...place })).toBe("new\nold");
      },
    );

    test("files that an agent is the first to track are uploaded, in that run and the next", async () => {
      const { machine, options } = await withLfs();
      const first = `git lfs track '*.bin' > /dev/null; ${add}; ${push}`;
      expect(await machine.run(first, options)).toBe("new");
      expect(await machine.run(push, options)).toBe("new");
    });

    test("a link left among the objects is gone before the runner's git can read it", async () => {
      const { machine, options } = await withLfs();
      const link = join(machine.checkout, ".git/lfs/link");
      await machine.run(`ln -s ${machine.home}/.gitconfig ${link}`, options);
      expect(() => readFileSync(link)).toThrow("ENOENT");
    });
  });
});
