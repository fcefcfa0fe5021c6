/** The built CLI from end to end, against the mock GitHub and a bare repository. */
import { describe, expect, test } from "vitest";
import { install, installAsProcess, overlaps, scripted, stores } from "../support/installation.js";
import { git } from "../support/scratch.js";
import { startGitHub } from "./support/github.js";
import { createCheckout } from "./support/remote.js";

/** The provider serves four runs, then refuses until a few seconds after its first refusal. */
const coder = `
cat > "$CONTROL/prompt-$WAKELOCK_RUN_ID"
if ! { first_time 1 || first_time 2 || first_time 3 || first_time 4; }; then
  if [ ! -s "$CONTROL/reset" ]; then
    node -p 'const at = new Date(Date.now() + 4000); at.setMilliseconds(0);
      at / 1000 + " " + at.toISOString()' > "$CONTROL/reset-$$"
    ln "$CONTROL/reset-$$" "$CONTROL/reset" 2> /dev/null
    refused=yes
  fi
  read -r seconds time < "$CONTROL/reset"
  if [ "$refused" ] || [ "$(date +%s)" -lt "$seconds" ]; then
    result '{"outcome": "quota", "resetAt": "'"$time"'"}'
    exit 1
  fi
fi
grep -o -e 'Task number [0-9]*' -e 'Add a test' "$CONTROL/prompt-$WAKELOCK_RUN_ID" |
  sort -u > work.txt
git add work.txt && git commit --quiet --message "Work on $WAKELOCK_ISSUE_IDENTIFIER"
result '{"outcome": "succeeded", "summary": "Finished '"$WAKELOCK_ISSUE_IDENTIFIER"'."}'
`;

function feed(github) {
  return { repo: "acme/app", assignee: "coder", apiUrl: github.url, pollEvery: "1s" };
}

describe.each(stores)("on %s", (store) => {
  test("ten labelled issues become ten draft pull requests, across a quota limit", async () => {
    const github = await startGitHub();
    const wl = await installAsProcess({
      store,
      config(root) {
        createCheckout(root, github);
        const workspaceStrategy = {
          finishCommand: `wakelock pull-request --api-url ${github.url}`,
        };
        const app = {
          workspace: { cwd: "app" },
          executionWorkspacePolicy: { defaultMode: "isolated_workspace", workspaceStrategy },
          github: feed(github),
        };
        const env = { GH_TOKEN: { fromEnv: "GH_TOKEN" } };
        return { agents: { coder: scripted(coder, { env }) }, projects: { app } };
      },
    });
    const issues = Array.from({ length: 10 }, (_, n) =>
      github.open({ title: `Task number ${n + 1}` }).label(),
    );
    const pullOf = (issue) =>
      github.pulls().find(({ body }) => body.includes(`Closes #${issue.number}.`));
    const workIn = ({ pull }) => git(github.remote, "show", `${pull.head.split(":")[1]}:work.txt`);
    await wl.eventually(
      "ten summaries",
      () => issues.every((each) => each.posted().length > 0),
      150_000,
    );

    const copies = (await wl.client.listIssues()).items.reverse();
    expect(github.pulls()).toHaveLength(10);
    expect(copies).toHaveLength(10);
    for (const [n, issue] of issues.entries()) {
      const pull = pullOf(issue);
      expect(pull).toMatchObject({ title: issue.title, pull: { draft: true, base: "main" } });
      expect(workIn(pull)).toBe(issue.title);
      expect(copies[n]).toMatchObject({ status: "in_review", pullRequestUrl: pull.url });
      expect(issue.posted()).toEqual([
        expect.stringContaining(`Finished ${copies[n].identifier}.`),
      ]);
    }
    const runs = await wl.runs();
    const parked = runs.filter(({ status }) => status === "parked");
    expect(parked.length).toBeGreaterThan(0);
    expect(runs).toHaveLength(10 + parked.length);
    for (const { nextRunId, issueId } of parked) {
      expect(runs.find(({ id }) => id === nextRunId)).toMatchObject({ issueId });
    }
    expect(overlaps(wl.marks())).toEqual([]);

    // In the morning: one review, then its merge.
    const pull = pullOf(issues[0]);
    pull.review("owner", "CHANGES_REQUESTED", "Add a test");
    await wl.eventually("the answer to the review", () => pull.posted().length > 0);
    expect(workIn(pull)).toContain("Add a test");
    pull.merge();
    await wl.issue(copies[0], "done");
    expect([issues[0].state, github.pulls().length]).toEqual(["closed", 10]);
  }, 240_000);
});

describe("wakelock github", () => {
  async function setUp() {
    const github = await startGitHub();
    const config = { agents: { coder: scripted() }, projects: { app: {} } };
    const wl = await install({ config, runner: false });
    const addFeed = () =>
      wl.writeConfig({ ...config, projects: { app: { github: feed(github) } } });
    const start = (env, ...flags) =>
      wl.spawn(["github", ...flags], {
        env: { WAKELOCK_URL: wl.url, WAKELOCK_TOKEN: wl.token, ...env },
      });
    return { github, wl, addFeed, start };
  }

  test("polls with gh's token until it is told to stop", async () => {
    const { github, wl, addFeed, start } = await setUp();
    addFeed();
    github.logInToGh(github.token);
    github.open().label();
    const bridge = start({ GH_TOKEN: undefined });
    await bridge.printed(/Started work on a GitHub issue/);
    bridge.signal("SIGTERM");
    expect((await bridge.finished()).code).toBe(0);
    expect((await wl.client.listIssues()).items).toMatchObject([{ status: "todo" }]);
  });

  test("refuses at once what no poll would mend, and --once reports a failed poll", async () => {
    const { wl, addFeed, start } = await setUp();
    const failure = (code, text) => ({ code, output: expect.stringContaining(text) });
    expect(await start({}).finished()).toMatchObject(failure(2, "has a `github` key"));
    addFeed();
    expect(await start({ GH_TOKEN: undefined }).finished()).toMatchObject(
      failure(5, "Set GH_TOKEN"),
    );
    const { token } = await wl.client.createToken({ name: "look", role: "viewer" });
    expect(await start({ WAKELOCK_TOKEN: token }).finished()).toMatchObject(failure(5, "operator"));
    expect(await start({ GH_TOKEN: "old" }, "--once").finished()).toMatchObject(failure(1, "401"));
  });
});
