/** The Projects pages. */
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { BrowserContextOptions } from "playwright-core";
import { describe, expect, test } from "vitest";
import { settingKeys as keys } from "../../lib/model/policy.js";
import { Capability } from "../../lib/model/protocol.js";
import { install, installAsProcess, scripted } from "../support/installation.js";
import { agent, createWorld } from "../support/world.js";
import { check, desktop } from "./page-checks.js";
import { editAndObey, previewAndSave, refuseThenPull } from "./policy-path.js";
import { phone, useBrowser } from "./tabs.js";

const { open, openPlane, openWorld } = useBrowser();

const yaml = `# Our agents
agents:
  coder:
    adapter: process
    command: [sh, ./agent.sh]
    env: { CONTROL: 'FOLDER', KEY: s3cret }   # rotate monthly

projects:
  app:
    workspace: { cwd: app }
    executionWorkspacePolicy:
      defaultMode:   isolated_workspace
      workspaceStrategy:
        # Short names fit the prompt.
        branchTemplate: '{{issue.identifier}}-{{slug}}'  # see the wiki
`;
const editedYaml = `${yaml.replace("{{issue.identifier}}-{{slug}}", "work/{{issue.identifier}}")}\
        provisionCommand: "echo 'set: up' > provisioned.txt"
    verify:
      command: cat provisioned.txt
`;
const withRepository = { config: { projects: { app: { workspace: { cwd: "app" } } } } };

/** Puts a hand-written file in the place of the installation's own. */
function writeYaml({ root, control, configFile }) {
  const file = join(root, "wakelock.yaml");
  rmSync(configFile);
  writeFileSync(join(root, "agent.sh"), scripted("hold").command!.at(-1)!);
  writeFileSync(file, yaml.replace("FOLDER", control));
  return { file, read: () => readFileSync(file, "utf8").replace(control, "FOLDER") };
}

test("under dev, the next run obeys an edit, and the file keeps its comments and layout", async () => {
  const wl = await installAsProcess(withRepository);
  await wl.dev.kill();
  const { file, read } = writeYaml(wl);
  await wl.restart();
  const tab = await open(wl);
  await editAndObey(tab, { ...wl, project: "app" });
  await tab.sees("Saved to wakelock.yaml.");
  expect(read()).toBe(editedYaml);

  const good = readFileSync(file, "utf8");
  await tab.field("Worktree folder").fill("trees");
  await tab.press("Preview changes");
  await tab.sees(`New worktrees go in ${wl.root}/trees.`);
  writeFileSync(file, `${good}broken: [`);
  await tab.press("Save");
  await tab.sees("wakelock.yaml is missing or invalid, so it was left alone.");
  expect(read()).toBe(`${editedYaml}broken: [`);
  writeFileSync(file, good);
  await tab.press("Save");
  await tab.sees("Saved to wakelock.yaml.");
  expect(read()).toContain("worktreeParentDir: trees\n");
  expect(await tab.field("Worktree folder").inputValue()).toBe(`${wl.root}/trees`);
  expect(await tab.button("Discard").count()).toBe(0);
});

test("elsewhere an edit is a revision, which a stale apply cannot overwrite and a pull brings in", async () => {
  const wl = await install(withRepository);
  const { file, read } = writeYaml(wl);
  expect(await wl.cli("apply")).toMatchObject({ code: 0 });
  const { token } = await wl.client.createToken({ name: "ada", role: "admin" });
  const tab = await openPlane({ plane: wl.plane, token });
  await editAndObey(tab, { ...wl, project: "app" });
  await refuseThenPull(tab, { cli: wl.cli, file }, "ada");
  const { revision } = await wl.client.getPolicy("app");
  expect(read()).toBe(`${editedYaml}pulledRevision: ${revision}\n`);
});

const shop = {
  workspace: { cwd: "/src/shop" },
  executionWorkspacePolicy: {
    defaultMode: "isolated_workspace",
    workspaceStrategy: {
      copyFiles: [".env"],
      provisionCommand: "npm ci --registry https://ci:s3cret@npm.example.com",
    },
  },
  services: { web: { command: "npm run dev -- --port $PORT", readyPath: "/health" } },
  verify: { command: "npm test" },
  merge: { push: true, env: { TOKEN: "s3cret" } },
  budget: { monthlyRuns: 1 },
};
const config = {
  environments: { local: { kind: "local" }, box: { kind: "sandbox" } },
  agents: { coder: agent({ env: { KEY: "s3cret" } }), critic: agent({ environment: "box" }) },
  projects: { shop, site: { workspace: { cwd: "/src/site" } } },
};

