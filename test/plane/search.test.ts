import { expect, test } from "vitest";
import { collect } from "../../lib/client/client.js";
import { onBothStores } from "../support/stored-items.js";

onBothStores((open) => {
  async function withTitles(...titles: string[]) {
    const world = await open();
    for (const title of titles) await world.issue({ title, status: "backlog" });
    async function search(words: string, query = {}, limit = 2) {
      const list = ({ cursor }: { cursor?: string }) =>
        world.client.listIssues({ search: words, ...query, cursor, limit });
      return (await collect(list)).items.map(({ identifier }) => identifier);
    }
    return { world, search };
  }

  test("a search finds every word, in any order, case and accent, as plain text", async () => {
    const { search } = await withTitles("Fix the Café login", "Login: 100% (.*)", "Logout", "ログ");
    expect(await search("LOGIN")).toEqual(["ISO-2", "ISO-1"]);
    expect(await search(" cafe\tfix ")).toEqual(["ISO-1"]);
    expect(await search("(.*) %")).toEqual(["ISO-2"]);
    expect(await search("iso-3 log")).toEqual(["ISO-3"]);
    expect(await search("ロク ログ")).toEqual(["ISO-4"]);
    expect(await search("login", { status: "done" })).toEqual([]);
  });

  test.each([1, 2, 50])(
    "an identifier's issue comes first, once, in pages of %i",
    async (limit) => {
      const { search } = await withTitles("One", "Follows ISO-1", "Other", "Like iso-1");
      expect(await search("iso-1", {}, limit)).toEqual(["ISO-1", "ISO-4", "ISO-2"]);
      expect(await search("iso-1", { project: "app" }, limit)).toEqual([]);
    },
  );

  test("a run's search stays in its project", async () => {
    const { world } = await withTitles("Secret plan");
    await world.issue({ project: "app", title: "Own plan" });
    const { client } = await world.start();
    expect((await client.listIssues({ search: "plan" })).items).toMatchObject([
      { title: "Own plan" },
    ]);
    expect((await client.listIssues({ search: "ISO-1" })).items).toEqual([]);
  });
});
