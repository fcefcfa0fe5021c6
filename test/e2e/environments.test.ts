import { existsSync, readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { install, installAsProcess, scripted } from "../support/installation.js";
import { git } from "../support/scratch.js";
import { describeWith } from "../support/tools.js";
import { until } from "../support/until.js";

test("an untrusted project runs only in a worktree, and only in confinement", async () => {
  const wl = await install({
    config: {
      environments: { local: { kind: "local" }, box: { kind: "plugin", launcher: ["env"] } },
      agents: { free: scripted(), boxed: scripted("", { environment: "box" }) },
      projects: { app: { workspace: { cwd: "app" }, trust: "untrusted" } },
    },
  });
  const create = (assignee: string, mode: "isolated_workspace" | "shared_workspace") => {
    const executionWorkspaceSettings = { mode };
    return wl.client.createIssue({
      title: mode,
      project: "app",
      assignee,
      executionWorkspaceSettings,
    });
  };
  const refused = [
    await create("free", "isolated_workspace"),
    await create("boxed", "shared_workspace"),
  ];
  const allowed = await create("boxed", "isolated_workspace");
  for (const issue of refused) {
    expect((await wl.issue(issue, "blocked")).notice!.message).toContain("untrusted");
  }
  await wl.run(allowed, "succeeded");
  expect(wl.starts().map(({ issue }) => issue)).toEqual([allowed.identifier]);
});

test("forceKubernetes sends a local agent to the manifest's runner, by its rules", async () => {
  const wl = await install({
    config: (root) => ({
      settings: { forceKubernetes: "cluster" },
      environments: { local: { kind: "local" }, cluster: { kind: "kubernetes" } },
      agents: { coder: scripted("hold") },
      projects: {
        source: { workspace: { cwd: "source" } },
        app: { workspace: { repoUrl: join(root, "source") }, executionWorkspacePolicy: {} },
      },
    }),
  });
  const create = (title: string) =>
    wl.client.createIssue({ title, project: "app", assignee: "coder" });
  const first = await create("First");
  await wl.run(first, "runner_offline");

  const manifest = new URL("../../deploy/kubernetes/runner.yaml", import.meta.url);
  const [{ args }] = parse(readFileSync(manifest, "utf8")).spec.template.spec.containers;
  const volume = join(wl.root, "volume");
  const { token } = await wl.client.createToken({
    name: "pod",
    role: "runner",
    environment: "cluster",
  });
  const podArgs = args.map((arg: string) => (arg === "/data" ? volume : arg));
  wl.spawn(podArgs, { env: { WAKELOCK_URL: wl.url, WAKELOCK_TOKEN: token } });

  const { cwd } = await wl.started(first);
  expect([cwd, git(cwd, "ls-files")]).toEqual([join(volume, "work/checkouts/app"), "README.md"]);
  const second = await create("Second");
  await wl.run(second, "workspace_busy");
  wl.releaseAll();
  expect((await wl.run(second, "succeeded")).environment).toBe("cluster");
});

test("a project's service is named in the agent's context", async () => {
  const command = `node -e 'http.createServer((_, r) => r.end("pong")).listen(process.env.PORT, "127.0.0.1")'`;
  const ask = `fetch(require(process.env.WAKELOCK_CONTEXT_FILE).services[0].url)
    .then((reply) => reply.text()).then((text) => process.exit(text === "pong" ? 0 : 1))`;
  const agents = { coder: { adapter: "process" as const, command: ["node", "-e", ask] } };
  const wl = await install({
    config: { agents, projects: { app: { services: { web: { command } } } } },
  });
  const issue = await wl.client.createIssue({ title: "Ping", project: "app", assignee: "coder" });
  expect(await wl.settled(1, issue)).toMatchObject([{ status: "succeeded" }]);
});

describeWith("bubblewrap", "an agent in a sandbox", () => {
  const configFor = (script: string) => (root: string) => ({
    environments: { box: { kind: "sandbox" as const, readOnlyPaths: [root] } },
    agents: { coder: scripted(script, { environment: "box", env: { ROOT: root } }) },
    projects: { app: { workspace: { cwd: "app" }, trust: "untrusted" as const } },
  });
  const request = { title: "Boxed in", project: "app", assignee: "coder" };

  test("commits and comments, and finds no token or secret of the runner's", async () => {
    const script = `set -e; git commit --allow-empty -m Boxed
      wakelock issue comment "$WAKELOCK_ISSUE_ID" "Sees: $(cd "$ROOT/data"; echo *)"`;
    const wl = await installAsProcess({ config: configFor(script) });
    const issue = await wl.client.createIssue(request);
    const { cwd } = await wl.run(issue, "succeeded");
    const { items } = await wl.client.listComments(issue.id, {});
    expect(items[0]!.body).toBe("Sees: bin leases work");
    expect(git(cwd!, "log", "-1", "--format=%s")).toBe("Boxed");
  });

  test("dies with its runner, even a part of it that hides", async () => {
    const script = `mkfifo pipe; env -i setsid sh -c 'trap "" TERM; exec sleep 600 > pipe' & hold`;
    const wl = await install({ config: configFor(script), runner: false });
    const runner = await wl.spawnRunner({ environment: "box" });
    const { cwd } = await wl.run(await wl.client.createIssue(request), "running");
    const pipe = join(cwd!, "pipe");
    await until("the pipe", () => existsSync(pipe));
    // Opening waits for the hidden process, and the pipe ends only when that has.
    const reader = await open(pipe);
    await runner.kill();
    expect(await reader.readFile("utf8")).toBe("");
    await reader.close();
  });
});
