/** Release 0.1.0, built from git history, beside this tree. */
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { loadConfig } from "../../lib/cli/config/load.js";
import { buildBaseline, whyNoBaseline } from "../support/baseline.js";
import { install, installAsProcess, scripted, stores } from "../support/installation.js";
import { spawnCli } from "../support/installation-process.js";
import { createRepository, git, scratchDirectory } from "../support/scratch.js";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "wakelock-release-")));
let release: string;

beforeAll(() => {
  expect(whyNoBaseline()).toBeUndefined();
  release = buildBaseline(folder);
}, 600_000);
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** Each run adds a line to an ignored file, so that a later run shows whether it has the same folder. */
const coder = scripted(`
  echo "$WAKELOCK_WAKE_REASON" >> .cache && echo .cache > .gitignore
  echo "$WAKELOCK_RUN_ID" >> "$WAKELOCK_ISSUE_IDENTIFIER.txt"
  git add . && git commit --quiet -m Work && echo Committed.
  wakelock issue comment "$WAKELOCK_ISSUE_IDENTIFIER" "Run $(grep -c . .cache) in this folder."`);

const projectIn = (cwd: string) =>
  ({
    workspace: { cwd },
    executionWorkspacePolicy: { defaultMode: "isolated_workspace" },
  }) as const;

async function stop(child: ReturnType<typeof spawnCli>) {
  child.signal("SIGTERM");
  await child.finished();
}

test("the config that the release's init writes means what it meant", async () => {
  const cwd = createRepository(join(scratchDirectory(), "app"));
  const { code, output } = await spawnCli(["init"], { cli: release, cwd }).finished();
  expect(code, output).toBe(0);
  const file = join(cwd, "wakelock.yaml");
  const old = await import(join(folder, "dist/lib/cli/config/load.js"));

  const { config } = await loadConfig(file);
  expect(config).toMatchObject((await old.loadConfig(file)).config);
  const { verify, review, merge } = config.projects.app!;
  expect([verify, review, merge]).toEqual([undefined, undefined, undefined]);
});

test("the release's apply works, until it would overwrite an edit", async () => {
  const wl = await install({ runner: false, config: { projects: { app: {} } } });
  const env = { WAKELOCK_URL: wl.url, WAKELOCK_TOKEN: wl.token };
  const apply = (...flags: string[]) =>
    spawnCli(["apply", ...flags], { cli: release, cwd: wl.root, env }).finished();
  wl.writeConfig({ projects: { app: {}, site: {} } });
  expect(await apply()).toMatchObject({ code: 0, stdout: expect.stringContaining("Applied") });

  const { revision: ifRevision } = await wl.client.getPolicy("app");
  await wl.client.updatePolicy("app", { ifRevision, settings: { "services.web.command": "true" } });
  expect(await apply()).toMatchObject({ code: 6, output: expect.stringContaining("an edit") });
  expect((await apply("--force")).code).toBe(0);
});

describe.each(stores)("on %s", { timeout: 300_000 }, (store) => {
  test("this tree takes over the release's config, store and data directory", async () => {
    const config = { agents: { coder }, projects: { app: projectIn("app") } };
    const wl = await installAsProcess({ store, config, cli: release });
    /** The release's own client, whose replies are what a program of that time saw. */
    const { createClient } = await import(join(folder, "dist/lib/client/client.js"));
    const old = createClient({ url: wl.url, token: wl.token });
    const fields = { project: "app", assignee: "coder" };
    const issue = await old.createIssue({ title: "Before", ...fields });
    const dependant = await old.createIssue({ title: "After", blockedBy: [issue.id], ...fields });
    await wl.eventually(
      "a review",
      async () => (await old.getIssue(issue.id)).status === "in_review",
    );
    async function readAll() {
      const { items: runs } = await old.listRuns({ issue: issue.id });
      const [log, comments] = [await old.readLog(runs[0].id), await old.listComments(issue.id)];
      return { issue: await old.getIssue(issue.id), runs, log: log.text, comments };
    }
    const before = await readAll();
    expect(before.log).toContain("Committed.");

    await stop(wl.dev);
    await wl.restart();
    expect(await readAll()).toMatchObject(before);

    await old.createComment(issue.id, { body: "Once more." });
    const [first, second] = await wl.settled(2, issue);
    expect(second).toMatchObject({ status: "succeeded", cwd: first!.cwd });
    expect((await old.listComments(issue.id)).items.at(-1).body).toBe("Run 2 in this folder.");
    expect(await wl.client.getIssue(issue.id)).toMatchObject({
      status: "in_review",
      stage: null,
      change: { ahead: 2, target: "main" },
    });

    await wl.client.mergeIssue(issue.id, {});
    await wl.issue(issue, "done");
    const { cwd } = await wl.run(dependant, "succeeded");
    expect(readFileSync(join(cwd!, "APP-1.txt"), "utf8")).toBe(`${first!.id}\n${second!.id}\n`);
  });

  test("the release's runner works as before, and what it would skip waits for a newer one", async () => {
    const stages = {
      verify: { verify: { command: "test -e .gitignore" } },
      review: { review: { agent: "reviewer" } },
      merge: { merge: { when: "requested" } },
    } as const;
    const staged = Object.entries(stages).map(([id, stage]) => [
      id,
      { ...projectIn(id), ...stage },
    ]);
    const reviewer = scripted('wakelock review approve "$WAKELOCK_ISSUE_IDENTIFIER"');
    const wl = await install({
      store,
      runner: false,
      config: {
        agents: { coder, reviewer },
        projects: { app: projectIn("app"), ...Object.fromEntries(staged) },
      },
    });
    const file = (project: string) =>
      wl.client.createIssue({ title: "Work", project, assignee: "coder" });
    const runner = await wl.spawnRunner({ cli: release });
    const [verified, reviewed, merged] = await Promise.all(Object.keys(stages).map(file));

    const plain = await file("app");
    await wl.issue(plain, "in_review");
    await wl.client.createComment(plain.id, { body: "Once more." });
    const runs = await wl.settled(2, plain);
    expect(runs.map(({ status }) => status)).toEqual(["succeeded", "succeeded"]);
    expect((await wl.client.readLog(runs[1]!.id)).text).toContain("Committed.");
    const { items: comments } = await wl.client.listComments(plain.id);
    expect(comments.at(-1)?.body).toBe("Run 2 in this folder.");

    await wl.client.mergeIssue(plain.id, {});
    for (const issue of [verified!, reviewed!, merged!, plain]) {
      await wl.run(issue, "runner_outdated");
      expect((await wl.cli("why", issue.identifier)).stdout).toMatch(/Upgrade\s+Wakelock/);
    }
    expect(wl.starts().map(({ issue }) => issue)).toEqual([plain.identifier, plain.identifier]);

    // The newer runner has the same data directory, and so the worktree that the old one made.
    await stop(runner);
    await wl.spawnRunner();
    expect((await wl.issue(plain, "done")).change).toMatchObject({ ahead: 2, unmerged: false });
    expect(git(join(wl.root, "app"), "show", `main:${plain.identifier}.txt`)).toBe(
      runs.map(({ id }) => id).join("\n"),
    );
    expect((await wl.issue(verified!, "in_review")).change?.verified).toBe(true);
    await wl.settled(2, reviewed);
    expect((await wl.client.getIssue(reviewed!.id)).change?.approved).toBe(true);
    await wl.issue(merged!, "in_review");
    await wl.client.mergeIssue(merged!.id, {});
    await wl.issue(merged!, "done");
  });
});
