import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isAlive } from "../support/installation-process.js";
import { createMachine, write } from "../support/site.js";
import { describeWith } from "../support/tools.js";

/** It is unhealthy for its first two requests. */
const server = `
let requests = 0;
require("fs").writeFileSync(process.argv[2], String(process.pid));
require("http").createServer((_, reply) => {
  reply.statusCode = ++requests > 2 ? 200 : 503;
  reply.end(process.env.WAKELOCK_SERVICE_MY_DB_URL);
}).listen(process.env.PORT, "127.0.0.1", () => console.log("listening"));`;

async function prepare() {
  const machine = await createMachine();
  write(machine.checkout, "server.cjs", server);
  const pidOf = (name: string) => Number(readFileSync(join(machine.checkout, name), "utf8"));
  return { ...machine, pidOf };
}

const kind = "shared";
const db = { command: "node server.cjs db" };
const web = { command: "node server.cjs web", readyPath: "/health" };

test("services are ready before the agent, know of earlier ones, and stop with the run", async () => {
  const machine = await prepare();
  const site = await machine.open({ kind, services: { "my-db": db, web } });
  const [first, second] = site.services;
  const reply = await fetch(second!.url);
  expect([reply.status, await reply.text()]).toEqual([200, first!.url]);
  expect(await site.sh("echo $WAKELOCK_SERVICE_WEB_PORT")).toBe(`${second!.port}`);
  await site.close();
  expect(["db", "web"].map(machine.pidOf).map(isAlive)).toEqual([false, false]);
  expect(machine.log()).toContain("listening");
});

test("a service that ends fails the run with its last words, and stops the others", async () => {
  const machine = await prepare();
  const services = { db, web: { command: "echo no such table >&2; exit 1" } };
  await expect(machine.open({ kind, services })).rejects.toMatchObject({
    code: "service_failed",
    message: expect.stringContaining("web ended before it was ready: no such table"),
  });
  expect(isAlive(machine.pidOf("db"))).toBe(false);
});

test("a service that never listens fails the run at its readyTimeout", async () => {
  const machine = await prepare();
  const services = { web: { command: "sleep 600", readyTimeout: "1s" } };
  await expect(machine.open({ kind, services })).rejects.toMatchObject({
    code: "service_failed",
    message: expect.stringContaining("web was not ready within 1s"),
  });
});

describeWith("bubblewrap", "a service in a sandbox", () => {
  test("is confined, and the agent can reach it", async () => {
    const machine = await prepare();
    const command = `test ! -e ${machine.home}/.gitconfig && ${web.command}`;
    const environment = { kind: "sandbox" } as const;
    const site = await machine.open({ kind, environment, services: { web: { ...web, command } } });
    const ask = "fetch(process.env.WAKELOCK_SERVICE_WEB_URL).then((r) => console.log(r.status))";
    expect(await site.sh(`node -e '${ask}'`)).toBe("200");
    await site.close();
    await expect(fetch(site.services[0]!.url)).rejects.toThrow();
  });

  test("is refused where the agent has no network to reach it by", async () => {
    const machine = await prepare();
    const environment = { kind: "sandbox", network: false } as const;
    await expect(machine.open({ kind, environment, services: { web } })).rejects.toThrow(
      "network: false",
    );
  });
});
