import { expect, test } from "vitest";
import { createClient } from "../../lib/client/client.js";
import { createWorld } from "../support/world.js";

test.each(["ISO-1/why", "ISO-1?a", "#1", "100%", ".."])(
  "the id %s is refused before a gateway can decode it into another route",
  async (id) => {
    const fetch = () => Promise.reject(new Error("A request was sent"));
    const client = createClient({ url: "http://127.0.0.1", token: "unused", fetch });
    await expect(client.getIssue(id)).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining(`"${id}" is not an id`),
    });
  },
);

test.each(["ISO-1/why", "ISO-1?a", "#1", "100%"])("the API refuses the id %s too", async (id) => {
  const { app, token } = await createWorld();
  const headers = { authorization: `Bearer ${token}` };
  const response = await app.request(`/v1/issues/${encodeURIComponent(id)}`, { headers });
  expect([response.status, (await response.json()).error.code]).toEqual([400, "invalid_request"]);
});
