import { expect, test } from "vitest";
import { install, scripted } from "../support/installation.js";

const config = {
  agents: {
    coder: scripted(`first_time && exit
      grep -q "the file is missing" && touch mended && git add . && git commit -m Mend`),
    asker: scripted('wakelock issue update "$WAKELOCK_ISSUE_IDENTIFIER" --status blocked'),
  },
  projects: {
    app: {
      workspace: { cwd: "app" },
      executionWorkspacePolicy: {
        defaultMode: "isolated_workspace" as const,
        workspaceStrategy: { finishCommand: "echo finishing" },
      },
      verify: { command: 'test -e mended || { echo the file is "missing"; false; }' },
    },
  },
};

test("a failure wakes the agent with the output, and a question is not verified", async () => {
  const wl = await install({ config });
  const mended = await wl.client.createIssue({ title: "Mend", assignee: "coder", project: "app" });
  const asked = await wl.client.createIssue({ title: "Ask", assignee: "asker", project: "app" });

  expect(await wl.run(mended, "succeeded")).toMatchObject({ wakeReason: "verification_failed" });
  expect((await wl.issue(mended, "in_review")).change).toMatchObject({ ahead: 1, verified: true });
  expect(await wl.client.readDiff(mended.id)).toContain("b/mended");

  const question = await wl.run(asked, "succeeded");
  expect((await wl.client.readLog(question.id)).text).not.toMatch(/Running verify|finishing/);
});
