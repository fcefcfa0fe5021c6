/** `wakelock attach` in a real terminal, with real processes. */
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { hostname } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import { type Installation, install, isAlive, scripted, stores } from "../support/installation.js";
import { onHost } from "../support/installation-process.js";
import { git } from "../support/scratch.js";
import { inTerminal } from "../support/terminal.js";
import { describeWith } from "../support/tools.js";
import { exclusiveProject } from "./projects.js";

const work = { title: "Work", project: "app", assignee: "coder" };

/** A run says whether the process in the file `writer` is alive when it starts. */
const coder = scripted(
  `[ -s writer ] && grep -qs '^State:.[^ZX]' /proc/$(cat writer)/status && mark overlap
  hold`,
);

/** It is in a session of its own, has no variables, and ignores a hang-up and SIGTERM. */
const startWriter = `setsid env -i sh -c 'trap "" HUP TERM; echo $$ > writer; while :; do date >> log; sleep 0.1; done' &\n`;

async function withFinishedRun(store: "sqlite" | "aws" = "sqlite", config: ConfigInput = {}) {
  const projects = { app: { workspace: { cwd: "app" } } };
  const wl = await install({ store, config: { agents: { coder }, projects, ...config } });
  const issue = await wl.client.createIssue(work);
  const run = await wl.run(issue, "running");
  wl.release(run);
  await wl.issue(issue, "in_review");
  return { wl, issue, cwd: run.cwd! };
}

function attach(wl: Installation, flags: string[] = [], env: Record<string, string> = {}) {
  return inTerminal(["attach", "APP-1", ...flags], wl.root, {
    ...{ WAKELOCK_URL: wl.url, WAKELOCK_TOKEN: wl.token, XDG_STATE_HOME: join(wl.root, "state") },
    ...env,
  });
}

/** Attaches, commits, starts a writer, and queues a run behind the takeover. */
async function busyTakeover(
  { wl, issue, cwd }: Awaited<ReturnType<typeof withFinishedRun>>,
  env = {},
) {
  const terminal = attach(wl, [], env);
  await terminal.shows(/Opening a shell/);
  terminal.type(`echo Mine > mine && git add mine && git commit -qm Mine\n${startWriter}`);
  await wl.eventually("the writer", () => existsSync(join(cwd, "log")));
  await wl.client.createComment(issue.id, { body: "Go on." });
  await wl.run(issue, "issue_busy");
  return { terminal, writer: Number(readFileSync(join(cwd, "writer"), "utf8")) };
}

async function expectCleanHandOver(wl: Installation, issue: { id: string; identifier: string }) {
  wl.release(await wl.started(issue, 2));
  const runs = await wl.settled(3, issue);
  expect(wl.marks().map(({ event }) => event)).toEqual(["start", "end", "start", "end"]);
  return runs[1]!;
}