async function openShop(options: BrowserContextOptions = {}) {
  const world = await createWorld(config, { capabilities: Capability.options });
  const { client } = world;
  const tab = await openWorld(world, options);
  const [saves, replies] = [[] as object[], [] as Promise<string>[]];
  tab.page.on("request", (request) => {
    const body = request.method() === "PATCH" && request.postDataJSON();
    if (body && !body.dryRun) saves.push(body.settings);
  });
  tab.page.on("response", (response) => replies.push(response.text().catch(() => "")));
  await tab.signIn("projects/shop");
  return {
    ...{ ...tab, world, saves, replies },
    choose: (name: string) => tab.page.getByRole("radio", { name, exact: true }).check(),
    typed: (name: string) => tab.field(name).inputValue(),
    settings: async () => (await client.getPolicy("shop")).settings,
    async editElsewhere(settings: object, project = "shop") {
      const { revision: ifRevision } = await client.getPolicy(project);
      await client.updatePolicy(project, { ifRevision, settings });
    },
  };
}

test("every setting can be set, and each choice says what it does in these environments", async () => {
  const tab = await openShop();
  const { field, choose, press, page, card } = tab;
  const option = (name: string) => page.locator(".option", { has: field(name) }).innerText();
  expect(await option("Allow")).toMatch(/On local, runs work .* same time.* On box, a run fails/);
  expect(await option("Exclusive")).toContain("On local and box, runs take turns");

  for (const name of ["The shared folder", "Exclusive", "Approved", "The local branch"])
    await choose(name);
  await field("Have changes reviewed").check();
  expect(await option("critic")).toContain("critic reviews each change, on box.");
  await choose("critic");
  await field("Start web with each run").uncheck();
  await field("Name of a new service").fill("db");
  await page.keyboard.press("Enter");
  const fields = [
    ["Base ref", keys.baseRef, " next ", "next"],
    ["Branch template", keys.branchTemplate, "a/{{issue.id}}"],
    ["Worktree folder", keys.worktreeParentDir, "/trees"],
    ["Files to copy", keys.copyFiles, ".env\n\n my keys/* \n", [".env", "my keys/*"]],
    ["Provision command", keys.provisionCommand, "set -e\n  make\n"],
    ["Finish command", keys.finishCommand, "echo '<img src=x>'"],
    ["Teardown command", keys.teardownCommand, "true"],
    ["Timeout of each command", keys.commandTimeout, "2m"],
    ["Command of db", "services.db.command", "postgres -p $PORT"],
    ["Ready path of db", "services.db.readyPath", "/up"],
    ["Ready timeout of db", "services.db.readyTimeout", "5s"],
    ["Verify command", keys.verifyCommand, "123"],
    ["Verify attempts", keys.verifyAttempts, "5", 5],
    ["Verify timeout", keys.verifyTimeout, "1h"],
    ["Review rounds", keys.reviewRounds, "0", 0],
  ] as const;
  for (const [label, , text] of fields) await field(label).fill(text);
  await press("Preview changes");
  for (const text of ["Service web is turned off", "Review is turned on", "echo '<img src=x>'"])
    await card("Changes").getByText(text).waitFor();
  await tab.sees("Open issues that set no mode of their own move there");
  await tab.sees(/Review: applies only to issues with a worktree.*choose “A worktree each”/);
  await press("Save");
  await tab.sees("Saved.");
  expect(await tab.settings()).toEqual({
    ...Object.fromEntries(fields.map(([, key, text, value = text]) => [key, value])),
    [keys.defaultMode]: "shared_workspace",
    [keys.sharing]: "exclusive",
    [keys.reviewer]: "critic",
    [keys.mergeWhen]: "approved",
    [keys.mergePush]: false,
  });

  await field("Base ref").fill("");
  await field("Verify timeout").fill("");
  await field("Have changes reviewed").uncheck();
  await previewAndSave(tab);
  expect(tab.saves[1]).toEqual({ [keys.baseRef]: null, [keys.verifyTimeout]: null, review: null });
  expect(await tab.typed("Verify timeout")).toBe("30m");
});

test("an invalid edit is explained beside its field, in the page's words, and stays typed", async () => {
  const { field, press, sees, choose, typed, page, saves } = await openShop(phone);
  await field("Verify attempts").fill("1,5");
  await field("Verify timeout").fill("30");
  await press("Preview changes");
  await sees("Verify timeout: must be a duration with a unit");
  await sees("Mend 2 settings first: Verify attempts, Verify timeout");
  await field("Verify attempts").and(page.locator(":focus[aria-invalid=true]")).waitFor();
  expect(await typed("Verify attempts")).toBe("1,5");

  await field("Verify changes").uncheck();
  await choose("Verified");
  await press("Preview changes");
  await sees("Turn on “Verify changes”, or choose “A person asks”.");
  await field("Verify changes").check();
  expect(await typed("Verify timeout")).toBe("30");

  for (const [name, problem] of Object.entries({ web: "is in use", "a.b": "must be a letter" })) {
    await field("Name of a new service").fill(name);
    await press("Add service");
    await sees(`The name: ${problem}`);
  }
  expect(saves).toEqual([]);
});

