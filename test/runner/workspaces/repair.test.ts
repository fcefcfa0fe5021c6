import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { folderId } from "../../../lib/runner/machine/data-directories.js";
import { createMovedFolderFinder } from "../../../lib/runner/workspaces/moved.js";
import { createRepository, git } from "../../support/scratch.js";
import { createMachine, write } from "../../support/site.js";
import { describeWith } from "../../support/tools.js";

type Machine = Awaited<ReturnType<typeof createMachine>>;

function recordOf(machine: Machine, kind = "worktree" as const, name = "APP-1") {
  return join(machine.root, "state", kind, folderId(machine.pathOf({ kind, name })), "record.json");
}

function editRecord(machine: Machine, changes: object) {
  const record = JSON.parse(readFileSync(recordOf(machine), "utf8"));
  writeFileSync(recordOf(machine), JSON.stringify({ ...record, ...changes }));
}

const draft = "echo draft > notes";
const status = "git status --short --branch; cat notes";
const intact = "## APP-1-fix\n?? notes\ndraft";

describe("a damaged file", () => {
  test.each(["", '{"spec":', "null"])(
    "record.json as %j is named and written again",
    async (text) => {
      const machine = await createMachine();
      await machine.run(draft);
      writeFileSync(recordOf(machine), text);
      const strategy = { provisionCommand: 'test "$WAKELOCK_BASE_REF" = main' };
      expect(await machine.run(status, { strategy })).toBe(intact);
      expect(machine.log()).toContain(`${recordOf(machine)} is missing or damaged`);
    },
  );

  test.each(["HEAD", "index", "commondir"])(
    "an empty %s of the worktree is mended",
    async (name) => {
      const machine = await createMachine();
      await machine.run(draft);
      write(machine.checkout, `.git/worktrees/APP-1/${name}`, "");
      expect(await machine.run(status)).toBe(intact);
    },
  );

  test("an empty gitdir gets a command that mends it", async () => {
    const machine = await createMachine();
    await machine.run(draft);
    write(machine.checkout, ".git/worktrees/APP-1/gitdir", "");
    const message = await machine.open().catch((error) => error.message);
    await machine.run(/`(.+)`/.exec(message)![1]!, { kind: "shared" });
    expect(await machine.run(status)).toBe(intact);
  });

  test("an empty .gitconfig in an agent's home is written again", async () => {
    const machine = await createMachine();
    const options = { isolation: "workspace" } as const;
    await machine.run(": > ~/.gitconfig", options);
    expect(await machine.run("git config --global user.name", options)).toBe("coder");
  });

  test("the runner's own clone is named, with its remedy", async () => {
    const machine = await createMachine();
    const checkout = { path: join(machine.root, "checkouts/app"), repoUrl: machine.checkout };
    await machine.run("true", { checkout });
    write(checkout.path, ".git/HEAD", "");
    await expect(machine.open({ checkout })).rejects.toThrow(/checkouts\/app.*move it away/s);
  });

  test("one killed run's record is named, and the others' folders are still removed", async () => {
    const machine = await createMachine();
    const kind = "ephemeral";
    const sites = [
      await machine.open({ kind, name: "a" }),
      await machine.open({ kind, name: "b" }),
    ];
    for (const site of sites) site.abandon();
    writeFileSync(recordOf(machine, kind, "a"), "");
    await machine.run("true", { kind });
    expect(sites.map(({ cwd }) => existsSync(cwd))).toEqual([true, false]);
    expect(machine.log()).toContain(`${recordOf(machine, kind, "a")} is damaged`);
  });

  describeWith("bubblewrap", "after a sandbox", () => {
    test("record.json never lets the teardownCommand out of it", async () => {
      const machine = await createMachine();
      await machine.run("true", { environment: { kind: "sandbox" } });
      writeFileSync(recordOf(machine), "");
      const strategy = { teardownCommand: `touch ${machine.top}/escaped` };
      await expect(machine.tearDown({ strategy })).rejects.toThrow(recordOf(machine));
      expect(existsSync(join(machine.top, "escaped"))).toBe(false);
    });
  });
});

test("a record of the first release is not provisioned again until the command changes", async () => {
  const machine = await createMachine();
  const run = (word: string) =>
    machine.run("cat log", { strategy: { provisionCommand: `echo ${word} >> log` } });
  await run("a");
  editRecord(machine, { provisionedWith: undefined, copied: undefined, awaitsFilters: undefined });
  expect([await run("a"), await run("b")]).toEqual(["a", "a\nb"]);
});

