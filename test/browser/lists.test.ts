/** A view shows all that there is, or says what it leaves out. */
import { expect, test } from "vitest";
import { createPodWorld } from "../support/pods.js";
import { createWorld } from "../support/world.js";
import { createMorning } from "./morning.js";
import { phone, useBrowser } from "./tabs.js";

const { openWorld } = useBrowser();
const failure = { ending: { outcome: "failed", code: "process_failed", message: "No." } } as const;

test("children, issues and what needs a person go on past 100, and Back keeps the place", async () => {
  const world = await createWorld();
  const parent = await world.issue({ title: "Épic parent", status: "backlog" });
  for (let index = 0; index < 130; index++)
    await world.issue({
      title: `Part ${index}`,
      parent: parent.id,
      assignee: null,
      status: "in_review",
    });
  const { page, signIn, goTo, card, sees, press, button, follow, field, isOn } =
    await openWorld(world);
  await signIn();
  await sees("100+ for a person");
  await card("Needs a person").getByText("Older issues are not listed here").waitFor();

  await goTo("issues/ISO-1");
  const children = card("Children").getByRole("listitem");
  for (const shown of [32, 128, 130]) {
    await card("Children").getByRole("button", { name: "Show older" }).click();
    await children.nth(shown - 1).waitFor();
  }
  expect([await children.count(), await button("Show older").count()]).toEqual([130, 0]);

  await follow(/^Issues$/);
  await isOn("Issues");
  await press("Show older");
  const row = page.getByRole("link", { name: /Part 20\b/ });
  await row.scrollIntoViewIfNeeded();
  const place = await row.boundingBox();
  await row.click();
  await isOn(/Part 20/);
  await page.goBack();
  await expect.poll(() => row.boundingBox(), { timeout: 30_000 }).toEqual(place);

  await field("Search").pressSequentially("parent epic");
  await expect
    .poll(() => page.locator(".row .what").allInnerTexts(), { timeout: 30_000 })
    .toEqual(["Épic parent"]);
  await follow(/Épic parent/);
  await isOn(/Épic/);
  await page.goBack();
  expect(await field("Search").inputValue()).toBe("parent epic");
});

test("the overview shows each queue apart, with titles, places and the holder", async () => {
  const world = await createWorld();
  await world.issue({ title: "Holder", project: "app" });
  const holder = await world.start();
  await world.client.pause({ agent: "reviewer" });
  await world.issue({ title: "Patient", project: "app" });
  await world.issue({ title: "Paused", assignee: "reviewer" });
  await world.issue({ title: "Urgent", project: "app", priority: "critical" });
  const { signIn, card } = await openWorld(world);
  await signIn();
  const queues = card("Waiting").locator(".queue");
  await queues.first().waitFor();
  expect((await queues.allInnerTexts()).map((text) => text.replace(/\s+/g, " "))).toEqual([
    expect.stringMatching(
      /^For the folder src\/app behind APP-1 · 2 runs APP-3 Urgent critical next in line .* APP-2 Patient number 2 /,
    ),
    expect.stringMatching(/^For agent reviewer to be resumed 1 run ISO-1 Paused /),
  ]);

  await world.client.cancelRun(holder.id);
  await card("Running").getByText("Stopping: cancelled by a person").waitFor();
  await holder.finish({ ending: { outcome: "stopped" } });
  await card("Needs a person")
    .getByRole("link", { name: /APP-1 Holder cancelled/ })
    .waitFor();
});

test("past 200 runs the timeline keeps failures, and says where its history ends", async () => {
  const world = await createWorld();
  const runOnce = async (result = {}) => {
    await world.issue({ project: "app" });
    await (await world.start()).finish(result);
  };
  await runOnce(failure);
  for (let index = 0; index < 200; index++) await runOnce();
  await runOnce(failure);
  await runOnce();
  await world.client.pause();
  for (let index = 0; index < 201; index++) await world.issue({ project: "app" });
  const { page, signIn, sees, press } = await openWorld(world);
  await signIn("timeline");
  await sees("these are the ones created since");
  const failed = page.locator("a.hold.bad");
  expect(await failed.allTextContents()).toEqual(["APP-202"]);
  await press("Show older runs");
  await failed.nth(1).waitFor({ state: "attached" });
  expect(await page.getByText("created since").count()).toBe(0);
});

