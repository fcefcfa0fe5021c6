/** An action is done once and says what happened, and a run's page tells the truth. */
import { expect, test } from "vitest";
import { createWorld } from "../support/world.js";
import { useBrowser } from "./tabs.js";

const { openWorld } = useBrowser();

test("a double click or a held key does not undo itself, and the focus stays near", async () => {
  const world = await createWorld();
  const issue = await world.issue({ status: "backlog" });
  const { page, signIn, goTo, button, press, sees } = await openWorld(world);
  const writes: string[] = [];
  page.on("request", (request) => request.method() !== "GET" && writes.push(request.method()));
  const focused = () => page.evaluate("document.activeElement.tagName");
  await signIn(`issues/${issue.identifier}`);

  await button("Hold").focus();
  await page.keyboard.down("Enter");
  await page.locator("button[aria-busy=false]:focus", { hasText: "Release" }).waitFor();
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await button("Release").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await world.client.holdIssue(issue.id, { reason: "Legal must agree" });
  await sees(/Put on hold .*: Legal must agree/);
  expect(writes).toEqual(["PUT"]);

  await press("Edit");
  await press("Cancel");
  await button("Edit").waitFor();
  expect(await focused()).not.toBe("BODY");
  await goTo("");
  await press("Pause all");
  await press("Resume");
  await button("Pause all").waitFor();
  expect(await focused()).not.toBe("BODY");
});

test("a notice names the buttons, and Run again after a lost reply wakes the agent once", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  const ending = { outcome: "failed", code: "process_failed", message: "No." } as const;
  await (await world.start()).finish({ ending });
  const { page, signIn, sees, press, loseReply } = await openWorld(world);
  await signIn(`issues/${issue.identifier}`);
  await sees("To try again: Run again.");
  expect(await page.getByRole("main").innerText()).not.toContain("wakelock issue");

  await loseReply("issues/*/retry");
  await press("Run again");
  await sees("No answer came");
  await press("Run again");
  await sees("An earlier try had been saved already");
  expect((await world.run(issue)).wakeCount).toBe(1);
});

test("signing out reaches every tab, and an old tab's refusal leaves a newer token alone", async () => {
  const world = await createWorld();
  const old = await world.client.createToken({ name: "old", role: "operator" });
  const first = await openWorld(world);
  await first.signIn("", old.token);
  const second = await first.newTab();
  await second.goTo("");
  await second.press("Sign out");
  await first.field("Token").waitFor();

  await first.signIn("", old.token);
  let release = () => {};
  const isHeld = new Promise((held) => {
    void first.page.route(
      "**/v1/status*",
      (route) => {
        release = () => route.continue();
        held(undefined);
      },
      { times: 1 },
    );
  });
  await isHeld;
  await second.page.goto(`${first.url}/#token=${world.token}`);
  await first.page.getByTitle("tester (admin)").waitFor();
  await world.client.revokeToken(old.id);
  const refused = first.page.waitForResponse((response) => response.status() === 401);
  release();
  await (await refused).finished();
  await first.follow("Issues");
  await first.sees("There are no issues yet");
  await second.page.reload();
  await second.page.getByTitle("tester (admin)").waitFor();
});

test("new lines leave a selection and the text in place, and escape codes are not shown", async () => {
  const world = await createWorld();
  await world.issue();
  const run = await world.start();
  let offset = 0;
  async function print(text: string) {
    await world.runnerApi.appendLog(run.id, { leaseId: run.leaseId, offset, text });
    offset += text.length;
  }
  const { page, signIn, sees } = await openWorld(world);
  const log = page.locator(".log");
  await print(
    `${"filler\n".repeat(100)}\x1b(B\x1b[2K\x1b[1Gchosen \x1b]8;;https://example.com\x1b`,
  );
  await signIn(`runs/${run.id.slice(0, 8)}`);
  await sees("chosen");
  await print("\\link\x1b]8;;\x1b\\\x1b[?25h\n");
  await sees("link");
  expect(await log.innerText()).toMatch(/filler\nchosen link\n$/);

  await log.getByText("chosen link").selectText();
  const view = () => log.evaluate((box) => [box.scrollTop, getSelection()!.toString().trim()]);
  const before = await view();
  for (let page = 0; page < 8; page++) await print("more\n".repeat(12_000));
  await print("the end\n");
  await log.getByText("the end").waitFor();
  expect(await view()).toEqual(before);
  expect(before[1]).toBe("chosen link");
});

test("a parked run that is cancelled says so, and so does a log that has expired", async () => {
  const world = await createWorld({ settings: { logRetention: "1d" } });
  await world.issue();
  const run = await world.start();
  await run.finish({
    ending: { outcome: "quota", message: "Limit reached", resetAt: world.now() + 60_000 },
  });
  const { page, signIn, sees, press } = await openWorld(world);
  await signIn(`runs/${run.id}`);
  await sees("It printed nothing.");
  page.once("dialog", (dialog) => dialog.accept());
  await press("Cancel run");
  await sees("will not be carried on");
  expect(await page.locator(".subtitle").innerText()).toBe("cancelled");

  world.skip("2d");
  await page.reload();
  await sees("Its log has expired.");
});