test("hidden values never reach the page, and a save keeps them", async () => {
  const tab = await openShop();
  const { field, press, sees } = tab;
  const shown = await tab.typed("Provision command");
  await field("Provision command").fill(shown.replace("example.com", "example.org"));
  await press("Preview changes");
  await sees("hidden credentials belong to another host");
  await field("Provision command").fill(`${shown} --quiet`);
  await field("Set how changes are merged").uncheck();
  await press("Preview changes");
  await sees("Merge: has env, which is not shown here and would be lost.");
  await field("Set how changes are merged").check();
  await tab.choose("Approved");
  await previewAndSave(tab);
  await tab.goTo("projects");
  await sees("(hidden)@npm.example.com --quiet");

  const replies = (await Promise.all(tab.replies)).join();
  expect(replies).toContain("npm.example.com --quiet");
  expect(replies).not.toContain("s3cret");
  const { agents, projects } = (await tab.world.client.getConfig()).config;
  expect(agents.coder.env).toEqual({ KEY: "s3cret" });
  expect(projects.shop.merge).toEqual({ ...shop.merge, when: "approved" });
  expect(projects.shop.executionWorkspacePolicy.workspaceStrategy.provisionCommand).toBe(
    "npm ci --registry https://ci:s3cret@npm.example.com --quiet",
  );
});

test.for(["viewer", "operator"] as const)("a token of role %s can only read it", async (role) => {
  const world = await createWorld(config);
  const { token } = await world.client.createToken({ name: role, role });
  const { signIn, follow, sees, page } = await openWorld(world);
  await signIn("projects", token);
  await follow(/^Policy$/);
  for (const text of ["Only an admin can edit it.", "npm test", "A merge is pushed to the remote"])
    await sees(text);
  expect(await page.getByRole("main").locator("input, textarea, button").count()).toBe(0);
});

describe("typed text", () => {
  test("outlasts polls, links and a reload, and a save leaves others' edits alone", async () => {
    const tab = await openShop();
    const { field, page, typed } = tab;
    await field("Name of a new service").fill("cach");
    await field("Base ref").fill("nex");
    await tab.editElsewhere({ [keys.verifyCommand]: "make check" });
    await expect.poll(() => typed("Verify command"), { timeout: 30_000 }).toBe("make check");
    await page.keyboard.type("t");
    await tab.follow("Projects");
    await tab.follow("Edit policy");
    await page.reload();
    expect([await typed("Base ref"), await typed("Name of a new service")]).toEqual([
      "next",
      "cach",
    ]);
    await previewAndSave(tab);
    expect(tab.saves).toEqual([{ [keys.baseRef]: "next" }]);

    await field("Base ref").fill("other");
    page.once("dialog", (dialog) => dialog.accept());
    await tab.press("Discard");
    await page.reload();
    expect(await typed("Base ref")).toBe("next");
  });

  test("outlasts a conflicting revision, and overwrites it only by choice", async () => {
    const tab = await openShop();
    const { field, press, sees, card } = tab;
    await field("Base ref").fill("mine");
    await field("Finish command").fill("echo mine");
    await field("Command of web").fill("serve");
    await press("Preview changes");
    await card("Changes").waitFor();
    const theirs = { [keys.baseRef]: "theirs", [keys.finishCommand]: "echo theirs" };
    await tab.editElsewhere({ ...theirs, "services.web": null });
    await card("Edits in effect").waitFor();
    await press("Save");
    await sees("The config has changed since the preview, so nothing was saved.");
    await press("Preview changes");
    await sees("Choose which to keep first: “Base ref”, “Finish command”, “Command of web”.");
    expect(await tab.settings()).toMatchObject(theirs);

    const settle = (title: string, name: string) =>
      card(title).getByRole("button", { name }).click();
    await settle("Worktrees", "Keep mine");
    await settle("Commands", "Take theirs");
    await settle("Services", "Keep mine");
    await previewAndSave(tab);
    expect(await tab.settings()).toMatchObject({
      ...theirs,
      [keys.baseRef]: "mine",
      "services.web.command": "serve",
    });
  });

  test("outlasts a save that is on its way", async () => {
    const tab = await openShop();
    const other = await tab.newTab();
    await other.goTo("projects/shop");
    await tab.field("Base ref").fill("one");
    await tab.press("Preview changes");
    await tab.card("Changes").waitFor();
    const release = await tab.holdRequest("projects/shop/policy");
    await tab.press("Save");
    await other.field("Base ref").fill("two");
    release();
    await tab.sees("Saved.");
    await expect.poll(() => tab.typed("Base ref"), { timeout: 30_000 }).toBe("two");
    await tab.press("Preview changes");
    await tab.card("Changes").locator(".removed", { hasText: "one" }).waitFor();
  });
});

