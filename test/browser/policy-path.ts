/** Editing a policy, with a real runner. It runs on the embedded store and on the deployed bundles. */
import { readFileSync } from "node:fs";
import { expect } from "vitest";
import type { Client } from "../../lib/client/client.js";
import type { observe } from "../support/installation-waits.js";
import { git } from "../support/scratch.js";
import type { Tab } from "./tabs.js";

interface Site extends ReturnType<typeof observe> {
  readonly client: Client;
  /** It has worktrees, and `verify` or none. The agent `coder` holds until it is released. */
  readonly project: string;
}

export async function previewAndSave({ press, sees }: Tab) {
  await press("Preview changes");
  await press("Save");
  await sees("Runs that start from now on use it.");
}

export async function editAndObey(tab: Tab & { signIn(route: string): Promise<void> }, wl: Site) {
  const { card, field, press, sees } = tab;
  const { client, project } = wl;
  await tab.signIn("projects");
  await card(project).getByRole("link", { name: "Edit policy" }).click();
  await field("Branch template").fill("work/{{issue.identifier}}");
  await field("Provision command").fill("echo 'set: up' > provisioned.txt");
  await field("Verify changes").check();
  await field("Verify command").fill("cat provisioned.txt");
  const { revision } = await client.getPolicy(project);

  await press("Preview changes");
  await card("Changes").locator(".removed", { hasText: "{{issue.identifier}}-{{slug}}" }).waitFor();
  await card("Changes").locator(".added", { hasText: "work/{{issue.identifier}}" }).waitFor();
  await sees(`New branches are named like work/${project.toUpperCase()}-`);
  expect((await client.getPolicy(project)).revision).toBe(revision);
  await press("Save");
  await sees("Runs that start from now on use it.");

  const issue = await client.createIssue({ title: "Obey", project, assignee: "coder" });
  const started = await wl.started(issue);
  expect(git(started.cwd, "branch", "--show-current")).toBe(`work/${issue.identifier}`);
  wl.release(started, "git add . && git commit --quiet --message Obey");
  const run = await wl.run(issue, "succeeded");
  expect((await client.readLog(run.id)).text).toContain("set: up");
  expect((await wl.issue(issue, "in_review")).change?.verified).toBe(true);
}

interface Checkout {
  readonly file: string;
  cli(...args: string[]): Promise<{ code: number | null; output: string }>;
}

/** Follows `editAndObey`, where the edit was stored as a revision. */
export async function refuseThenPull(tab: Tab, { cli, file }: Checkout, author: string) {
  const edits = tab.card("Edits in effect");
  await edits.getByText("Branch template, Provision command, Verify command").waitFor();
  await edits.getByText(`${author} · `).waitFor();

  const refused = await cli("apply");
  expect(refused.code).toBe(6);
  expect(refused.output).toMatch(new RegExp(`${author} changed branchTemplate.*config pull`, "s"));
  expect(await cli("config", "pull")).toMatchObject({ code: 0 });
  expect(readFileSync(file, "utf8")).toContain("work/{{issue.identifier}}");
  expect(await cli("apply")).toMatchObject({
    code: 0,
    output: expect.stringContaining("Nothing changed"),
  });
}
