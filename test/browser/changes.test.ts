import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import { expect, onTestFinished, test } from "vitest";
import { createApi } from "../../lib/api/app.js";
import { createDeliveryWorld, verify } from "../support/delivery.js";
import { launchChromium } from "./chromium.js";

const dashboardDirectory = fileURLToPath(new URL("../../dist/dashboard", import.meta.url));

test("a change is followed from the list of what needs a person to its merge", async () => {
  const world = await createDeliveryWorld({ verify, review: {}, merge: { when: "approved" } });
  const issue = await world.changed();
  const { fetch } = createApi(world.plane, { dashboardDirectory });
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const browser = await launchChromium();
  onTestFinished(async () => {
    await browser.close();
    server.close();
  });
  const page = await browser.newPage();
  const card = (name: string) => page.getByRole("region", { name });

  await page.goto(`http://127.0.0.1:${server.address().port}/#token=${world.token}`);
  await card("Needs a person").getByText("1 commit, 1 file, +2 -1, verified.").waitFor();
  await card("Needs a person").getByRole("link", { name: issue.identifier }).click();
  await card("Details").getByText("work → main").waitFor();

  await world.client.createReview(issue.id, { verdict: "approve", body: "Fine." });
  await card("Comments").getByText("approved", { exact: true }).waitFor();
  await card("Details").getByText("verified · approved · in the merge queue").waitFor();

  await world.settle();
  await world.merge(await world.start());
  await card("Details").getByText("merged as").waitFor();
  await card("Runs").getByText("merge queue", { exact: true }).click();
  await page.getByRole("heading", { name: /^Merge / }).waitFor();
  expect(await card("Details").innerText()).not.toMatch(/Agent|Cost|Account/);
});
