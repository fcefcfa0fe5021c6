import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readConnectionFile } from "../../lib/cli/connection-file.js";
import { createClient } from "../../lib/client/client.js";
import { programs } from "../../lib/runner/machine/package-files.js";
import { shellQuote } from "../../lib/system/shell-quote.js";
import { install, isAlive } from "../support/installation.js";
import { describeWith } from "../support/tools.js";
import { until } from "../support/until.js";

/** On SIGUSR2 the command writes 4 MB, and then says so in a file. */
const flood = `process.on("SIGUSR2", () => {
  for (let line = 0; line < 4000; line++) console.error("x".repeat(999));
  require("node:fs").writeFileSync("flooded", "yes");
});
if (process.argv[1].endsWith("cli/main.js")) require("node:fs").writeFileSync("pid", "" + process.pid);`;

async function setUp() {
  const wl = await install({ config: {}, runner: false });
  writeFileSync(join(wl.root, "flood.cjs"), flood);
  const read = (name) => readFileSync(join(wl.root, name), { encoding: "utf8", flag: "a+" });
  const env = {
    ...process.env,
    WAKELOCK_URL: wl.url,
    WAKELOCK_TOKEN: wl.token,
    GH_TOKEN: "dummy",
    XDG_STATE_HOME: join(wl.root, "state"),
  };
  const node = [process.execPath, "--require", "./flood.cjs", programs.cli];
  function start([command, ...args], stdio = "pipe") {
    const child = spawn(command, args, { cwd: wl.root, env, stdio });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  }
  async function flooded() {
    const pid = await until("the pid", () => Number(read("pid")));
    process.kill(pid, "SIGUSR2");
    await until("the flood to be taken", () => read("flooded"));
    return pid;
  }
  const dev = [...node, "dev", "--data", "own", "--port", "0", "--no-runner"];
  const devClient = async () =>
    createClient(
      await until("dev", () => readConnectionFile(join(wl.root, "own/connection.json"))),
    );
  return { wl, node, dev, devClient, start, flooded };
}

test.each([
  ["runner", ["runner", "--environment", "local", "--data", "own"], /ready/],
  ["github", ["github", "--data", "own"], /Watching GitHub/],
])("%s ends on a signal though nobody reads its output", async (_, args, ready) => {
  const { wl, node, start, flooded } = await setUp();
  const github = { repo: "acme/app", assignee: "coder", apiUrl: wl.url };
  wl.writeConfig({
    agents: { coder: { adapter: "process", command: ["true"] } },
    projects: { app: { github } },
  });
  const child = start([...node, ...args]);
  let output = "";
  child.stderr.on("data", (chunk) => {
    output += chunk;
  });
  await until("it to be ready", () => ready.test(output));
  child.stderr.pause();
  await flooded();
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("dev works and ends with its output closed", async () => {
  const { dev, devClient, start, flooded } = await setUp();
  const child = start(dev);
  child.stdout.destroy();
  child.stderr.destroy();
  const client = await devClient();
  await flooded();
  expect(await client.createIssue({ title: "Still here" })).toMatchObject({ title: "Still here" });
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});

describeWith("util-linux", "dev", () => {
  test("works and ends with its output on a full disk", async () => {
    const { dev, devClient, start, flooded } = await setUp();
    const full = openSync("/dev/full", "w");
    const child = start(dev, ["ignore", full, full]);
    const client = await devClient();
    await flooded();
    expect(await client.getCaller()).toMatchObject({ role: "admin" });
    child.kill("SIGTERM");
    expect(await once(child, "exit")).toEqual([0, null]);
  });

  test("works and ends in a stopped terminal, which it leaves blocking", async () => {
    const { dev, devClient, start, flooded } = await setUp();
    const [stop, resume] = ["\x13", "\x11"];
    const terminal = start(["script", "-qc", `exec ${dev.map(shellQuote).join(" ")}`, "/dev/null"]);
    let screen = "";
    terminal.stdout.on("data", (chunk) => {
      screen += chunk;
    });
    const client = await devClient();
    const stopTerminal = () => new Promise((resolve) => terminal.stdin.write(stop, resolve));

    await stopTerminal();
    // Ctrl-S may take effect late, so the screen is not read either.
    terminal.stdout.pause();
    const pid = await flooded();
    expect(await client.getCaller()).toMatchObject({ role: "admin" });
    terminal.stdout.resume();
    terminal.stdin.write(resume);
    await until("the count", () => /\d+ lines were dropped/.test(screen));

    await stopTerminal();
    const nonBlocking = 0o4000;
    const [, flags] = /flags:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/fdinfo/0`, "utf8"));
    expect(Number.parseInt(flags, 8) & nonBlocking).toBe(0);
    process.kill(pid, "SIGTERM");
    await until("dev to end", () => !isAlive(pid));
  });
});
