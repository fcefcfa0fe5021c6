/** An installation as a person finds it after a night's work. The test plays every agent. */
import { commit, createDeliveryWorld, inspection, verify } from "../support/delivery.js";
import { agent, exclusiveProject } from "../support/world.js";
import { deliver, patchOf } from "./patches.js";

const cart = (total: string) => `import type { Line } from "./line.js";

export interface Coupon {
  readonly code: string;
  readonly percent: number;
}

${total}

export function isEmpty(lines: Line[]): boolean {
  return lines.length === 0;
}
`;

const before = cart(`export function total(lines: Line[], coupon?: Coupon): number {
  const rate = 1 - (coupon?.percent ?? 0) / 100;
  const prices = lines.map((line) => Math.round(line.cents * line.count * rate));
  return prices.reduce((sum, price) => sum + price, 0);
}`);

const after =
  cart(`/** Rounds once, so that the total does not depend on how the cart is split into lines. */
export function total(lines: Line[], coupon?: Coupon): number {
  const rate = 1 - (coupon?.percent ?? 0) / 100;
  const prices = lines.map((line) => line.cents * line.count);
  return Math.round(prices.reduce((sum, price) => sum + price, 0) * rate);
}`);

const cartTest = `import { expect, test } from "vitest";
import { total } from "../src/cart.js";

test("a coupon is rounded once", () => {
  const lines = Array(3).fill({ cents: 105, count: 1 });
  expect(total(lines, { code: "TEN", percent: 10 })).toBe(284);
});
`;

const summary = `\`total\` rounded each line, so a cart could be a cent off its invoice. It now rounds **once**.

- Added a test with three lines of 1.05
- Refunds use the same function, so they are fixed too`;

const backlog = [
  "Translate the receipt",
  "Retry a payment that timed out, and tell the customer if the second try fails as well",
  "Drop the old search index",
  "Paginate the order history",
];

export const config = {
  accounts: { team: {}, metered: { env: {}, budget: { monthlyUsd: 100 } } },
  environments: { local: { kind: "local", maxConcurrentRuns: 8 } },
  agents: {
    coder: agent({ account: ["team", "metered"], maxConcurrentRuns: 6 }),
    writer: agent({ account: "team" }),
    reviewer: agent({ account: "metered" }),
  },
  projects: {
    shop: { workspace: { cwd: "/src/shop" }, verify },
    site: { ...exclusiveProject, workspace: { cwd: "/src/site" } },
  },
  settings: {},
} as const;

/** With `issues` of 3 there is a change to review, a question and a live run, and no more. */
export async function createMorning(issues: number) {
  const world = await createDeliveryWorld({}, config);
  const { client } = world;
  const create = (title: string, fields = {}) => world.issue({ title, project: "shop", ...fields });
  const start = async (title: string, fields = {}) => {
    const issue = await create(title, fields);
    return { issue, run: await world.start() };
  };
  const small = patchOf({ "src/a.ts": "one\n" }, { "src/a.ts": "two\n" });

  const review = await start("Round a coupon once, on the total", {
    description: "A cart of three items at 1.05 with `TEN` shows 2.85, and its invoice says 2.84.",
  });
  const asking = await start("Expire abandoned carts", { priority: "high" });
  await world.advance("4m");
  await asking.run.client.createComment(asking.issue.id, {
    body: "Should a cart expire after **30 days**, as the privacy page says, or after 7, as `CART_TTL` does?",
  });
  await asking.run.client.updateIssue(asking.issue.id, { status: "blocked" });
  await asking.run.finish({ change: inspection("main", { ahead: 0, filesChanged: 0, files: [] }) });
  await world.advance("2m");
  const branch = "SHOP-1-round-a-coupon-once";
  await deliver(world, review.run, {
    head: "round",
    summary,
    patch: patchOf(
      { "src/cart.ts": before },
      { "src/cart.ts": after, "test/cart.test.ts": cartTest },
    ),
    output: "\x1b[32m✓\x1b[0m test/cart.test.ts (1 test)\n\nTests  48 passed (48)",
    change: {
      ...{ branch, currentBranch: branch },
      commits: [{ id: commit("round"), subject: "Round a coupon once", author: "coder" }],
    },
  });
  let holder = await start("Rewrite the returns page", { project: "site" });

  if (issues > 3) {
    const waiters = [
      await create("Fix the broken links in the footer", { project: "site" }),
      await create("Add a page on delivery times", { project: "site" }),
    ];
    const merging = [];
    for (const title of ["Cache the price list", "Validate postcodes", "Log slow queries"])
      merging.push(await start(title));
    await world.advance("3m");
    for (const { issue, run } of merging) {
      await deliver(world, run, { head: issue.id, patch: small, summary: "Done." });
      await world.advance("1m");
    }
    await holder.run.finish({ summary: "Rewrote it." });
    holder = { issue: waiters[0]!, run: await world.start() };
    for (const { issue } of merging) await client.mergeIssue(issue.id);
    const firstMerge = await world.start();
    await world.advance("2m");
    await world.merge(firstMerge);
    await world.start();

    const failing = await start("Upgrade the payment library");
    const refused = await start("Show stock levels");
    const parked = await start("Describe the gift cards", { assignee: "writer" });
    await world.advance("2m");
    await failing.run.finish({
      ending: { outcome: "failed", code: "process_failed", message: "It exited with code 1." },
    });
    const resetAt = world.now() + 7_200_000;
    const quota = { outcome: "quota", message: "You have reached your limit.", resetAt } as const;
    await parked.run.finish({ ending: quota });
    await refused.run.finish({ ending: quota });
    await world.start();

    const issue = { title: "Update the dependencies", project: "shop", assignee: "reviewer" };
    await client.applyConfig({
      config: { ...config, schedules: { bump: { cron: "*/20 * * * *", issue } } },
    });
    await world.advance("5m");
    await world.startAll();
    await world.advance("2m");
  }

  const made = (await client.listIssues()).items.length;
  for (let index = made; index < issues; index++) {
    const kinds = [
      { project: "site" },
      { status: "backlog" },
      { status: "in_review", assignee: null },
      { blockedBy: [review.issue.id] },
    ];
    await create(`${backlog[index % backlog.length]} (${index})`, kinds[index % kinds.length]);
  }
  await world.runnerApi.appendLog(holder.run.id, {
    leaseId: holder.run.leaseId,
    offset: 0,
    text: "Reading src/footer.html\n\x1b[1mChecking 42 links\x1b(B\x1b[m\n3 are broken\n",
  });
  await world.advance("1m");
  return { world, review: review.issue, asking: asking.issue, run: holder.run };
}
