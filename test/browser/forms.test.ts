/** Typed text is never lost, and a form saves what it shows. */
import { expect, test } from "vitest";
import { createWorld } from "../support/world.js";
import { useBrowser } from "./tabs.js";

const { openWorld } = useBrowser();

async function open(route: string) {
  const world = await createWorld();
  const issue = await world.issue({
    title: "Plan the launch",
    description: "First",
    status: "backlog",
  });
  const tab = await openWorld(world);
  await tab.signIn(route);
  return { world, issue, ...tab };
}

test("drafts outlast Edit, a link, a reload and signing in again", async () => {
  const { page, field, press, follow, goTo, signIn } = await open("issues/ISO-1");
  await field("Add a comment").fill("Half a thought");
  await press("Edit");
  await field("Description").fill("Half an edit");
  await follow("Overview");
  await follow("New issue");
  await field("Title").fill("Half a title");
  await page.reload();
  await press("Sign out");
  await signIn("issues/new");
  expect(await field("Title").inputValue()).toBe("Half a title");

  await goTo("issues/ISO-1");
  const description = page.getByRole("textbox", { name: "Description" });
  await expect.poll(() => description.inputValue()).toBe("Half an edit");
  page.once("dialog", (dialog) => dialog.dismiss());
  await press("Cancel");
  expect(await description.inputValue()).toBe("Half an edit");
  page.once("dialog", (dialog) => dialog.accept());
  await press("Cancel");
  expect(await field("Add a comment").inputValue()).toBe("Half a thought");
});

test("what is typed while a comment, an edit or a new issue is on its way is kept", async () => {
  const { world, field, press, sees, card, goTo, holdRequest } = await open("issues/ISO-1");
  await field("Add a comment").fill("Sent.");
  let release = await holdRequest("issues/*/comments");
  await press("Comment");
  await field("Add a comment").fill("Sent. Not yet.");
  release();
  await card("Comments").getByRole("listitem").getByText("Sent.").waitFor();
  await expect.poll(() => field("Add a comment").inputValue()).toBe("Not yet.");

  await press("Edit");
  await field("Title").fill("Saved");
  release = await holdRequest("issues/*");
  await press("Save");
  await field("Description").fill("Later");
  release();
  await sees("Saved.");
  expect(await field("Description").inputValue()).toBe("Later");
  expect(await world.client.getIssue("ISO-1")).toMatchObject({
    title: "Saved",
    description: "First",
  });

  await goTo("issues/new");
  await field("Project").selectOption("iso");
  await field("Title").fill("New");
  release = await holdRequest("issues");
  await press("Create issue");
  await field("Description").fill("An afterthought");
  release();
  await sees("is not saved yet");
  await press("Save");
  await card("Description").getByText("An afterthought").waitFor();
});

test("a new issue that is changed after a lost reply is made once, and keeps the change", async () => {
  const { world, field, press, sees, loseReply } = await open("issues/new");
  await field("Title").fill("Frist");
  await loseReply("issues");
  await press("Create issue");
  await sees("No answer came");
  await field("Title").fill("First");
  await press("Create issue");
  await sees(/An earlier try had been saved already.*is not saved yet/);
  await press("Save");
  await sees("Saved.");
  const { items } = await world.client.listIssues();
  expect(items.map(({ title }) => title)).toEqual(["First", "Plan the launch"]);
});

test("an edit of a field that someone else has just changed overwrites nothing unasked", async () => {
  const { world, issue, field, press, sees, holdRequest } = await open("issues/ISO-1");
  await press("Edit");
  await field("Description").fill("Mine");
  // Theirs lands after the page's last poll, so only the server can notice.
  const release = await holdRequest("issues/*");
  await press("Save");
  await world.client.updateIssue(issue.id, { description: "Theirs", priority: "high" });
  release();
  await sees("While you were editing, “Description” was saved as:Theirs");
  await press("Save");
  await sees("Choose which to keep first");
  expect((await world.client.getIssue(issue.id)).description).toBe("Theirs");

  await press("Keep mine");
  await press("Save");
  await sees(/^Saved\./);
  expect(await world.client.getIssue(issue.id)).toMatchObject({
    description: "Mine",
    priority: "high",
  });
});

test.each([
  ["by Add child", []],
  ["with Project left alone", ["Parent"]],
  ["with Project first", ["Project", "Parent"]],
  ["with Parent first", ["Parent", "Project"]],
])("a child that is made %s works where its parent does", async (_, order) => {
  const { world, issue, field, follow, press, sees } = await open(
    order.length > 0 ? "issues/new" : "issues/ISO-1",
  );
  if (order.length === 0) await follow("Add child");
  await field("Title").fill("Child");
  for (const name of order) {
    if (name === "Project") await field(name).selectOption("iso");
    else await field(name).fill("iso-1");
  }
  await press("Create issue");
  await sees("Created ISO-2.");
  expect(await world.client.getIssue("ISO-2")).toMatchObject({
    parent: issue.id,
    project: "iso",
    executionWorkspaceId: "worktree:iso:ISO-1",
  });
});

test("blockers are picked by their titles, a model is chosen, and sharing says what it does", async () => {
  const { world, issue, page, field, press, sees } = await open("issues/new");
  const other = await world.issue({ title: "Order the cake", status: "backlog" });
  await field("Title").fill("Party");
  await field("Blocked by").fill("launch");
  await page.getByRole("option", { name: "ISO-1 Plan the launch" }).click();
  await page.keyboard.type(", cake");
  await expect
    .poll(() => page.getByRole("listbox").getByRole("option").allInnerTexts(), { timeout: 30_000 })
    .toEqual(["ISO-2 Order the cake"]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await field("Project").selectOption("app");
  await field("Assignee").selectOption("coder");
  await field("Sharing").selectOption("serialize");
  await sees("does not wait on local");
  await field("Model").fill("--opus");
  await press("Create issue");
  await sees("Model must be a model's name");
  await field("Model").fill("opus");
  await press("Create issue");
  await sees("The model opus has no effect on coder");
  expect(await world.client.getIssue("APP-1")).toMatchObject({
    model: "opus",
    blockedBy: [issue.id, other.id],
  });
});