describe("a save", () => {
  test("takes a press of its own, and is done once", async () => {
    const { field, button, card, page, sees, saves, holdRequest } = await openShop();
    await field("Base ref").fill("next");
    await button("Preview changes").focus();
    await page.keyboard.press("Enter");
    await card("Changes").waitFor();
    await page.keyboard.press("Enter");
    const release = await holdRequest("projects/shop/policy");
    expect(saves).toEqual([]);
    await button("Save").click();
    await button("Save").click();
    release();
    await sees("Saved.");
    expect(saves).toHaveLength(1);
    expect(await page.evaluate("document.activeElement.tagName")).not.toBe("BODY");
  });

  test("whose reply is lost says so, and a second try adds no revision", async () => {
    const { field, press, sees, card, loseReply, world } = await openShop();
    await field("Base ref").fill("next");
    await loseReply("projects/shop/policy");
    await press("Preview changes");
    await sees("The edit could not be checked.");
    await press("Preview changes");
    await card("Changes").waitFor();
    await loseReply("projects/shop/policy");
    await press("Save");
    await sees("No answer came");
    const { revision, edits } = await world.client.getPolicy("shop");
    expect(edits).toHaveLength(1);
    await press("Save");
    await sees("An earlier try had been saved already");
    expect((await world.client.getPolicy("shop")).revision).toBe(revision);
  });

  test("of what somebody else has saved says that nothing changed", async () => {
    const { field, press, sees, card, editElsewhere, page } = await openShop();
    await field("Base ref").fill("next");
    await press("Preview changes");
    await card("Changes").waitFor();
    await editElsewhere({ [keys.baseRef]: "next" });
    await press("Save");
    await sees("Nothing changed");
    expect(await page.getByRole("status").innerText()).not.toContain("Saved");
  });
});

test("the list shows commands and budgets, and a double click on Pause pauses", async () => {
  const { world, goTo, card, page } = await openShop();
  await world.issue({ project: "shop" });
  await (await world.start()).finish();
  await goTo("projects");
  for (const text of ["npm ci", "npm test", "of 1 run", "budget used up"])
    await card("shop").getByText(text).waitFor();
  await card("site").getByText("No budget").waitFor();

  const writes: string[] = [];
  page.on("request", (request) => request.method() === "POST" && writes.push(request.url()));
  await card("shop").getByRole("button", { name: "Pause" }).click();
  await card("shop").locator("button[aria-busy=false]", { hasText: "Resume" }).hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await card("site").getByRole("button", { name: "Pause" }).click();
  await card("site").getByText("paused").waitFor();
  expect(writes.map((url) => url.split("/").at(-1))).toEqual(["pause", "pause"]);
});

test.for([
  ["desktop", "light"],
  ["desktop", "dark"],
  ["phone", "light"],
  ["phone", "dark"],
] as const)("on a %s in the %s theme, each state passes the checks of a page", async (look) => {
  const [size, colorScheme] = look;
  const tab = await openShop({ ...{ desktop, phone }[size], colorScheme });
  const { field, press, sees, choose, world } = tab;
  const checkState = (state: string) => check(tab, `policy-${size}-${colorScheme}-${state}`);
  await field("Base ref").fill("release");
  await field("Verify timeout").fill("30");
  await field("Have changes reviewed").check();
  await press("Preview changes");
  await sees("Mend 1 setting first");
  await tab.editElsewhere({ [keys.baseRef]: "next" });
  await sees("While you were editing");
  await checkState("form");

  await press("Keep mine");
  await field("Verify timeout").fill("10m");
  await field("Finish command").fill(`git push origin HEAD\necho ${"long".repeat(40)}`);
  await field("Start web with each run").uncheck();
  await choose("The shared folder");
  await choose("Serialize");
  await press("Preview changes");
  await sees("Service web is turned off");
  await checkState("preview");

  await tab.goTo("projects");
  await sees("of 1 run");
  await checkState("list");
  const { token } = await world.client.createToken({ name: "viewer", role: "viewer" });
  await tab.signIn("projects/shop", token);
  await sees("Only an admin");
  await checkState("read-only");
});
