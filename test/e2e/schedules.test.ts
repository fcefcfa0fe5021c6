import { describe, expect, test } from "vitest";
import { install, scripted, stores } from "../support/installation.js";

describe.each(stores)("on %s", (store) => {
  test("a schedule's issue is worked on, and `status` shows each next firing", async () => {
    const issue = { title: "Tidy up", assignee: "coder" };
    const schedules = {
      often: { cron: "*/2 * * * * *", issue },
      yearly: { cron: "30 3 1 7 *", timeZone: "Asia/Tokyo", issue },
    };
    const wl = await install({ store, config: { agents: { coder: scripted("hold") }, schedules } });
    const first = await wl.eventually("a firing", () => wl.starts()[0]);

    const { stdout } = await wl.cli("status");
    expect(stdout).toMatch(/Schedules\n +often +next .*skips while WL-1 is unfinished\n/);
    expect(stdout).toMatch(/yearly +next in .*03:30/);

    wl.release(first);
    await wl.eventually("the next firing", () => wl.starts()[1]);
    expect((await wl.client.listIssues({})).items).toMatchObject([issue, issue]);
  });
});
