import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { RunContext } from "../../../lib/runner/processes/run-context.js";
import { git } from "../../support/scratch.js";
import { createMachine } from "../../support/site.js";

const folders = 'echo "$HOME $XDG_CACHE_HOME $TMPDIR"';

describe("a plain folder", () => {
  test.each(["shared", "managed"] as const)("a %s one costs no process", async (kind) => {
    const machine = await createMachine();
    const start = vi.spyOn(RunContext.prototype, "start");
    const site = await machine.open({ kind });
    await site.finish("Done");
    await site.close();
    expect(start).not.toHaveBeenCalled();
    start.mockRestore();
    expect(existsSync(site.cwd)).toBe(true);
  });

  test("a missing one fails the run, and is not made", async () => {
    const machine = await createMachine();
    const path = join(machine.top, "typo");
    await expect(machine.open({ kind: "shared", path })).rejects.toMatchObject({
      code: "workspace_validation_failed",
      message: expect.stringContaining(`${path} does not exist`),
    });
    expect(existsSync(path)).toBe(false);
  });
});

describe("isolation", () => {
  test("shared gives the user's home and SSH agent, and wakelock first on the PATH", async () => {
    const machine = await createMachine();
    const seen = await machine.run('echo "$HOME $SSH_AUTH_SOCK"; command -v wakelock', {
      kind: "shared",
    });
    expect(seen).toBe(
      `${machine.home} ${machine.top}/agent.sock\n${machine.binDirectory}/wakelock`,
    );
  });

  test("workspace keeps a home for each workspace until it is torn down, and no cache", async () => {
    const machine = await createMachine();
    const isolation = "workspace";
    const fill = `touch ~/kept "$XDG_CACHE_HOME/gone"; ${folders}`;
    const [home, cache, temporary] = (await machine.run(fill, { isolation })).split(" ");
    expect([home, cache, temporary].map((path) => existsSync(path!))).toEqual([true, false, false]);
    expect(await machine.run("ls ~", { isolation })).toBe("kept");
    expect(await machine.run("ls ~", { isolation, name: "APP-2" })).toBe("");
    await machine.tearDown();
    expect(existsSync(home!)).toBe(false);
  });

  test("run gives a git identity and no SSH agent, and removes even read-only caches", async () => {
    const machine = await createMachine({ cloned: true });
    const site = await machine.open({ isolation: "run", env: { GREETING: "hello" } });
    expect(site.keepsSession).toBe(false);
    expect(await site.sh('echo "$GREETING$SSH_AUTH_SOCK"')).toBe("hello");
    await site.sh("git commit --allow-empty -m Mine");
    const seal = 'cd "$XDG_CACHE_HOME"; mkdir mod; touch mod/file; chmod 555 mod';
    const paths = (await site.sh(`${seal}; ${folders}`)).split(" ");
    await site.close();
    expect(paths.map(existsSync)).toEqual([false, false, false]);
    expect(git(site.cwd, "log", "-1", "--format=%an")).toBe("coder");
  });
});

describe("an ephemeral workspace", () => {
  const kind = "ephemeral";

  test("is a fresh worktree, which is saved before it goes", async () => {
    const machine = await createMachine();
    await machine.run("test -f README.md; echo draft > notes.txt", { kind });
    expect(existsSync(machine.pathOf({ kind }))).toBe(false);
    expect(git(machine.checkout, "show", `${machine.savedRefs()[0]}:notes.txt`)).toBe("draft");
    expect(git(machine.checkout, "status", "--porcelain")).toBe("");
    expect(git(machine.checkout, "worktree", "list").split("\n")).toHaveLength(1);
  });

  test("leaves nothing behind if nothing changed", async () => {
    const machine = await createMachine();
    await machine.run("true", { kind });
    expect(machine.savedRefs()).toEqual([]);
    expect(readdirSync(join(machine.root, "state", kind))).toEqual([]);
  });

  test("goes even if its provisioning or its teardown command fails", async () => {
    const machine = await createMachine();
    const strategy = { provisionCommand: "exit 3", teardownCommand: "exit 4" };
    await expect(machine.open({ kind, strategy })).rejects.toMatchObject({
      code: "provision_failed",
    });
    expect(existsSync(machine.pathOf({ kind }))).toBe(false);
  });

  test("that a crash left is saved by the next such run, which leaves live ones alone", async () => {
    const machine = await createMachine();
    const crashed = await machine.open({ kind, name: "crashed" });
    const live = await machine.open({ kind, name: "live" });
    await crashed.sh("echo unsaved > notes.txt");
    crashed.abandon();
    await machine.run("true", { kind });
    expect([existsSync(crashed.cwd), existsSync(live.cwd)]).toEqual([false, true]);
    expect(git(machine.checkout, "show", `${machine.savedRefs()[0]}:notes.txt`)).toBe("unsaved");
  });

  test("without a repository has its files moved aside", async () => {
    const machine = await createMachine();
    await machine.run("echo result > report.txt", { kind, checkout: null });
    const [kept] = readdirSync(join(machine.root, "saved"));
    expect(readFileSync(join(machine.root, "saved", kept!, "report.txt"), "utf8")).toBe("result\n");
    expect(existsSync(machine.pathOf({ kind }))).toBe(false);
  });
});
