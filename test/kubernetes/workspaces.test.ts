import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createClient } from "../../lib/client/client.js";
import { createRunnerClient } from "../../lib/client/runner-client.js";
import { overlaps, scripted } from "../support/installation.js";
import { get, volume } from "./deploy.js";
import { onVolume, podGit, useCluster } from "./rig.js";

/** Says what an earlier run left in its home and cache, and leaves the same. */
const remember = `set -e
  echo "found: $(cat "$HOME/session" "$XDG_CACHE_HOME/cached" 2>&- | xargs)"
  echo "session-of-$WAKELOCK_ISSUE_IDENTIFIER" > "$HOME/session"
  echo cached > "$XDG_CACHE_HOME/cached"
  echo "$WAKELOCK_RUN_ID" >> "work-of-$WAKELOCK_ISSUE_IDENTIFIER"`;

const sharedFolder = (repoUrl: string, sharedWorkspaceConcurrency: "auto" | "allow") => ({
  workspace: { repoUrl },
  executionWorkspacePolicy: {
    defaultMode: "shared_workspace" as const,
    sharedWorkspaceConcurrency,
  },
});

const wl = useCluster(
  (repoUrl) => ({
    settings: { forceKubernetes: "cluster", worktreeRetention: "1s" },
    accounts: { team: { quotaHook: "echo the-second-login | wakelock secret set LOGIN" } },
    agents: {
      limited: scripted(`[ "$LOGIN" = the-second-login ] || result '{"outcome": "quota"}'`, {
        account: "team",
        env: { LOGIN: { secret: "LOGIN" } },
      }),
      perRun: scripted(remember, { isolation: "run" }),
      shared: scripted(remember, { isolation: "shared" }),
      holder: scripted(`${remember}; hold`, {
        isolation: "workspace",
        env: { KEY: { secret: "KEY" }, REGION: { fromEnv: "REGION" } },
      }),
      quick: scripted(),
      waiter: scripted("hold"),
    },
    projects: {
      app: {
        workspace: { repoUrl },
        executionWorkspacePolicy: {
          defaultMode: "isolated_workspace",
          workspaceStrategy: {
            provisionCommand: "echo provisioned > .provisioned",
            teardownCommand: "hostname > torn-down-in",
          },
        },
      },
      // A path of the machine that applied the config.
      waits: { ...sharedFolder(repoUrl, "auto"), workspace: { repoUrl, cwd: "/src/waits" } },
      allows: sharedFolder(repoUrl, "allow"),
    },
  }),
  { env: { REGION: "bound-from-env", UNBOUND: "never-bound" } },
);

const logOf = async ({ id }: { id: string }) => (await wl.client.readLog(id)).text;
const again = (issue: { id: string }) => wl.client.createComment(issue.id, { body: "Again" });

test("isolation: run keeps the issue's worktree, and neither home nor cache", async () => {
  const issue = await wl.create("perRun", "app");
  const first = await wl.run(issue, "succeeded");
  await again(issue);
  const [, second] = await wl.settled(2, issue);

  const worktree = `/data/work/worktrees/app/${issue.identifier}`;
  expect(wl.starts(issue).map(({ cwd }) => cwd)).toEqual([worktree, worktree]);
  expect(first).toMatchObject({ environment: "cluster", volume: "wakelock/wakelock-work" });
  expect(first.pod).toEqual({ name: expect.any(String), namespace: "wakelock", reason: null });
  expect(second!.pod!.name).not.toBe(first.pod!.name);
  expect(await logOf(second!)).toMatch(/^found: $/m);

  const [work, ...others] = onVolume(/\/work-of-/);
  expect([work, others]).toEqual([expect.stringContaining(`/${issue.identifier}/`), []]);
  expect(readFileSync(join(volume, work!), "utf8")).toBe(`${first.id}\n${second!.id}\n`);
  expect(onVolume(/\/\.provisioned$/)).toHaveLength(1);
  expect(onVolume(/\/(session|cached)$/)).toEqual([]);

  // The teardown has a pod too, and saves what was not committed.
  await wl.client.updateIssue(issue.id, { status: "done" });
  const { savedRef } = await wl.eventually("the worktree to be removed", async () =>
    (await wl.client.listWorkspaces()).items.find(({ state }) => state === "removed"),
  );
  const clone = join(volume, onVolume(/\/app\/\.git$/)[0]!);
  expect(podGit(clone, "show", `${savedRef}:torn-down-in`)).toMatch(/^wakelock-[0-9a-f]{8}-/);
  expect(onVolume(/\/work-of-/)).toEqual([]);
});

