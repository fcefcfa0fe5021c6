import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { install, installAsProcess, isAlive, scripted } from "../support/installation.js";
import { startSshd } from "../support/sshd.js";
import { describeWith } from "../support/tools.js";
import { until } from "../support/until.js";

function processes() {
  const listing = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" });
  return [...listing.matchAll(/^ *(\d+) +(\d+) (.*)$/gm)].map(([, pid, parent, command = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    command,
  }));
}

describeWith("openssh-server", "a runner over SSH", () => {
  let sshd: Awaited<ReturnType<typeof startSshd>>;
  beforeAll(async () => {
    sshd = await startSshd();
  });
  beforeEach(() => sshd.mend());
  afterAll(() => sshd.close());

  const daemon = `(trap '' HUP; exec setsid sleep 600) > /dev/null 2>&1 & echo $! > "$CONTROL/daemon"`;
  const configFor = (script: string, settings = {}) => ({
    environments: { box: { ...sshd.environment, ...settings } },
    agents: { coder: scripted(script, { environment: "box", stopGrace: "1s" }) },
  });

  /** The remote runner, all that descends from it, and the agent's daemon, which has left it. */
  async function farSide(control: string, agent: number) {
    const stray = await until("the daemon", () => {
      const pid = execFileSync("sh", ["-c", "cat daemon 2> /dev/null; true"], { cwd: control });
      return Number(pid);
    });
    const all = processes();
    const runner = all.find(({ pid }) => pid === agent)!.parent;
    const family = new Set([runner, stray]);
    for (const _ of all) for (const { pid, parent } of all) if (family.has(parent)) family.add(pid);
    expect(all.find(({ pid }) => pid === runner)!.command).toContain("--token-stdin");
    return [...family];
  }

  test("a cut connection leaves no process there, and the work goes on after it", async () => {
    const script = `if first_time; then ${daemon}; hold; fi; wakelock issue comment "$WAKELOCK_ISSUE_ID" Tunnelled`;
    const wl = await install({ config: { ...configFor(script), settings: { lease: "10s" } } });
    const issue = await wl.client.createIssue({ title: "Far away", assignee: "coder" });
    const first = await wl.started(issue);
    expect(first.cwd).toBe(join(sshd.remoteData, "work/agents/coder"));
    const pids = await farSide(wl.control, first.pid);
    const kept = readFileSync(join(wl.data, "tokens.json"), "utf8").match(/wl_[\w.-]+/g)!;
    const commands = processes().map(({ command }) => command);
    expect(commands.filter((command) => kept.some((token) => command.includes(token)))).toEqual([]);

    sshd.cut();
    await until("the far side to be empty", () => !pids.some(isAlive));
    sshd.mend();
    const retry = await wl.run(issue, "succeeded");
    expect(retry.retryOfRunId).toBe(first.runId);
    const { items } = await wl.client.listComments(issue.id, {});
    expect(items.map(({ body }) => body)).toContain("Tunnelled");
  });

  test("killing this side leaves no process there", async () => {
    const wl = await installAsProcess({ config: configFor(`${daemon}; hold`) });
    const issue = await wl.client.createIssue({ title: "Far away", assignee: "coder" });
    const pids = await farSide(wl.control, (await wl.started(issue)).pid);
    await wl.dev.kill();
    await until("the far side to be empty", () => !pids.some(isAlive));
  });

  test("a drain lets the run there finish", async () => {
    const wl = await install({ config: configFor("hold"), runner: false });
    const runner = await wl.spawnRunner({ environment: "box" });
    const issue = await wl.client.createIssue({ title: "Far away", assignee: "coder" });
    const started = await wl.started(issue);
    runner.signal("SIGTERM");
    await runner.printed(/Draining/);
    wl.release(started);
    expect((await runner.finished()).code).toBe(0);
    expect((await wl.runs(issue)).map(({ status }) => status)).toEqual(["succeeded"]);
  });

  test("a runner whose token is revoked connects again with another", async () => {
    const wl = await install({ config: { ...configFor(""), settings: { lease: "5s" } } });
    await until("the runner", () => wl.logs.some(({ message }) => message.includes("connected")));
    const { items } = await wl.client.listTokens();
    await wl.client.revokeToken(items.find(({ name }) => name === "dev runner box")!.id);
    const issue = await wl.client.createIssue({ title: "Far away", assignee: "coder" });
    expect(await wl.run(issue, "succeeded")).toMatchObject({ environment: "box" });
  });

  test("a host without wakelock is reported in its own words, and tried again", async () => {
    const wl = await install({ config: configFor("", { remoteCommand: ["wakelokc"] }) });
    const complaints = () =>
      wl.logs.filter(({ level, message }) => level === "warn" && message.includes("wakelokc"));
    await until("two tries", () => complaints().length >= 2);
    expect(
      complaints()
        .map(({ fields }) => fields?.retryIn)
        .slice(0, 2),
    ).toEqual(["1s", "2s"]);
  });
});
