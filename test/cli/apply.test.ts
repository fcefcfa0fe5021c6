import { expect, test } from "vitest";
import { install, scripted } from "../support/installation.js";
import { relay, standIn } from "./stand-in.js";
import { against } from "./wakelock.js";

async function prepare() {
  const wl = await install({ config: { agents: { coder: scripted() } }, runner: false });
  const apply = (...flags: string[]) => against(() => wl)(["apply", ...flags], { cwd: wl.root });
  const revision = async () => (await wl.client.getConfig()).revision;
  return { wl, apply, revision, first: await revision() };
}

test("apply shows the difference, which --dry-run leaves unapplied", async () => {
  const { wl, apply, revision, first } = await prepare();
  expect((await apply()).stdout).toBe(
    `The config is applied to ${wl.url} already. Nothing changed.\n`,
  );
  wl.writeConfig({ agents: { coder: scripted("", { timeout: "1h" }) }, projects: { app: {} } });
  const difference = "~ agents.coder.timeout: 4h → 1h\n+ projects.app: {}\n\n";
  expect((await apply("--dry-run")).stdout).toContain(
    `${difference}Would apply 2 changes to ${wl.url}.`,
  );
  expect(await revision()).toBe(first);
  expect((await apply()).stdout).toContain(`${difference}Applied 2 changes to ${wl.url} as`);
  expect((await wl.client.listProjects()).items).toMatchObject([{ id: "app" }]);
});

test("a config that strands a run is refused, unless it is forced", async () => {
  const { wl, apply, revision, first } = await prepare();
  await wl.run(await wl.client.createIssue({ title: "Wait", assignee: "coder" }), "deferred");
  wl.writeConfig({ agents: { other: scripted() } });
  for (const flags of [["--dry-run"], []]) {
    const { code, stderr } = await apply(...flags);
    expect([code, stderr]).toEqual([6, expect.stringMatching(/coder.*--force/s)]);
  }
  expect(await revision()).toBe(first);
  expect((await apply("--force")).code).toBe(0);
  expect(await revision()).not.toBe(first);
});

test("a config that was applied after the difference was read is not overwritten", async () => {
  const { wl } = await prepare();
  const proxy = await standIn(async (response, request) => {
    if (request.method === "PUT") await wl.apply({ agents: { theirs: scripted() } });
    (await relay(wl.url, request))(response);
  });
  wl.writeConfig({ agents: { mine: scripted() } });
  const through = against(() => ({ ...wl, url: proxy.url }));
  const { code, stderr } = await through(["apply", "--force"], { cwd: wl.root });
  expect([code, stderr]).toEqual([6, expect.stringContaining("Apply it again")]);
  expect((await wl.client.listAgents()).items).toMatchObject([{ id: "theirs" }]);
});

test("apply and doctor each warn once of a budget that cannot be enforced", async () => {
  const { wl, apply } = await prepare();
  const coder = { adapter: "codex" as const, command: ["true"], budget: { monthlyUsd: 5 } };
  wl.writeConfig({ agents: { coder } });
  const doctor = await against(() => wl)(["doctor"], { cwd: wl.root });
  for (const output of [(await apply()).stderr, doctor.stdout])
    expect(output.match(/agents\.coder\.budget\.monthlyUsd/g)).toHaveLength(1);
});
