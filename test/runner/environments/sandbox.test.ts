import { once } from "node:events";
import { existsSync, lstatSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { git } from "../../support/scratch.js";
import { commit, createMachine, write } from "../../support/site.js";
import { describeWith } from "../../support/tools.js";
import { until } from "../../support/until.js";

const environment = { kind: "sandbox" } as const;

describeWith("bubblewrap", "git in a sandbox", () => {
  test("a commit works, and a prune harms neither the base nor other worktrees", async () => {
    const machine = await createMachine();
    const { checkout } = machine;
    await machine.run("touch staged; git add staged", { name: "APP-2" });
    const config = readFileSync(join(checkout, ".git/config"), "utf8");
    const site = await machine.open({ environment });
    await site.sh("touch new; git add new; git commit -m Sandboxed; git worktree prune");
    await site.attempt(`set +e; cd ${checkout}/.git
      git config core.fsmonitor mine; echo mine > hooks/pre-commit; echo mine > commondir
      echo mine > /run/wakelock/git/config; echo mine > objects/info/alternates
      for name in commondir gitdir config.worktree; do echo mine > worktrees/APP-1/$name; done
      echo mine > ${site.cwd}/.git; rm -r worktrees/APP-2`);

    expect(git(checkout, "log", "-1", "--format=%s", "APP-1-fix")).toBe("Sandboxed");
    expect(git(site.cwd, "status", "--short", "--branch")).toBe("## APP-1-fix");
    expect(git(machine.pathOf({ name: "APP-2" }), "status", "--short")).toBe("A  staged");
    expect(readFileSync(join(checkout, ".git/config"), "utf8")).toBe(config);
    const planted = ["hooks/pre-commit", "commondir", "objects/info/alternates"];
    expect(planted.filter((name) => existsSync(join(checkout, ".git", name)))).toEqual([]);
  });

  test("rebase, cherry-pick, stash, config, push and fetch all work", async () => {
    const machine = await createMachine();
    const site = await machine.open({ environment });
    commit(machine.checkout, "news");
    const { stdout, stderr, exitCode } = await site.attempt(`exec 3>&1 > /dev/null
      git config alias.save commit; touch mine; git add mine; git save -m Mine; git rebase -q main
      echo edit > mine; git stash; git stash pop; git checkout -q .
      git switch -qc side HEAD~2; git cherry-pick main; git switch -q -
      git init -qb main --bare ~/remote; git remote add up ~/remote
      git push -qu up HEAD; git fetch -q
      git log --format=%s >&3`);
    expect({ stdout, stderr, exitCode }).toEqual({
      stdout: "Mine\nnews\nStart\n",
      stderr: "",
      exitCode: 0,
    });
  });

  test("no ref is lost when refs are packed, from outside or inside", async () => {
    const machine = await createMachine();
    const site = await machine.open({ environment });
    const pack = `touch waiting; until [ -e packed ]; do sleep 0.05; done
      git commit -q --allow-empty -m After; git pack-refs --all || git gc || true`;
    const agent = site.sh(pack);
    await until("the agent", () => existsSync(join(site.cwd, "waiting")));
    git(machine.checkout, "pack-refs", "--all");
    git(machine.checkout, "branch", "loose");
    write(site.cwd, "packed");
    await agent;
    await site.close();
    expect(git(machine.checkout, "log", "--format=%s", "APP-1-fix")).toBe("After\nStart");
    expect(git(machine.checkout, "log", "--format=%s", "loose")).toBe("Start");
  });

  test("a link left among the reflogs is gone before the user's git can follow it", async () => {
    const machine = await createMachine();
    const profile = write(machine.home, ".profile", "");
    await machine.run(`ln -sf ${profile} ${machine.checkout}/.git/logs/HEAD`, { environment });
    commit(machine.checkout, "by-hand");
    expect(readFileSync(profile, "utf8")).toBe("");
  });

  test("in a shared checkout a commit works, and config and hooks stay as they are", async () => {
    const machine = await createMachine();
    const script = `git commit -q --allow-empty -m Sandboxed; set +e
      git config core.fsmonitor mine; touch .git/hooks/pre-commit; mv .git old
      echo elsewhere > .git/commondir`;
    await machine.run(script, { kind: "shared", environment });
    expect(git(machine.checkout, "log", "-1", "--format=%s")).toBe("Sandboxed");
    expect(git(machine.checkout, "config", "--local", "--list")).not.toContain("fsmonitor");
    expect(existsSync(join(machine.checkout, ".git/hooks/pre-commit"))).toBe(false);
  });

  test("a .git file of the agent's own gets no other repository mounted", async () => {
    const machine = await createMachine();
    await machine.run("true");
    const path = join(machine.top, "plain");
    mkdirSync(path);
    const options = { kind: "shared", path, environment } as const;
    await machine.run(`echo "gitdir: ${machine.checkout}/.git/worktrees/APP-1" > .git`, options);
    await machine.run(`test ! -e ${machine.checkout}`, options);
  });
});

describeWith("bubblewrap", "a sandbox", () => {
  test("has its workspace and home writable, and nothing of the machine's", async () => {
    const machine = await createMachine();
    const tools = join(machine.top, "tools");
    write(tools, "manual");
    const site = await machine.open({ environment: { ...environment, readOnlyPaths: [tools] } });
    const folders = `. ~ "$XDG_CACHE_HOME" "$TMPDIR" /usr /etc / ${tools}`;
    const probe = `for d in ${folders}; do test -w "$d" && printf y || printf n; done`;
    expect(await site.sh(probe)).toBe("yyyynnnn");
    expect(await site.sh(`cat ${tools}/manual`)).toBe("manual");
    await site.sh(`test ! -e ${machine.checkout}/README.md; test ! -e ${machine.home}`);
    expect(await site.sh('echo "$SSH_AUTH_SOCK"')).toBe("");
    await site.sh(`test ! -e /proc/${process.pid}/environ`);
  });

  test("hides tokens even under a path that it shows, by any name", async () => {
    const machine = await createMachine();
    const secrets = ["data/connection.json", "home/.config/wakelock/login.json"];
    for (const name of secrets) write(machine.top, name, "the-token");
    write(machine.top, "home/notes", "the-notes");
    const alias = join(machine.top, "alias");
    symlinkSync(machine.top, alias);
    for (const path of [machine.top, alias]) {
      const readOnlyPaths = [path, machine.dataDirectory];
      const script = `cd ${path}; cat ${secrets.join(" ")} home/notes ../data/connection.json; true`;
      const options = { environment: { ...environment, readOnlyPaths } };
      expect(await machine.run(`set +e; ${script}`, options)).toBe("the-notes");
    }
  });

  test("runs node, wakelock, and an agent that is installed under the user's home", async () => {
    const machine = await createMachine();
    const packages = join(machine.home, ".nvm/lib/node_modules");
    write(packages, "helper/index.js", "module.exports = 'helped'");
    const program = "#!/usr/bin/env node\nconsole.log(require('helper'))";
    const agent = join(machine.home, "agent");
    symlinkSync(write(packages, "agent/cli.js", program, 0o755), agent);
    const script = write(machine.home, "script.sh", "echo scripted");
    const bin = join(machine.home, ".nvm/bin");
    mkdirSync(bin);
    symlinkSync("../lib/node_modules/agent/cli.js", join(bin, "coder"));
    const site = await machine.open({ environment, env: { PATH: `${bin}:${process.env.PATH}` } });
    const start = async (...argv: string[]) =>
      (await site.context.exec({ ...site.launch(argv), output: "capture" })).stdout;
    expect(await start("coder")).toBe("helped\n");
    expect(await start(agent)).toBe("helped\n");
    expect(await start("sh", script)).toBe("scripted\n");
    expect(await start("wakelock", "--version")).toMatch(/^\d+\.\d+\.\d+/);
    expect(() => site.launch(["cladue"])).toThrow("cladue was not found");
  });

  test("does not show what a link in the workspace leads to", async () => {
    const machine = await createMachine();
    const key = write(machine.home, "key", "private");
    const site = await machine.open({ environment });
    await site.sh(`ln -s ${key} input`);
    const input = join(site.cwd, "input");
    expect(lstatSync(input).isSymbolicLink()).toBe(true);
    const read = await site.context.exec({ ...site.launch(["cat", input]), output: "capture" });
    expect([read.exitCode, read.stdout]).toEqual([1, ""]);
  });

  test("does not show what a link on its PATH leads to", async () => {
    const machine = await createMachine();
    write(machine.home, "keys/key", "private");
    const PATH = `${machine.pathOf()}/bin:${process.env.PATH}`;
    await machine.run(`ln -s ${machine.home}/keys bin`, { environment });
    await machine.run("test ! -e bin/key", { environment, env: { PATH } });
  });

  test("confines the provision, finish and teardown commands", async () => {
    const machine = await createMachine();
    const command = `test ! -e ${machine.home} && echo confined`;
    const strategy = {
      provisionCommand: command,
      finishCommand: command,
      teardownCommand: command,
    };
    const site = await machine.open({ environment, strategy });
    await site.finish("Done");
    await site.close();
    await machine.tearDown({ strategy });
    expect(machine.log().match(/^confined$/gm)).toHaveLength(3);
  });

  test("reaches the network only unless network is false", async () => {
    const machine = await createMachine();
    const server = createServer((socket) => socket.end()).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    const script = `node -e 'net.connect(${port}, "127.0.0.1").resume()'`;
    await machine.run(script, { environment });
    const cutOff = machine.run(script, { environment: { ...environment, network: false } });
    await expect(cutOff).rejects.toThrow("ECONNREFUSED");
  });

  test("gives a stopped agent its grace", async () => {
    const machine = await createMachine();
    const site = await machine.open({ environment });
    const script = "trap 'sleep 0.3; touch tidied; exit' TERM; touch up; sleep 600 & wait";
    const agent = site.attempt(script);
    await until("the agent", () => existsSync(join(site.cwd, "up")));
    site.context.stop();
    await expect(agent).rejects.toThrow("stopped");
    expect(existsSync(join(site.cwd, "tidied"))).toBe(true);
  });

  test("that cannot be made says why, and the agent does not start", async () => {
    const machine = await createMachine();
    const readOnlyPaths = [join(machine.top, "typo")];
    await expect(
      machine.open({ environment: { ...environment, readOnlyPaths } }),
    ).rejects.toMatchObject({ code: "environment_unavailable" });
  });
});

test("a sandbox says what is wrong where bubblewrap is missing or refused", async () => {
  const machine = await createMachine();
  const options = { kind: "managed", environment } as const;
  machine.baseEnv.PATH = join(machine.top, "bin");
  await expect(machine.open(options)).rejects.toThrow("apt install bubblewrap");
  write(machine.top, "bin/bwrap", "#!/bin/sh\necho No permissions >&2; exit 1", 0o755);
  await expect(machine.open(options)).rejects.toMatchObject({
    code: "environment_unavailable",
    message: expect.stringContaining("could not make a sandbox: No permissions"),
  });
});
