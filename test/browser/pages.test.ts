/** Every page, in both themes and sizes. With `SCREENSHOTS=FOLDER` it also saves their pictures. */
import { expect, test } from "vitest";
import { commit, inspection } from "../support/delivery.js";
import { config, createMorning } from "./morning.js";
import { check, desktop, save } from "./page-checks.js";
import { deliver, patchOf } from "./patches.js";
import { phone, type Tab, useBrowser } from "./tabs.js";

const { openWorld } = useBrowser();

async function show(tab: Tab, route: string, text: string) {
  await tab.goTo(route);
  await tab.page.getByRole("main").getByText(text).first().waitFor();
  await expect.poll(() => tab.page.getByText("Loading…").count(), { timeout: 30_000 }).toBe(0);
}

test.for([3, 500])(
  "with %i issues, every page is accessible, fits its window and shows no raw code",
  { timeout: 600_000 },
  async (issues) => {
    const { world, review, asking, run } = await createMorning(issues);
    const pages = [
      ["overview", "", "Accounts"],
      ["timeline", "timeline", "hand-off"],
      ["issues", "issues", " ago"],
      ["change", `issues/${review.identifier}`, "Rounds once"],
      ["activity", `issues/${review.identifier}?tab=activity`, "Details"],
      ["question", `issues/${asking.identifier}`, "Your answer"],
      ["new-issue", "issues/new", "Blocked by"],
      ["run", `runs/${run.id}`, "3 are broken"],
      ["projects", "projects", "shop"],
      ["policy", "projects/shop", "Sharing policy"],
      ...(issues > 3
        ? [
            ["failure", "issues/SHOP-6", "did not succeed"],
            ["waiting", "issues/SITE-3", "in line"],
            ["parked", "issues/SHOP-8", "out of quota"],
          ]
        : []),
    ];
    // Each size has each theme in one of the two tests.
    const [first, second] =
      issues === 3 ? (["dark", "light"] as const) : (["light", "dark"] as const);
    for (const [size, options] of Object.entries({
      desktop: { ...desktop, colorScheme: first },
      phone: { ...phone, colorScheme: second },
    })) {
      const tab = await openWorld(world, options);
      await tab.goTo("");
      await tab.field("Token").waitFor();
      await check(tab, `${issues}-${size}-sign-in`);
      await tab.signIn();
      for (const [name, route, text] of pages) {
        await show(tab, route!, text!);
        await check(tab, `${issues}-${size}-${name}`);
      }
      await tab.page.close();
    }
  },
);

test.for(["light", "dark"] as const)(
  "in the %s theme, so do open forms, refusals, a failed verification and a spent budget",
  async (colorScheme) => {
    const { world, review } = await createMorning(3);
    const row = (cell: string) => `|${` ${cell} |`.repeat(20)}`;
    const description = `${row("Column")}\n${row("-")}\n${row("cell")}\n\n> [A link](https://example.com)`;
    await world.client.updateIssue(review.id, { description });
    await world.client.createReview(review.id, { verdict: "request_changes", body: "Add a test." });
    const output = `${"a long line ".repeat(30)}\n`.repeat(8);
    const failed = await world.start();
    await failed.finish({
      change: inspection("later"),
      verification: { passed: false, head: commit("later"), output },
    });
    const patch = patchOf(
      { "old/name.ts": "one\n" },
      { [`${"deep/".repeat(20)}name.ts`]: "two\n" },
    );
    const mending = await world.start();
    const tab = await openWorld(world, { ...phone, colorScheme });
    const { field, press, sees, page } = tab;
    await tab.signIn(`issues/${review.identifier}?tab=change`);
    await sees("a long line");
    const { height } = (await page.locator(".output").boundingBox())!;
    expect(height).toBeLessThan(phone.viewport.height / 2);
    await check(tab, `states-${colorScheme}-verification`);

    await deliver(world, mending, { head: "mended", patch });
    await press("Show the latest");
    await press("Note on line 1");
    await press("Request changes");
    await sees("Say what should change");
    await check(tab, `states-${colorScheme}-note`);

    await tab.follow("Activity");
    const lastCell = page.getByRole("cell", { name: "cell" }).last();
    await lastCell.waitFor();
    await page.locator(".table:visible").press("ArrowRight");
    await expect
      .poll(() => page.evaluate("document.activeElement.scrollLeft"), { timeout: 30_000 })
      .toBeGreaterThan(0);
    await check(tab, `states-${colorScheme}-table`);

    await press("Edit");
    await field("Title").fill("Mine");
    await world.client.updateIssue(review.id, { title: "Theirs" });
    await sees("While you were editing");
    await field("Blocked by").fill("carts");
    await page.getByRole("option", { name: /SHOP-2/ }).waitFor();
    await check(tab, `states-${colorScheme}-edit`);

    const settings = { budget: { monthlyRuns: 1 } };
    await world.client.applyConfig({ config: { ...config, settings } });
    const late = await world.issue({ project: "shop" });
    await world.settle();
    for (const [name, route, text] of [
      ["overview", "", "budget used up"],
      ["timeline", "timeline", "budget used up"],
      ["issue", `issues/${late.identifier}`, "Right now"],
      ["run", `runs/${(await world.run(late)).id}`, "budget used up"],
      ["failed-run", `runs/${failed.id}`, "Events"],
      ["missing", "issues/SHOP-99", "There is no issue"],
    ] as const) {
      await show(tab, route, text);
      await check(tab, `states-${colorScheme}-${name}`);
    }
  },
);

test("the pictures of the docs show a review and the timeline", async () => {
  const { world, review } = await createMorning(12);
  const tab = await openWorld(world, { viewport: { width: 1200, height: 1018 } });
  await tab.signIn();
  await show(tab, `issues/${review.identifier}`, "Rounds once");
  await tab.sees("for a person");
  await save(tab, "review", false);
  await tab.page.setViewportSize({ width: 1200, height: 400 });
  await show(tab, "timeline", "↪ SHOP-7");
  await save(tab, "timeline");
});
