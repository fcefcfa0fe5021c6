/** What a proxy, a firewall or a captive portal answers in Wakelock's place. */
import type { Random } from "./random.js";

const statuses = [200, 200, 302, 400, 401, 403, 404, 404, 408, 409, 413, 429, 502];
const bodies = [
  "<html>A proxy's page</html>",
  "",
  JSON.stringify({ message: "Forbidden" }),
  JSON.stringify({ error: { code: "forbidden", message: "A gateway's rule" } }),
];

export function foreignReply(random: Random): Response {
  const reply = new Response(random.pick(bodies), { status: random.pick(statuses) });
  if (random.chance(0.2)) reply.headers.set("retry-after", String(random.pick([1, 5, 600])));
  return reply;
}
