/** The steps of docs/backup.md, with a real worktree. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { install, scripted } from "../support/installation.js";
import { git } from "../support/scratch.js";

const coder = scripted("echo work >> notes && git add notes && git commit -qm Work");

test("an issue moves from a laptop to AWS, goes on in its worktree, and is merged", async () => {
  const configFor = (cwd: string) => ({
    agents: { coder },
    projects: { app: { workspace: { cwd } } },
  });
  const laptop = await install({ config: configFor("app"), runner: false });
  const runner = await laptop.spawnRunner();
  const issue = await laptop.client.createIssue({ title: "W", project: "app", assignee: "coder" });
  const [first] = await laptop.settled(1, issue);
  await runner.kill();
  const file = join(laptop.root, "backup.jsonl");
  expect((await laptop.cli("export", file)).code).toBe(0);

  const checkout = join(laptop.root, "app");
  const aws = await install({ store: "aws", config: configFor(checkout), runner: false });
  expect((await aws.cli("import", file)).code).toBe(0);
  await aws.spawnRunner({ data: laptop.data });
  expect(await aws.client.readDiff(issue.id)).toContain("+work");
  expect((await aws.cli("issue", "retry", "APP-1", "--wait")).code).toBe(0);
  expect((await aws.settled(2, issue)).map(({ cwd }) => cwd)).toEqual([first!.cwd, first!.cwd]);

  expect((await aws.cli("merge", "APP-1", "--wait")).code).toBe(0);
  expect(git(checkout, "show", "HEAD:notes")).toBe("work\nwork");
});
