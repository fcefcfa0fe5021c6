/** The dashboard of a real `wakelock dev`, with real agents' processes. */
import type { BrowserContextOptions } from "playwright-core";
import { expect, test } from "vitest";
import { createRunnerClient } from "../../lib/client/runner-client.js";
import { installAsProcess, scripted } from "../support/installation.js";
import { committer, reviewAndMerge } from "./review-path.js";
import { useBrowser } from "./tabs.js";

const browser = useBrowser();

const config = {
  agents: { coder: scripted("echo working on it; hold") },
  projects: {
    app: {
      workspace: { cwd: "app" },
      executionWorkspacePolicy: {
        defaultMode: "shared_workspace",
        sharedWorkspaceConcurrency: "exclusive",
      },
    },
    site: { workspace: { cwd: "site" } },
  },
} as const;

async function open(options: BrowserContextOptions = {}) {
  const wl = await installAsProcess({ config });
  return { wl, ...(await browser.open(wl, options)) };
}

test("a question is answered, changes are requested, and the mended change is merged", async () => {
  const wl = await installAsProcess({
    config: {
      agents: { coder: committer() },
      projects: { app: { workspace: { cwd: "app" }, verify: { command: "cat greeting.txt" } } },
    },
  });
  await reviewAndMerge(await browser.open(wl), {
    ...wl,
    project: "app",
    checkout: `${wl.root}/app`,
  });
});

test("a link signs in and leaves no token in the address, and a wrong token says so", async () => {
  const { wl, page, sees, press, signIn } = await open();
  await page.goto(wl.url);
  await page.getByLabel("Token").fill("wl_wrong");
  await press("Sign in");
  await sees("This token is not valid here");

  await signIn();
  expect(page.url()).not.toContain(wl.token);
  await page.reload();
  await sees("Nothing is running");
  await press("Sign out");
  await page.reload();
  await page.getByLabel("Token").fill(wl.token);
  await page.keyboard.press("Enter");
  await sees("Nothing is running");
});

test("an issue is created, seen to wait and then to run, and its run is cancelled", async () => {
  const { wl, page, sees, press, signIn } = await open();
  const holder = await wl.started(
    await wl.client.createIssue({ title: "First", project: "app", assignee: "coder" }),
  );
  await signIn();
  await page.getByRole("link", { name: "New issue" }).click();
  await page.getByLabel("Title").fill("Second");
  await page.getByLabel("Project", { exact: true }).selectOption("app");
  await press("Create issue");

  await sees(/APP-2 waits: .*app is in use/);
  await sees("number 1 in line");
  wl.release(holder);
  await sees(/APP-2 has been running under coder/);
  await page.getByRole("link", { name: "Open the run" }).click();
  await sees("working on it");

  page.once("dialog", (dialog) => dialog.accept());
  await press("Cancel run");
  await sees("An operator cancelled it.");
  expect((await wl.runs()).map(({ status }) => status)).toEqual(["succeeded", "cancelled"]);

  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByTitle(/APP-2 \(coder\): folder in use/).waitFor();
  expect(await page.locator("a.hold").count()).toBe(2);
  expect(await page.locator("a.hold .hand-off").count()).toBe(1);
});

test("the workspace choice starts as the project's, and is reset when the project changes", async () => {
  const { wl, page, sees, press, signIn } = await open();
  await signIn("issues/new");
  const [project, workspace] = [
    page.getByLabel("Project", { exact: true }),
    page.getByLabel("Workspace"),
  ];
  await page.getByLabel("Title").fill("Choose");
  await page.getByLabel("Status").selectOption("backlog");
  await project.selectOption("site");
  expect(await workspace.inputValue()).toBe("isolated_workspace");
  await project.selectOption("app");
  expect(await workspace.inputValue()).toBe("shared_workspace");
  expect(await page.getByLabel("Sharing").inputValue()).toBe("exclusive");
  await workspace.selectOption("isolated_workspace");
  await press("Create issue");
  await sees("is in the backlog");
  expect((await wl.client.getIssue("APP-1")).executionWorkspaceSettings).toEqual({
    mode: "isolated_workspace",
  });

  await press("Edit");
  await page.getByLabel("Blocked by").fill("APP-99");
  await wl.client.updateIssue("APP-1", { priority: "high" });
  await press("Save");
  await sees('There is no issue "APP-99"');
  await page.getByLabel("Blocked by").fill("");
  await project.selectOption("site");
  await press("Save");
  await sees("is in the backlog");
  expect(await wl.client.getIssue("APP-1")).toMatchObject({
    project: "site",
    priority: "high",
    executionWorkspaceSettings: {},
  });
});