describeWith("util-linux", "wakelock attach", () => {
  describe.each(stores)("on %s", (store) => {
    test("a person waits for the run, holds the issue, commits and leaves", async () => {
      const projects = { app: { workspace: { cwd: "app" } } };
      const wl = await install({ store, config: { agents: { coder }, projects } });
      const issue = await wl.client.createIssue(work);
      const first = await wl.started(issue);
      await wl.client.createComment(issue.id, { body: "An earlier wake." });
      await wl.run(issue, "issue_busy");
      const { token } = await wl.client.createToken({ name: "dana", role: "operator" });
      const terminal = attach(wl, [], { WAKELOCK_TOKEN: token });
      await terminal.shows(/Waiting for the issue's live run to end.*--stop/);
      wl.release(first);
      await terminal.shows(/You hold APP-1. Opening a shell/);

      expect((await wl.cli("status")).stdout).toMatch(/Held by a person \(1\)\n +APP-1 +dana on /);
      expect((await wl.cli("why", "APP-1")).stdout).toMatch(/held by a person: dana has been/);
      expect(await wl.cli("attach", "APP-1")).toMatchObject({
        code: 6,
        output: expect.stringContaining("dana is attached to APP-1"),
      });
      // Ctrl-C is for what runs in the shell.
      terminal.type("echo sleep$((1 + 1)); sleep 600\n");
      await terminal.shows(/sleep2/);
      terminal.type("\x03");
      await terminal.shows(/sleep2.*\^C/s);
      terminal.type(`echo Mine > mine && git add mine && git commit -qm Mine\n${startWriter}`);
      await wl.eventually("the writer", () => existsSync(join(first.cwd, "log")));
      expect(wl.starts()).toHaveLength(1);

      terminal.type("exit\n");
      expect(await terminal.exitCode()).toBe(0);
      expect(terminal.screen()).toContain("APP-1 is free again.");
      const head = git(first.cwd, "rev-parse", "HEAD");
      expect((await wl.client.getIssue(issue.id)).change).toMatchObject({
        head,
        ahead: 1,
        outdated: false,
      });
      expect(await wl.client.readDiff(issue.id)).toContain("+Mine");
      expect((await wl.client.listComments(issue.id)).items.at(-1)?.body).toMatch(
        /^dana took over/,
      );
      await expectCleanHandOver(wl, issue);
    });

    test.each(["is killed", "loses its terminal"])(
      "when the command %s, its processes end, the change is measured, and the next run starts",
      async (fate) => {
        // The lease outlasts the test, so only a release can free the locks.
        const site = await withFinishedRun(store, { settings: { lease: "10m" } });
        const { wl, issue, cwd } = site;
        const { terminal, writer } = await busyTakeover(site);
        if (fate === "is killed") process.kill(-(await terminal.pid()), "SIGKILL");
        else terminal.close();

        await wl.started(issue, 2);
        expect(isAlive(writer)).toBe(false);
        const head = git(cwd, "rev-parse", "HEAD");
        expect((await wl.client.getIssue(issue.id)).change).toMatchObject({
          head,
          ahead: 1,
          outdated: false,
        });
        await expectCleanHandOver(wl, issue);
      },
    );

    test("when the network is lost, the shell is killed before the lease lapses", async () => {
      const site = await withFinishedRun(store, { settings: { lease: "10s" } });
      const { wl, issue } = site;
      const link = await startLink(wl.url);
      const { terminal, writer } = await busyTakeover(site, { WAKELOCK_URL: link.url });
      link.cut();
      await wl.run(issue, "lost");
      expect(isAlive(writer)).toBe(false);
      expect((await wl.client.getIssue(issue.id)).change?.outdated).toBe(true);
      await expectCleanHandOver(wl, issue);
      expect(await terminal.exitCode()).toBe(3);
      expect(terminal.screen()).toContain("The lease could not be renewed in time");
    });
  });

  test("when its runner is killed too, the guard ends the processes", async () => {
    const site = await withFinishedRun("sqlite", { settings: { lease: "10s" } });
    const { terminal, writer } = await busyTakeover(site);
    for (const pid of [await terminal.runnerPid(), await terminal.pid()])
      process.kill(pid, "SIGKILL");
    await site.wl.run(site.issue, "lost");
    expect(isAlive(writer)).toBe(false);
    await expectCleanHandOver(site.wl, site.issue);
  });

  test("`run cancel` ends a takeover, and says so in its terminal", async () => {
    const site = await withFinishedRun();
    const { wl, issue } = site;
    const { terminal } = await busyTakeover(site);
    await wl.client.cancelRun((await wl.run(issue, "running")).id);
    expect(await terminal.exitCode()).toBe(1);
    expect(terminal.screen()).toContain("An operator cancelled it.");
    expect(await expectCleanHandOver(wl, issue)).toMatchObject({ status: "cancelled" });
  });

  test("Ctrl-C gives up the wait, and --stop stops the run and outlasts the agent's timeout", async () => {
    const agents = { coder: { ...coder, timeout: "1h" } };
    const wl = await install({ config: { agents, projects: { app: exclusiveProject("app") } } });
    const issue = await wl.client.createIssue(work);
    const first = await wl.started(issue);
    const impatient = attach(wl);
    await impatient.shows(/Waiting for/);
    impatient.type("\x03");
    expect(await impatient.exitCode()).toBe(1);
    expect((await wl.client.getIssue(issue.id)).pendingRunIds).toEqual([]);

    await wl.apply({
      agents: { coder: { ...coder, timeout: "1s" } },
      projects: { app: exclusiveProject("app") },
    });
    const terminal = attach(wl, ["--stop"]);
    await terminal.shows(/Opening a shell/);
    expect(isAlive(first.pid)).toBe(false);
    expect((await wl.client.getRun(first.runId)).error?.code).toBe("taken_over");
    const other = await wl.client.createIssue(work);
    await wl.run(other, "workspace_busy");
    terminal.type('sleep 2; wakelock issue comment "From $PWD"; exit\n');
    expect(await terminal.exitCode()).toBe(0);
    expect((await wl.client.listComments(issue.id)).items).toMatchObject([
      { body: `From ${first.cwd}` },
    ]);
    await wl.started(other);
    expect((await wl.client.getStatus()).attention[0]).toMatchObject({ issue: { id: issue.id } });
  });

  test("a shell opens though provisioning fails and a variable of the runner's is missing", async () => {
    const executionWorkspacePolicy = {
      defaultMode: "isolated_workspace" as const,
      workspaceStrategy: { provisionCommand: "false" },
    };
    const wl = await install({
      config: {
        agents: { coder: { ...coder, env: { RUNNERS: { fromEnv: "AWS_DEFAULT_REGION" } } } },
        projects: { app: { workspace: { cwd: "app" }, executionWorkspacePolicy } },
      },
    });
    const issue = await wl.client.createIssue(work);
    expect((await wl.run(issue, "failed")).error?.code).toBe("provision_failed");
    const terminal = attach(wl, [], { AWS_DEFAULT_REGION: undefined as never });
    await terminal.shows(/RUNNERS is left out.*Opening a shell/s);
    terminal.type("exit 3\n");
    expect(await terminal.exitCode()).toBe(0);
    expect(await wl.client.getIssue(issue.id)).toMatchObject({ status: "blocked" });
  });

  test("on another machine it says where to go, and takes nothing", async () => {
    const { wl, issue, cwd } = await withFinishedRun();
    const env = { WAKELOCK_URL: wl.url, WAKELOCK_TOKEN: wl.token, ...onHost("laptop") };
    const { code, output } = await wl.spawn(["attach", "APP-1"], { env }).finished();
    expect(code).toBe(6);
    expect(output).toContain(`It is ${cwd} on ${hostname()}. Run \`wakelock attach APP-1\` there`);
    expect(await wl.runs(issue)).toHaveLength(1);
  });

  describeWith("bubblewrap", "in a sandbox", () => {
    test("the shell is confined, and has a terminal that is not the person's", async () => {
      const { wl, cwd } = await withFinishedRun("sqlite", {
        environments: { box: { kind: "sandbox" } },
        agents: { coder: { ...coder, environment: "box" } },
      });
      const secret = join(wl.root, "secret");
      writeFileSync(secret, "Hidden");
      const terminal = attach(wl);
      await terminal.shows(/Opening a shell/);
      terminal.type(`cat ${secret}; cut -d ' ' -f 7 /proc/self/stat > tty; echo done$((1 + 1))\n`);
      await terminal.shows(/No such file.*done2/s);
      const persons = readFileSync(`/proc/${await terminal.pid()}/stat`, "utf8").split(" ")[6];
      expect(["0", persons]).not.toContain(readFileSync(join(cwd, "tty"), "utf8").trim());
      terminal.type("git commit -qm Mine --allow-empty; exit\n");
      expect(await terminal.exitCode()).toBe(0);
      expect((await wl.client.getIssue("APP-1")).change).toMatchObject({ ahead: 1 });
    });
  });
});

/** A way to the API that can be cut. */
async function startLink(api: string) {
  const sockets = new Set<Socket>();
  const server = createServer((near) => {
    const far = connect(Number(new URL(api).port), "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => undefined));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  function cut() {
    server.close();
    for (const socket of sockets) socket.destroy();
  }
  onTestFinished(cut);
  return { url, cut };
}
