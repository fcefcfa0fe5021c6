import { expect, test } from "vitest";
import { commit, createDeliveryWorld, verify } from "../support/delivery.js";
import { deliver, patchOf } from "./patches.js";
import { useBrowser } from "./tabs.js";

const { openWorld } = useBrowser();
const edit = (text: string) => patchOf({ "a.txt": "keep\nold\n" }, { "a.txt": `keep\n${text}\n` });

/** Each title becomes an issue in review, whose head is named after it. */
async function openChanges(titles: string[], project = {}) {
  const world = await createDeliveryWorld({ verify, ...project });
  const issues = [];
  for (const title of titles) {
    issues.push(await world.issue({ title }));
    await deliver(world, await world.start(), { head: title, patch: edit(title) });
  }
  const tab = await openWorld(world);
  await tab.signIn();
  const reviews = async (issue: { id: string }) =>
    (await world.client.listComments(issue.id)).items.filter(({ review }) => review);
  return { world, issues, reviews, ...tab };
}

test("each verdict opens the next issue, and a double click gives only one", async () => {
  const titles = ["One", "Two", "Three"];
  const { world, issues, reviews, page, follow, sees, isOn, button, press, field, card } =
    await openChanges(titles);
  await follow("Go through them");
  await sees("1 of 3 for a person");
  await press("Approve");
  await sees(/Approved ISO-1 at \w{8}\. It is not merged yet\./);

  await sees("Next: ISO-3");
  await isOn("ISO-2 Two");
  await button("Merge").click();
  await sees("ISO-2 is in the merge queue for main.");
  await isOn("ISO-3 Three");
  // The second click of a double click comes late enough to meet the next issue's button.
  await button("Merge").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });

  await press("Request changes");
  await sees("Say what should change");
  await field("Comment on the change").fill("Shorter, please.");
  await sees("Next: ISO-1");
  await press("Request changes");
  await sees("Sent ISO-3 back to coder.");
  await isOn("ISO-1 One");
  await card("Verdicts").getByText("approved", { exact: true }).waitFor();

  expect(await Promise.all(issues.map(world.get))).toMatchObject([
    { stage: null, change: { approved: true } },
    { stage: "merge" },
    { stage: null, status: "in_progress" },
  ]);
  expect(await reviews(issues[2]!)).toMatchObject([{ review: { head: commit("Three") } }]);
});

test("a change shows its place in the merge queue, a failed trial merge, and its merge", async () => {
  const { world, issues, goTo, card } = await openChanges(["One", "Two", "Three"]);
  for (const { id } of issues) await world.client.mergeIssue(id);
  const first = await world.start();
  await goTo("issues/ISO-3");
  await card("Change").getByText("Number 2 in the merge queue").waitFor();
  await world.merge(first);
  await card("Change").getByText("Next in the merge queue").waitFor();

  await world.merge(await world.start());
  const output = "\x1b[31m2 tests failed\x1b[0m";
  const merge = { outcome: "verification_failed", targetCommit: commit("main"), output } as const;
  await (await world.start()).finish({ merge });
  await card("Verification").getByText("2 tests failed", { exact: true }).waitFor();

  await goTo("issues/ISO-1?tab=change");
  await card("Change").getByText("Merged as").waitFor();
  await goTo("issues/ISO-1?tab=activity");
  await card("Runs").getByText("Merged into main").click();
  await card("Events").waitFor();
  expect(await card("Details").innerText()).not.toMatch(/Agent|Cost|Account/);
});

test.each(["Approve", "Merge", "Request changes"])(
  "%s is refused once the branch has moved on from the commit on show",
  async (verdict) => {
    const { world, issues, reviews, goTo, follow, card, field, press, sees } = await openChanges([
      "One",
    ]);
    const [issue] = issues;
    await goTo("issues/ISO-1");
    await card("Diff").getByText("One").waitFor();
    if (verdict === "Request changes") await field("Comment on the change").fill("No.");
    await follow("Activity");
    await world.comment(issue!, "Go on");
    await deliver(world, await world.start(), { head: "Later", patch: edit("Later") });
    await card("Details").waitFor();
    await follow(/^Change$/);

    await sees("The branch has moved on");
    await press(verdict);
    await sees("Nothing was done");
    expect(await card("Diff").innerText()).not.toContain("Later");
    expect([await reviews(issue!), (await world.get(issue!)).stage]).toEqual([[], null]);

    await press("Show the latest");
    await card("Diff").getByText("Later").waitFor();
    await press(verdict);
    await sees(/Approved ISO-1|ISO-1 is in the merge queue|Sent ISO-1 back/);
  },
);

test("notes on lines outlast a reload and a new commit, and reach the agent once", async () => {
  const { world, issues, reviews, page, goTo, field, press, sees, loseReply } = await openChanges([
    "```",
  ]);
  await goTo("issues/ISO-1");
  await press("Note on removed line 2");
  await expect.poll(() => page.locator("textarea:focus").count()).toBe(1);
  await page.keyboard.type("Why drop this?");
  await page.getByRole("button", { name: "Note on line 1" }).press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.getByLabel("Your note on line 2").nth(1).fill("Odd.");

  await world.comment(issues[0]!, "Go on");
  await deliver(world, await world.start(), { head: "Later", patch: edit("Later") });
  await page.reload();
  await sees("with 2 notes");
  await field("Comment on the change").fill("Two things.");
  await loseReply("issues/*/reviews");
  await press("Request changes");
  await sees("No answer came");
  await page.reload();
  await page.getByRole("link", { name: "Change", exact: true }).click();
  await press("Request changes");
  await sees("An earlier try had been saved already");

  const at = `at ${commit("```").slice(0, 8)}`;
  const body = [
    "Two things.\n",
    `\`a.txt:2\` (removed, ${at})\n\`\`\`\nold\n\`\`\`\nWhy drop this?\n`,
    `\`a.txt:2\` (${at})\n\`\`\`\`\n\`\`\`\n\`\`\`\`\nOdd.`,
  ].join("\n");
  expect((await reviews(issues[0]!)).map((review) => review.body)).toEqual([body]);
  expect((await world.start()).comments.map((comment) => comment.body)).toContain(body);
});

