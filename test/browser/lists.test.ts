/** A view shows all that there is, or says what it leaves out. */
import { expect, test } from "vitest";
import { createWorld } from "../support/world.js";
import { createMorning } from "./morning.js";
import { useBrowser } from "./tabs.js";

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
