/** What every page must pass. With `SCREENSHOTS=FOLDER` its picture is saved too. */
import { join } from "node:path";
import axe from "axe-core";
import { expect } from "vitest";
import type { Tab } from "./tabs.js";

const folder = process.env.SCREENSHOTS;
export const desktop = { viewport: { width: 1280, height: 800 } };

export async function save({ page }: Tab, name: string, fullPage = true) {
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage });
}

export async function check(tab: Tab, name: string) {
  const { page } = tab;
  await save(tab, name);
  // The page's policy allows no script tag, but does not apply to what the browser's driver runs.
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>(
    "axe.run({ resultTypes: ['violations'] })",
  );
  const serious = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.slice(0, 3).map(({ html }) => `${id}: ${html}`));
  expect.soft(serious, name).toEqual([]);
  expect
    .soft(await page.evaluate("document.documentElement.scrollWidth"), name)
    .toBe(page.viewportSize()!.width);

  const words = await page.evaluate<string>(
    "[document.body.innerText, ...[...document.querySelectorAll('[title]')].map((each) => each.title)].join(' ')",
  );
  const rawCodes =
    /\b[a-z]+_[a-z_]+\b|budget\.blocked|wakelock:merge|worktree:|␛|wakelock (issue|logs|merge|account)/g;
  expect.soft(words.match(rawCodes), name).toBeNull();
}