test("what was typed before Merge is saved with an approval", async () => {
  const { issues, reviews, goTo, field, press, sees, page } = await openChanges(["One"], {
    merge: { when: "approved" },
  });
  await goTo("issues/ISO-1");
  await field("Comment on the change").fill("Neat.");
  await press("Merge");
  await sees("ISO-1 is in the merge queue for main.");
  expect(await page.getByText("Nothing changed").count()).toBe(0);
  expect(await reviews(issues[0]!)).toMatchObject([
    { body: "Neat.", review: { verdict: "approve" } },
  ]);
});

test("a diff of 600 files and over 1 MiB is read a part at a time, and says where it stops", async () => {
  const world = await createDeliveryWorld({});
  const lines = (name: string, length: number) =>
    Array.from({ length }, (_, line) => `${name} line ${line} ${"x".repeat(10)}\n`).join("");
  const files = Array.from(
    { length: 598 },
    (_, index) => `src/f${String(index).padStart(3, "0")}.ts`,
  );
  const patch = patchOf(
    {},
    {
      "a.lock": lines("lock", 3_000),
      "a.min.js": `${"m".repeat(50_000)}\n`,
      ...Object.fromEntries(files.map((name) => [name, lines(name, 45)])),
    },
  );
  await world.issue();
  await deliver(world, await world.start(), { head: "big", patch });
  const { page, signIn, sees, card, field, press } = await openWorld(world);
  await signIn("issues/ISO-1");

  await sees("The diff is cut at 1 MiB, so it does not show the whole change.");
  await sees("Show 48,000 more characters");
  await sees("long, so folded");
  const diffed = await page.locator(".file").count();
  expect(diffed).toBeGreaterThan(500);
  expect(await page.locator(".diff-line").count()).toBeLessThan(500);
  await card("Not in the diff")
    .getByText(`(${600 - diffed - 8} hidden)`)
    .waitFor();

  await page.locator(".file", { hasText: "src/f400.ts" }).scrollIntoViewIfNeeded();
  await sees("src/f400.ts line 44");
  await field("Filter by path").fill("F300");
  await sees(`1 of ${diffed} files`);
  await press("Note on line 7");
  await field("Your note on line 7").fill("Here.");
  await press("Request changes");
  await sees("Sent ISO-1 back");
  expect((await world.client.listComments("ISO-1")).items.at(-1)!.body).toContain("src/f300.ts:7");
});

test("a diff that has expired leaves the list of its files", async () => {
  const world = await createDeliveryWorld({});
  await world.issue();
  await world.work(await world.start(), "a", { diffBytes: 10 });
  const { signIn, card } = await openWorld(world);
  await signIn("issues/ISO-1");
  await card("Not in the diff").getByText("The diff has expired").waitFor();
  await card("Not in the diff").getByText("src/a.ts").waitFor();
});

test("Markdown is rendered, and no HTML, script or image gets through", async () => {
  const world = await createDeliveryWorld({});
  const text = [
    "# Title\n\n**bold** and `code`\n\n3. third\n\n| a |\n|---|\n| cell |",
    "<script>alert(1)</script><img src=x onerror=alert(1)><b>raw</b>",
    "![logo](https://images.example/a.png) ![own](icon.svg) ![inline](data:image/png;base64,AAAA)",
    "[js](javascript:alert(1)) [JS](&#x4A;avascript:alert(1)) [page](#token=wl_x) <javascript:alert(1)>",
    "[site](https://example.com/a) notes.md &#x202E;",
  ].join("\n\n");
  await world.issue({ description: text });
  const patch = patchOf({}, { "<i>.txt": "<img src=x>\x1b[31m\u202e\n" });
  await deliver(world, await world.start(), { head: "a", patch, summary: text });
  const { page, signIn, card, follow, sees } = await openWorld(world);
  await signIn("issues/ISO-1");
  await sees("<img src=x>␛[31m<U+202E>");

  for (const name of ["Summary", "Description", "Comments"]) {
    if (name === "Description") await follow("Activity");
    const shown = card(name).locator(".markdown").first();
    await shown.getByRole("cell", { name: "cell" }).waitFor();
    expect(await shown.locator("strong, ol[start='3']").allInnerTexts()).toEqual(["bold", "third"]);
    expect(await shown.innerText()).toMatch(/<script>alert\(1\)<\/script>.*<U\+202E>/s);
    const links = await shown.locator("a").evaluateAll((all) => all.map((each) => each.href));
    expect(links).toEqual(["https://images.example/a.png", "https://example.com/a"]);
  }
  expect(await page.locator("main :is(img, script, b, i, iframe)").count()).toBe(0);
});