test("isolation: shared keeps the agent's home and cache from issue to issue", async () => {
  const first = await wl.create("shared", "app");
  await wl.run(first, "succeeded");
  const run = await wl.run(await wl.create("shared", "app"), "succeeded");
  expect(await logOf(run)).toContain(`found: session-of-${first.identifier} cached\n`);
});

test("a pod has its own workspace, secrets and run, and its session resumes in the next", async () => {
  for (const name of ["KEY", "OTHER"])
    await wl.launcher.cli("secret", "set", name, { input: `value-of-${name}` });
  const [own, other] = [await wl.create("holder", "app"), await wl.create("holder", "app")];
  const [{ runId }, { runId: otherId }] = [await wl.started(own), await wl.started(other)];

  const { pod } = await wl.client.getRun(runId);
  const job = (await get("pod", pod!.name!)).metadata.ownerReferences[0].name;
  const handoff = JSON.parse(atob((await get("secret", job)).data["handoff.json"]));
  expect(handoff.secrets).toEqual({ KEY: "value-of-KEY" });
  expect(handoff.env).toEqual({ REGION: "bound-from-env" });
  const options = { url: wl.url, token: handoff.token };
  const start = { leaseId: handoff.podId, claimId: handoff.podId, tokenHash: "0".repeat(64) };
  for (const call of [
    () => createRunnerClient(options).startRun(otherId, start),
    () => createClient(options).getRun(otherId),
    () => createClient(options).readLog(otherId),
  ]) {
    await expect(call()).rejects.toMatchObject({ status: 403 });
  }

  await wl.eventually(
    "the other's work",
    () => onVolume(RegExp(`work-of-${other.identifier}$`))[0],
  );
  wl.release(
    { runId },
    `echo "bound: \${#KEY} \${#REGION} $UNBOUND."
     git worktree prune
     find /data /tmp /run /var -name 'work-of-*' -o -name session -o -name handoff.json -o -name token \\
       2>&- | sed 's/.*\\//sees: /' | sort`,
  );
  const log = await logOf(await wl.run(own, "succeeded"));
  expect(log).toContain("bound: 12 14 .");
  expect(log.match(/^sees: .*/gm)).toEqual(["sees: session", `sees: work-of-${own.identifier}`]);

  // The other pod's worktree has survived that prune.
  wl.release({ runId: otherId }, "git status");
  await wl.run(other, "succeeded");
  await again(own);
  wl.release(await wl.started(own, 2));
  const [, second] = await wl.settled(2, own);
  expect(await logOf(second!)).toContain(`found: session-of-${own.identifier}\n`);
});

test("a child waits for its live parent's shared folder, or fails under allow", async () => {
  const parents = [
    await wl.create("waiter", "waits"),
    await wl.create("waiter", "allows"),
  ] as const;
  const marks = [await wl.started(parents[0]), await wl.started(parents[1])] as const;
  const childOf = ({ id, project }: (typeof parents)[number]) =>
    wl.create("quick", project!, { parent: id, executionWorkspacePreference: "reuse_existing" });
  const [waiting, refused] = [await childOf(parents[0]), await childOf(parents[1])];

  expect((await wl.run(waiting, "workspace_busy")).deferral!.holderRunId).toBe(marks[0].runId);
  expect((await wl.run(refused, "failed")).error!.reason).toBe("shared_realization_unsupported");
  expect([wl.starts(waiting), wl.starts(refused)]).toEqual([[], []]);

  wl.releaseAll();
  await wl.run(waiting, "succeeded");
  expect(wl.starts(waiting)).toMatchObject([{ cwd: marks[0].cwd }]);
  expect(overlaps(wl.marks())).toEqual([]);
});

test("a quota hook runs in the launcher, and the next pod gets the secret that it set", async () => {
  await wl.launcher.cli("secret", "set", "LOGIN", { input: "the-first-login" });
  await wl.run(await wl.create("limited", "allows"), "succeeded");
});