test("text from issues, comments and logs stays text", async () => {
  const { wl, page, sees, press, signIn } = await open();
  const markup = "<img src=x onerror=alert(1)>";
  const issue = await wl.client.createIssue({
    title: `${markup}\u202e`,
    description: markup,
    assignee: "coder",
  });
  wl.release(await wl.started(issue), `printf '\\033[31mred\\033[0m \\033]0;x\\007 ${markup}'`);
  const run = await wl.run(issue, "succeeded");

  await signIn(`issues/${issue.identifier}`);
  await page.getByLabel("Add a comment").fill(`<b>bold</b>`);
  await press("Comment");
  await page.getByRole("listitem").getByText("<b>bold</b>").waitFor();
  await sees(`${markup}<U+202E>`);
  await page.goto(`${wl.url}/#/runs/${run.id}`);
  await sees(`red  ${markup}`);
  expect(await page.locator("main img, main b").count()).toBe(0);
});

test("a viewer gets no controls, and is signed out when the token is revoked", async () => {
  const { wl, page, sees, signIn, goTo } = await open();
  await wl.started(await wl.client.createIssue({ title: "Watched", assignee: "coder" }));
  const { id, token } = await wl.client.createToken({ name: "wall", role: "viewer" });
  await signIn("issues/WL-1", token);
  await sees("has been running");
  const controls = page.getByRole("main").locator("button, .button, textarea, input");
  expect(await controls.count()).toBe(0);
  await goTo("issues/new");
  await sees("A viewer cannot create issues");
  expect(await controls.count()).toBe(0);
  await goTo("issues/WL-1");
  await wl.client.revokeToken(id);
  await sees("This token is not valid here");
});

test("a lost connection is shown over the last answer, until it is back", async () => {
  const { wl, page, sees, signIn, newTab } = await open();
  await signIn();
  await sees("Nothing is running");
  const reloaded = await newTab();
  await reloaded.page.route("**/v1/caller", (route) => route.abort());
  await reloaded.goTo("");
  await reloaded.sees("Cannot reach");
  await wl.dev.kill();
  await sees(/Cannot reach .* may be out of date/);
  await sees("Nothing is running");

  await wl.restart();
  await reloaded.page.unrouteAll();
  await page.getByText("Cannot reach").first().waitFor({ state: "detached" });
  await reloaded.sees("Nothing is running");
});

test("every page fits a phone, and the keyboard reaches an issue", async () => {
  const { wl, page, sees, signIn } = await open({
    viewport: { width: 360, height: 700 },
    colorScheme: "dark",
  });
  const { runId } = await wl.started(
    await wl.client.createIssue({ title: "w".repeat(300), project: "app", assignee: "coder" }),
  );
  await signIn();
  const pages = {
    "": "Accounts",
    timeline: "hand-off",
    projects: "Branch name",
    "issues/new": "Blocked by",
    "issues/APP-1": "Right now",
    [`runs/${runId}`]: "Events",
    issues: "APP-1",
  };
  for (const [route, text] of Object.entries(pages)) {
    await page.goto(`${wl.url}/#/${route}`);
    await sees(text);
    expect([route, await page.evaluate("document.documentElement.scrollWidth")]).toEqual([
      route,
      360,
    ]);
  }
  await page.getByRole("link", { name: /APP-1/ }).waitFor();
  for (let stops = 0; stops < 6; stops++) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await sees("Right now");
});

test("an action says whom it woke, and a shortage is on the overview", async () => {
  const { wl, page, sees, press, signIn } = await open();
  await signIn("issues/new");
  await page.getByLabel("Title").fill("Later");
  await page.getByLabel("Status").selectOption("backlog");
  // The first try lands, and its reply is lost.
  await page.route("**/v1/issues", (route) => route.fetch().then(() => route.abort()), {
    times: 1,
  });
  await press("Create issue");
  await sees("No answer came");
  await press("Create issue");
  await sees("An earlier try had been saved already");

  await page.getByLabel("Add a comment").fill("@codr");
  await press("Comment");
  await sees(/Did not wake coder: .* is in the backlog.*@codr woke nobody/s);
  await press("Run again");
  await sees("Woke coder.");

  await createRunnerClient(wl).sync({
    ...{ protocol: 1, environment: "local", leaseId: crypto.randomUUID(), host: "box" },
    ...{ volume: "box", root: "/data", realPaths: {}, draining: false, running: [] },
    shortage: "The disk that holds /x is full.",
  });
  await page.getByRole("link", { name: "Overview" }).click();
  await sees("box takes no work: The disk that holds /x is full.");
  expect(await page.getByText("Woke coder.").count()).toBe(0);
});
