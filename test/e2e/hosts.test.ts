/** Two real runners in one environment, each with a machine name and a clone of its own. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { install, type Mark, onHost, scripted } from "../support/installation.js";
import { createRepository, git } from "../support/scratch.js";

const commit =
  'echo "$WAKELOCK_RUN_ID" >> "$WAKELOCK_ISSUE_IDENTIFIER"; git add .; git commit -qm Work';

async function twoHosts() {
  const wl = await install({
    runner: false,
    config: (root) => {
      const repoUrl = join(root, "origin.git");
      git(root, "clone", "--quiet", "--bare", createRepository(join(root, "source")), repoUrl);
      const identity = ["AUTHOR", "COMMITTER"].flatMap((role) => [
        [`GIT_${role}_NAME`, "Coder"],
        [`GIT_${role}_EMAIL`, "coder@example.com"],
      ]);
      return {
        environments: { local: { kind: "local", maxConcurrentRuns: 10 } },
        agents: {
          coder: scripted("hold", { maxConcurrentRuns: 10, env: Object.fromEntries(identity) }),
        },
        projects: {
          app: {
            workspace: { repoUrl },
            verify: { command: "test -s APP-2" },
            merge: { push: true },
          },
          one: {
            workspace: { repoUrl },
            executionWorkspacePolicy: {
              defaultMode: "shared_workspace",
              sharedWorkspaceConcurrency: "exclusive",
            },
          },
        },
      };
    },
  });
  const spawn = (host: string) => wl.spawnRunner({ env: onHost(host), data: join(wl.root, host) });
  const hostOf = ({ cwd }: Mark) => cwd.slice(wl.root.length + 1).split("/")[0];
  async function start(project: string) {
    const issue = await wl.client.createIssue({ title: "Work", assignee: "coder", project });
    return { issue, mark: await wl.started(issue) };
  }
  await spawn("east");
  return { wl, spawn, hostOf, start, west: await spawn("west") };
}

test("they share new issues, and an issue waits out its host's restart and is merged there", async () => {
  const { wl, spawn, hostOf, start, west } = await twoHosts();
  const begun = [];
  for (let count = 0; count < 4; count++) begun.push(await start("app"));
  expect(begun.map(({ mark }) => hostOf(mark))).toEqual(["east", "west", "east", "west"]);
  const [{ issue, mark }, other] = [begun[1]!, begun[3]!];
  wl.release(mark, commit);
  await wl.issue(issue, "in_review");

  west.signal("SIGTERM");
  await wl.eventually("the drain", async () =>
    (await wl.client.getStatus()).environments[0]!.runners.some(({ draining }) => draining),
  );
  await wl.client.createComment(issue.id, { body: "One more thing" });
  await wl.run(issue, "runner_offline");
  expect((await wl.cli("why", issue.identifier)).stdout).toMatch(/west,\s.*is\s+draining/s);
  wl.release(other.mark, "exit 1");
  await west.finished();
  expect((await wl.cli("why", issue.identifier)).stdout).toMatch(/no\s+runner\s.*west/s);

  await spawn("west");
  const again = await wl.started(issue, 2);
  expect(again.cwd).toBe(mark.cwd);
  wl.release(again, commit);
  await wl.settled(2, issue);
  expect(await wl.cli("merge", issue.identifier, "--wait")).toMatchObject({ code: 0 });
  const merged = git(join(wl.root, "origin.git"), "show", "HEAD:APP-2");
  expect(merged.split("\n")).toEqual([mark.runId, again.runId]);
});

test("each has its own exclusive folder, and a waiter takes the first that comes free", async () => {
  const { wl, hostOf, start } = await twoHosts();
  const [first, second] = [await start("one"), await start("one")];
  const waiter = await wl.client.createIssue({ title: "Wait", assignee: "coder", project: "one" });
  await wl.run(waiter, "workspace_busy");
  wl.release(second.mark);
  const marks = [first.mark, second.mark, await wl.started(waiter)];
  expect(marks.map(hostOf)).toEqual(["east", "west", "west"]);
});