test.each(["gitdir", "HEAD", "commondir"])(
  "a worktree that git left with an empty %s while making it is made again",
  async (name) => {
    const machine = await createMachine();
    await machine.run("rm README.md");
    editRecord(machine, { whole: false });
    rmSync(join(machine.checkout, ".git/worktrees/APP-1/index"));
    write(machine.checkout, `.git/worktrees/APP-1/${name}`, "");
    write(machine.checkout, ".git/worktrees/APP-1/locked", "initializing");
    expect(await machine.run("git status --short --branch; ls")).toBe("## APP-1-fix\nREADME.md");
  },
);

describe("work goes on", () => {
  function addSubmodule({ top, checkout }: Machine) {
    const library = createRepository(join(top, "library"));
    git(checkout, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/lib");
    git(checkout, "commit", "--message", "Submodule");
    const update = "git -c protocol.file.allow=always submodule update --init";
    return { provisionCommand: `${update}; echo once >> notes` };
  }
  const provisionedOnce = "## APP-1-fix\n?? notes\nonce";

  test("after the repository's folder is renamed, submodules included", async () => {
    const machine = await createMachine();
    const strategy = addSubmodule(machine);
    await machine.run("true", { strategy });
    const checkout = { path: join(machine.top, "renamed"), repoUrl: null };
    renameSync(machine.checkout, checkout.path);
    expect(await machine.run(status, { strategy, checkout })).toBe(provisionedOnce);
    // The control plane may still name the old folder.
    expect(await machine.tearDown()).toEqual({ savedRef: expect.stringContaining("APP-1") });
  });

  /** Makes a worktree under an earlier data directory, and moves it to this one. */
  async function moveData(machine: Machine, strategy = {}) {
    const [old, current] = [join(machine.top, "old/work"), machine.root].map((root) =>
      join(root, "worktrees/app/APP-1"),
    );
    await machine.run("touch ~/session", { path: old, strategy, isolation: "workspace" });
    mkdirSync(dirname(dirname(current)));
    renameSync(dirname(old), dirname(current));
    rmSync(join(machine.top, "old"), { recursive: true });
    return { old, current };
  }

  test.each([false, true])("after the data directory moves (a link left: %s)", async (isLinked) => {
    const machine = await createMachine();
    const strategy = addSubmodule(machine);
    const { old, current } = await moveData(machine, strategy);
    if (isLinked) symlinkSync(machine.dataDirectory, join(machine.top, "old"));
    expect(createMovedFolderFinder(machine.root)([])).toEqual({ [dirname(old)]: dirname(current) });
    const options = { path: current, strategy, isolation: "workspace" } as const;
    expect(await machine.run(`test -f ~/session; ${status}`, options)).toBe(provisionedOnce);
    expect(git(machine.checkout, "worktree", "list")).toContain(current);
    expect(createMovedFolderFinder(machine.root)([])).toEqual({});
  });

  test("after the command that a run at the old path gives", async () => {
    const machine = await createMachine();
    const { old } = await moveData(machine, { provisionCommand: draft });
    const message = await machine.open({ path: old }).catch((error) => error.message);
    await machine.run(/`(.+)`/.exec(message)![1]!, { kind: "shared" });
    expect(await machine.run(status, { path: old })).toBe(intact);
  });

  test("with the clone that has its commits, after a project is renamed", async () => {
    const machine = await createMachine();
    const project = (name: string) => ({
      id: name,
      checkout: { path: join(machine.root, "checkouts", name), repoUrl: machine.checkout },
    });
    await machine.run(`git commit --allow-empty -m Unpushed; ${draft}`, project("app"));
    const seen = await machine.run(`git log -1 --format=%s; ${status}`, project("web"));
    expect(seen).toBe(`Unpushed\n${intact}`);
    expect(await machine.tearDown(project("web"))).toHaveProperty("savedRef");
  });

  test("in a new worktree if the issue moves to another repository, and the old is saved", async () => {
    const machine = await createMachine();
    await machine.run(draft);
    const checkout = { path: createRepository(join(machine.top, "other")), repoUrl: null };
    await expect(machine.open({ checkout })).rejects.toThrow("is not a worktree of");
    expect(await machine.run("ls", { id: "moved", checkout })).toBe("README.md");
    expect(git(machine.checkout, "show", `${machine.savedRefs()[0]}:notes`)).toBe("draft");
  });

  test("and a moved worktree that is torn down by its old path is saved and removed", async () => {
    const machine = await createMachine();
    const { old, current } = await moveData(machine, { provisionCommand: draft });
    const { savedRef } = await machine.tearDown({ path: old });
    expect(git(machine.checkout, "show", `${savedRef}:notes`)).toBe("draft");
    expect(existsSync(current)).toBe(false);
  });
});
