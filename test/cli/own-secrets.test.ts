import { expect, test, vi } from "vitest";
import { install, scripted } from "../support/installation.js";

test("what a run posts with `wakelock` has its secrets redacted", async () => {
  vi.stubEnv("DEPLOY_KEY", 'hunter"2-secret');
  const script = `wakelock issue comment $WAKELOCK_ISSUE_ID "key $KEY, $PLAIN"
    wakelock issue create "$KEY" --description "$WAKELOCK_TOKEN" --status backlog`;
  const env = { KEY: { fromEnv: "DEPLOY_KEY" }, PLAIN: "in the open" };
  const wl = await install({ config: { agents: { coder: scripted(script, { env }) } } });
  const issue = await wl.client.createIssue({ title: "Leak", assignee: "coder" });
  await wl.run(issue, "succeeded");

  expect((await wl.client.listComments(issue.id)).items).toMatchObject([
    { body: "key [redacted], in the open" },
  ]);
  expect(await wl.client.getIssue("WL-2")).toMatchObject({
    title: "[redacted]",
    description: "[redacted]",
  });
});