test("accounts, failover, schedules and merges are in the overview and the timeline", async () => {
  const { world } = await createMorning(12);
  const { page, signIn, goTo, card, field, sees } = await openWorld(world);
  await signIn();
  await card("Accounts")
    .getByText(/out of quota\) until 14:16/)
    .waitFor();
  await card("Accounts").getByText("coder has failed over to metered").waitFor();
  await card("Running").getByText("On account metered, in place of team").waitFor();
  await card("Waiting").getByText("Parked until account team reopens").waitFor();
  await card("Schedules").getByText("Last made SHOP-9. It is skipped").waitFor();
  expect(await card("Merges").locator(".badge").allInnerTexts()).toEqual([
    "merging",
    "next in line",
    "merged",
  ]);

  await goTo("timeline");
  await sees("last made SHOP-9, 12:20");
  await page.getByTitle("SHOP-5 (merge queue): another merge goes first").waitFor();
  await page.getByTitle("SHOP-8 (writer): parked, 8m").waitFor();
  await field("Lanes").selectOption("account");
  await sees("closed until 14:16");
  await page
    .locator(".lane", { hasText: /^metered/ })
    .getByTitle("failed over from team")
    .waitFor();
});

test("a pod is in the overview and the timeline, with the reason that it has not started", async () => {
  const world = await createPodWorld();
  await world.issue();
  const running = await world.launch();
  await running.report();
  await running.start();
  await world.issue();
  await (await world.launch()).report({ name: "pod-2", reason: "No node has room" });
  await world.advance("1m");
  const { page, signIn, goTo, card, sees } = await openWorld(world);
  await signIn();
  await card("Running").getByText("Pod pod-1 in agents", { exact: true }).waitFor();
  await card("Running").getByText("Pod pod-2 in agents: No node has room").waitFor();
  await card("Runners").getByText("2 pods, 1 starting").waitFor();

  await goTo("timeline");
  await page.getByTitle("Pod pod-1 in agents").getByText("ISO-1 · pod", { exact: true }).waitFor();
  await page.getByTitle("No node has room").getByText("ISO-2 · pod starting").click();
  await card("Details").getByText("No node has room").waitFor();
  await goTo("issues/ISO-2");
  await sees("kubectl describe pod pod-2 --namespace agents");
});

test("the timeline gives each part of a wait its reason, and never hides the next in line", async () => {
  const world = await createWorld();
  await world.issue({ project: "app" });
  await world.start();
  await world.client.pause({ agent: "reviewer" });
  await world.issue({ project: "app", assignee: "reviewer" });
  await world.advance("10m");
  await world.client.resume({ agent: "reviewer" });
  await world.advance("5m");
  for (let index = 0; index < 8; index++) await world.issue({ project: "app" });
  await world.issue({ project: "app", priority: "critical" });
  await world.advance("1m");
  const { page, signIn, press } = await openWorld(world);
  await signIn("timeline");
  await page.getByTitle("APP-2 (reviewer): paused, 10m").waitFor();
  await page.getByTitle("APP-2 (reviewer): folder in use, 6m").waitFor();
  // Its bar is too short to hold its name.
  expect(await page.locator(".waits > .label-before").first().innerText()).toBe(
    "APP-11 · folder in use",
  );
  await press("Show more (5 waits hidden)");
  await page.getByTitle("APP-10 (coder)").waitFor();
});

test("a child that an agent left unassigned needs a person, until it is assigned", async () => {
  const world = await createWorld();
  const parent = await world.issue();
  const run = await world.start();
  await run.client.createIssue({ title: "Forgotten", parent: parent.id, assignee: null });
  await run.finish();
  const { signIn, card, follow, press, field, sees, goTo } = await openWorld(world);
  await signIn();
  await card("Needs a person").getByText("its parent waits").waitFor();
  await follow(/Forgotten needs an assignee/);
  await press("Edit");
  await field("Assignee").selectOption("coder");
  await press("Save");
  await sees("Woke coder.");
  await goTo("");
  await sees("Nothing needs a person.");
});

test("on a phone, an issue's status and what it waits for come before its comments", async () => {
  const world = await createWorld();
  const issue = await world.issue({ status: "backlog" });
  for (let index = 0; index < 25; index++) await world.comment(issue, `Remark ${index}`);
  const { page, signIn, card, sees, press } = await openWorld(world, phone);
  await signIn(`issues/${issue.identifier}`);
  await sees("Remark 24");
  for (const part of [page.getByText("backlog", { exact: true }), card("Right now")]) {
    const { y, height } = (await part.boundingBox())!;
    expect(y + height).toBeLessThan(phone.viewport.height);
  }
  await press("Show 5 earlier");
  await sees("Remark 0");
});
