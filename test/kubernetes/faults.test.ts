import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { unless } from "../../lib/system/os-error.js";
import { overlaps, scripted } from "../support/installation.js";
import { get, kubectl, pidOf } from "./deploy.js";
import { useCluster } from "./rig.js";

/**
 * A run that finds the file `linger` writes until it is released or killed. It ignores SIGTERM, and
 * has a second writer that has left its session and shed the marks by which a guard would find it.
 */
const script = `
rm "$CONTROL/linger" 2>&- || exit 0
trap '' TERM
row=$(printf '%s\\t' hidden "$WAKELOCK_RUN_ID" "" "" "" 0)
(ulimit -S -w unlimited; env -i setsid /bin/sh -c \\
  'while :; do printf "%s%s\\t%s\\n" "$1" "$(/usr/bin/date +%s.%N)" "$PWD" >> "$0"; /bin/sleep 0.1; done' \\
  "$CONTROL/marks" "$row" <&- >&- 2>&- &)
until [ -e "$CONTROL/go-$WAKELOCK_RUN_ID" ]; do mark tick; sleep 0.1; done`;

const wl = useCluster((repoUrl) => ({
  settings: { lease: "20s" },
  agents: { coder: scripted(script, { environment: "cluster" }) },
  projects: {
    app: {
      workspace: { repoUrl },
      executionWorkspacePolicy: {
        defaultMode: "shared_workspace",
        sharedWorkspaceConcurrency: "exclusive",
      },
    },
  },
}));

/** Has the next run linger, and gives it once both of its writers are at work. */
async function nextLingers() {
  const hidden = () => wl.marks().filter(({ event }) => event === "hidden");
  const earlier = new Set(hidden().map(({ runId }) => runId));
  writeFileSync(join(wl.control, "linger"), "");
  const { runId } = await wl.eventually(
    "a run to linger",
    () => hidden().find(({ runId }) => !earlier.has(runId)),
    180_000,
  );
  const run = await wl.client.getRun(runId);
  return { id: run.id, pod: run.pod!.name! };
}

const ended = ({ id }: { id: string }) =>
  wl.eventually("the run to end", async () => {
    const run = await wl.client.getRun(id);
    return run.finishedAt !== null && run;
  });

const forceDelete = (pod: string) => kubectl("delete", "pod", pod, "--force", "--grace-period=0");

/** This test's process table holds only the cluster, in which one process has that flag. */
function killLauncher() {
  const argvOf = (pid: string) =>
    unless(["ENOENT", "ESRCH"], () => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0"));
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const launchers = pids.filter((pid) => argvOf(pid)?.includes("--pods-only"));
  expect(launchers).toHaveLength(1);
  process.kill(Number(launchers[0]), "SIGKILL");
}

test("twenty issues never overlap in one folder, whatever happens to their pods", async () => {
  await wl.client.pause({ project: "app" });
  for (let count = 0; count < 20; count++) await wl.create("coder", "app");
  await wl.client.resume({ project: "app" });

  for (let count = 0; count < 2; count++) {
    const deleted = await nextLingers();
    await forceDelete(deleted.pod);
    expect((await ended(deleted)).status).toBe("lost");
  }

  const survivor = await nextLingers();
  killLauncher();
  wl.release(survivor);
  expect((await ended(survivor)).status).toBe("succeeded");

  // The cluster shows this pod as gone, and nothing but the pod itself can stop it.
  const cut = await nextLingers();
  const { podIP } = (await get("pod", cut.pod)).status;
  process.kill(pidOf("kubelet"), "SIGSTOP");
  try {
    wl.launcher.cutOff.add(podIP);
    await forceDelete(cut.pod);
    const deletedAt = Date.now();
    expect(await ended(cut)).toMatchObject({
      status: "lost",
      error: { message: "Its pod ended. The pod was deleted." },
    });
    expect(wl.marks().findLast(({ runId }) => runId === cut.id)!.at).toBeGreaterThan(deletedAt);
  } finally {
    process.kill(pidOf("kubelet"), "SIGCONT");
    wl.launcher.cutOff.clear();
  }

  const allReviewed = async () =>
    (await wl.client.listIssues({ status: "in_review" })).items.length === 20;
  await wl.eventually("all twenty to be done", allReviewed, 400_000);
  const [marks, runs] = [wl.marks(), await wl.runs()];
  expect(new Set(marks.map(({ cwd }) => cwd)).size).toBe(1);
  expect(overlaps(marks)).toEqual([]);
  // No pod starts while the kubelet is frozen, so a late writer would have had none to overlap with.
  const freedAt = new Map(runs.map(({ id, finishedAt }) => [id, Date.parse(finishedAt!)]));
  expect(marks.filter(({ runId, at }) => at > freedAt.get(runId)!)).toEqual([]);
  expect(runs.filter(({ status }) => status === "succeeded")).toHaveLength(20);
});
