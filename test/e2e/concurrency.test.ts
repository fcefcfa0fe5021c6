/** Every cell of the shared-workspace table, with real agents in real environments. */
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Concurrency, type ConfigInput, type EnvironmentKind } from "../../lib/model/config.js";
import {
  type Installation,
  install,
  overlaps,
  scripted,
  startInstallation,
  stores,
} from "../support/installation.js";
import { startSshd } from "../support/sshd.js";
import { describeWith } from "../support/tools.js";

type Environment = NonNullable<ConfigInput["environments"]>[string];
type Store = (typeof stores)[number];

const direct = { auto: "joins", serialize: "joins", allow: "joins", exclusive: "waits" } as const;
const confined = { auto: "waits", serialize: "waits", allow: "fails", exclusive: "waits" } as const;
const onEveryStore = ["auto", "allow"];
const plugin: Environment = { kind: "plugin", launcher: ["env"] };

/** One project for each policy, named for it. */
function configFor(here: Environment, settings: ConfigInput["settings"] = {}): ConfigInput {
  const projects = Concurrency.options.map((policy) => [
    policy,
    {
      workspace: { cwd: policy },
      executionWorkspacePolicy: { sharedWorkspaceConcurrency: policy },
    },
  ]);
  const environment = "here";
  return {
    settings,
    environments: { here },
    agents: {
      holder: scripted("hold", { environment }),
      guest: scripted('cat "$WAKELOCK_CONTEXT_FILE"', { environment }),
    },
    projects: Object.fromEntries(projects),
  };
}

/** A live holder, and a second issue that wants its folder. */
async function contend(wl: Installation, project: string, kind: string, ready = "running") {
  const folder = join(wl.root, project);
  const marks = () => [...wl.marks(), ...wl.marks(folder)].filter(({ cwd }) => cwd === folder);
  const first = await wl.client.createIssue({ title: "Hold", project, assignee: "holder" });
  const holder = await wl.run(first, (run) =>
    ready === "stale" ? run.stale : run.status === ready,
  );
  await wl.eventually("the holder's mark", () => marks().some(({ runId }) => runId === holder.id));
  const where = kind === "child" ? { parent: first.id } : {};
  const second = await wl.client.createIssue({
    title: "Want",
    project,
    assignee: "guest",
    ...where,
  });
  return { first, second, holder, folder, marks };
}

async function expectRefusal(
  wl: Installation,
  { first, second, holder }: Awaited<ReturnType<typeof contend>>,
  holderStale: boolean,
) {
  const { notice } = await wl.issue(second, "blocked");
  const runs = await wl.runs(second);
  const error = { code: "configuration_incomplete", reason: "shared_realization_unsupported" };
  expect(runs).toMatchObject([{ status: "failed", error: { ...error, holderStale } }]);
  expect(notice).toMatchObject({ runId: runs[0]!.id });
  expect(notice!.message).not.toMatch(/secret/i);
  expect((await wl.runs(first))[0]).toMatchObject({ id: holder.id, status: "running" });
}

/** Closing them ends the parent's follow-up run too, so the next test finds the folder free. */
async function finish(
  wl: Installation,
  { first, second, holder }: Awaited<ReturnType<typeof contend>>,
) {
  wl.release(holder);
  await wl.run(first, ({ id, status }) => id === holder.id && status === "succeeded");
  for (const issue of [first, second]) await wl.client.updateIssue(issue.id, { status: "done" });
  for (const issue of [first, second]) await wl.settled(1, issue);
}

function column(
  kind: EnvironmentKind,
  store: Store,
  environment: () => Environment = () => ({ kind }),
) {
  const table = kind === "local" || kind === "ssh" ? direct : confined;
  let wl: Installation;
  beforeAll(async () => {
    wl = await startInstallation({ store, config: configFor(environment()) });
    if (kind === "kubernetes") await wl.spawnRunner({ environment: "here" });
  });
  afterAll(() => wl.close());

  const cells = Concurrency.options
    .flatMap((policy) => ["issue", "child"].map((who) => ({ policy, who, result: table[policy] })))
    // The emulators are slow, so as a second store they get only a wait and a refusal.
    .filter(
      ({ policy, who }) =>
        store === stores[0] || (who === "child" && onEveryStore.includes(policy)),
    );
  test.each(cells)("under $policy, another $who $result", async ({ policy, who, result }) => {
    const contest = await contend(wl, policy, who);
    const { first, second, holder, folder, marks } = contest;
    if (result === "fails") await expectRefusal(wl, contest, false);
    if (result === "joins") {
      const run = await wl.run(second, "succeeded");
      expect([run.cwd, (await wl.runs(first))[0]!.status]).toEqual([folder, "running"]);
      const { text } = await wl.client.readLog(run.id);
      expect(JSON.parse(text).concurrentHolders).toMatchObject([{ runId: holder.id }]);
    }
    if (result === "waits") {
      const { id, deferral } = await wl.run(second, "workspace_busy");
      const { executionWorkspaceId } = holder;
      expect(deferral).toMatchObject({ holderRunId: holder.id, executionWorkspaceId });
      wl.release(holder);
      const run = await wl.run(second, "succeeded");
      expect(run).toMatchObject({ id, cwd: folder, attempt: 0, executionWorkspaceId });
      const own = marks().filter(({ runId }) => runId === id || runId === holder.id);
      expect([own.length, overlaps(own)]).toEqual([4, []]);
    }
    if (who === "child" && result !== "fails") {
      expect(await wl.client.getIssue(second.id)).toMatchObject({
        executionWorkspacePreference: "reuse_existing",
        executionWorkspaceId: holder.executionWorkspaceId,
      });
    }
    await finish(wl, contest);
    expect(wl.logs.filter(({ level }) => level === "error")).toEqual([]);
  });
}

function behindStaleHolder(environment: Environment) {
  test("behind a stale holder auto fails, exclusive waits, and the holder is untouched", async () => {
    const wl = await install({ config: configFor(environment, { lease: "8s", staleAfter: "1s" }) });
    const [refused, patient] = await Promise.all([
      contend(wl, "auto", "child", "stale"),
      contend(wl, "exclusive", "issue", "stale"),
    ]);
    await expectRefusal(wl, refused, true);
    await wl.run(patient.second, "workspace_busy");
    wl.releaseAll();
    for (const issue of [refused.first, patient.second]) await wl.run(issue, "succeeded");
    expect(await wl.runs(refused.second)).toHaveLength(1);
  });
}

describe("local", () => column("local", stores[0]));
describe.each(stores)("plugin, on %s", (store) => column("plugin", store, () => plugin));
describe("plugin", () => behindStaleHolder(plugin));
describe("kubernetes", () => column("kubernetes", stores[0]));

describeWith("bubblewrap", "a shared folder in a sandbox", () => {
  describe("with a live holder", () => column("sandbox", stores[0]));
  behindStaleHolder({ kind: "sandbox" });
});

describeWith("openssh-server", "a shared folder over SSH", () => {
  let sshd: Awaited<ReturnType<typeof startSshd>>;
  beforeAll(async () => {
    sshd = await startSshd();
  });
  afterAll(() => sshd.close());
  describe("with a live holder", () => column("ssh", stores[0], () => sshd.environment));
});
