import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { scripted } from "../support/installation.js";
import { apply, get, kubectl, manifest } from "./deploy.js";
import { useCluster } from "./rig.js";

const wl = useCluster(() => ({
  settings: { lease: "20s" },
  agents: { coder: scripted("", { environment: "cluster" }) },
  projects: { app: {} },
}));

/** Waits for `why` to give the reason while the pod is awaited, and again after it is given up. */
async function expectReason(reason: RegExp, mend: () => Promise<unknown>) {
  const issue = await wl.create("coder", "app");
  for (const state of ["claimed", "pod_unavailable"]) {
    const step = await wl.eventually(
      `why to say ${reason} while ${state}`,
      async () => {
        const [step] = (await wl.client.explainIssue(issue.id)).steps;
        return step?.reason === state && reason.test(step.message) && step;
      },
      180_000,
    );
    expect(step.pod).toMatchObject({
      namespace: "wakelock",
      reason: expect.stringMatching(reason),
    });
  }
  await mend();
  expect(await wl.settled(1, issue)).toMatchObject([{ status: "succeeded", attempt: 0 }]);
  expect(wl.starts(issue)).toHaveLength(1);
}

const startTimeout = "8s";
const restore = () => wl.configure();

test("a missing image shows in why, and uses no attempt", async () => {
  const registry = createServer((_, response) => response.writeHead(404).end());
  await once(registry.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => registry.close().closeAllConnections());
  const { port } = registry.address() as AddressInfo;
  await wl.configure({ image: `127.0.0.1:${port}/missing:1`, startTimeout });
  await expectReason(/(ErrImagePull|ImagePullBackOff): .*missing:1/, restore);
});

test("a full quota shows in why, and uses no attempt", async () => {
  const metadata = { name: "full" };
  await apply({ apiVersion: "v1", kind: "ResourceQuota", metadata, spec: { hard: { pods: 1 } } });
  await wl.eventually("the quota", async () => (await get("quota", "full")).status.used);
  await wl.configure({ startTimeout });
  await expectReason(/exceeded quota: full/, async () => {
    await kubectl("delete", "quota", "full");
    await restore();
  });
});

test("an unschedulable pod shows in why, and uses no attempt", async () => {
  await wl.configure({ resources: { requests: { cpu: 1000 } }, startTimeout });
  await expectReason(/Unschedulable: .*Insufficient cpu/, restore);
});

test("doctor, in the launcher, finds a wrong template and a missing right", async () => {
  const doctor = async () => {
    const output = await wl.launcher
      .cli("doctor", "--environment", "cluster", "--json")
      .catch((error) => error.stdout);
    const { checks } = JSON.parse(output) as { checks: Record<string, string>[] };
    const { state, message } = checks.find(({ name }) => name === "environment cluster")!;
    return `${state}: ${message}`;
  };
  expect(await doctor()).toMatch(/^ok: /);
  await wl.configure({ template: { spec: { nodeSelecter: {} } } });
  expect(await doctor()).toMatch(/^failed: .*unknown field.*nodeSelecter/);
  await wl.configure({ template: { spec: { hostNetwork: true } } });
  expect(await doctor()).toMatch(/^failed: .*PodSecurity.*hostNetwork/);
  await wl.configure({ namespace: "default" });
  expect(await doctor()).toMatch(
    /^failed: In the namespace default, the launcher may not create jobs/,
  );
  await restore();
});

test("the launcher may do nothing more than it needs", async () => {
  const rights = async (account: string) => {
    const as = `--as=system:serviceaccount:wakelock:${account}`;
    const rows = await kubectl("auth", "can-i", "--list", "--no-headers", as);
    return rows.split("\n").map((row) => row.replace(/\s+/g, " ").replaceAll("[] ", ""));
  };
  const everyones = await rights("default");
  expect(
    (await rights("wakelock-launcher")).filter((row) => !everyones.includes(row)).sort(),
  ).toEqual([
    "events [list]",
    "jobs.batch [create get list delete]",
    "pods [list]",
    "secrets [create]",
  ]);
});

test("the cluster accepts the manifest of a runner whose runs share its pod", async () => {
  const applied = await kubectl(
    "apply",
    "--dry-run=server",
    "--warnings-as-errors",
    "--filename",
    manifest("runner"),
  );
  expect(applied).toContain("statefulset.apps/wakelock-runner created");
});
