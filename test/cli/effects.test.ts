/** Commands say what they did, and say so when that was nothing. */
import { expect, test } from "vitest";
import { storeFile } from "../../lib/cli/dev/store.js";
import { createRunnerClient } from "../../lib/client/runner-client.js";
import { openEmbeddedStore } from "../../lib/embedded/store.js";
import type { Table } from "../../lib/plane/ports/table.js";
import { install, installAsProcess, scripted } from "../support/installation.js";
import { editItem, keyOf, storeConfig } from "../support/stored-items.js";
import { against } from "./wakelock.js";

const config = { agents: { coder: scripted() } };
const unreadable = { agents: { coder: { adapter: "newer" } } };

async function prepare() {
  let table!: Table;
  const wl = await install({
    config,
    runner: false,
    wrapStore(store) {
      table = store.table;
      return store;
    },
  });
  async function says(command: string, code = 0) {
    const result = await against(() => wl)(command.split(" "), { cwd: wl.root });
    expect([command, result.code]).toEqual([command, code]);
    return (result.stdout + result.stderr).replace(/\s+/g, " ");
  }
  return { wl, table, says };
}

test("a command that does nothing says so, and still exits with 0", async () => {
  const { wl, says } = await prepare();
  await says("issue create Work --idempotency-key k");
  const run = await wl.run(await wl.client.getIssue("WL-1"), "deferred");
  expect(await says("issue comment WL-1 @codr --idempotency-key k")).toMatch(
    /Woke coder\. @codr woke nobody.*Did you mean "coder"/,
  );
  await says("wake coder --issue WL-1 --idempotency-key k");
  for (const command of ["issue create Other", "issue comment WL-1 Other", "wake coder"]) {
    expect(await says(`${command} --idempotency-key k`)).toContain("key was used before");
  }
  await says(`run cancel ${run.id}`);
  await says("issue update WL-1 --status done");
  for (const [command, words] of Object.entries({
    [`run cancel ${run.id}`]: "Nothing to cancel",
    "issue comment WL-1 Hello": "Did not wake coder: WL-1 is closed",
    "issue comment WL-1 Stop --interrupt": "Nothing was interrupted",
    "issue update WL-1 --status done": "Nothing changed",
    "issue release WL-1": "Nothing to release",
    "account reopen process-local": "Nothing changed",
    resume: "Nothing to resume",
  })) {
    expect(await says(command)).toContain(words);
  }
});

test("retry takes --fresh, and says when its agent has left the config", async () => {
  const { wl, table, says } = await prepare();
  const { id } = await wl.client.createIssue({
    title: "Work",
    assignee: "coder",
    status: "backlog",
  });
  expect(await says("issue retry WL-1 --fresh")).toContain("Woke coder");
  expect((await table.get(keyOf("memory", `${id}:coder`)))?.data).toContain('"session":null');
  await wl.client.applyConfig({ config: {}, force: true });
  expect(await says("issue retry WL-1", 4)).toContain(
    "Did not wake coder: it is not in the config",
  );
});

test("status shows a runner's shortage, and a list names what it left out", async () => {
  const { wl, table, says } = await prepare();
  await createRunnerClient(wl).sync({
    ...{ protocol: 1, environment: "local", leaseId: crypto.randomUUID(), host: "box" },
    ...{ volume: "box", root: "/data", realPaths: {}, draining: false, running: [] },
    shortage: "The disk that holds /x is full.",
  });
  expect(await says("status")).toMatch(
    /local paused .*box takes no work: The disk that holds \/x is full\./,
  );
  const { id } = await wl.client.createIssue({ title: "Work" });
  await editItem(table, keyOf("issue", id), () => ({ data: "" }));
  expect(await says("issue list")).toContain(`Left out: Item issue#${id}`);
});

test("apply shows a newer version's keys as removed, and replaces a config it cannot read", async () => {
  const { wl, table, says } = await prepare();
  await storeConfig(table, { ...(await wl.client.getConfig()).config, rotas: {} });
  expect(await says("apply")).toContain("- rotas Applied 1 change");
  await storeConfig(table, unreadable);
  expect(await says("apply --reindex")).toMatch(/Applied .*being rebuilt.*cannot be read.*adapter/);
  expect((await wl.client.listAgents()).items).toMatchObject([{ adapter: "process" }]);
});

test("dev starts on a store whose config it cannot read, and replaces that", async () => {
  const wl = await installAsProcess({ config, runner: false });
  await wl.dev.kill();
  const store = openEmbeddedStore(storeFile(wl.data));
  await storeConfig(store.table, unreadable);
  store.close();
  await wl.restart();
  expect((await wl.client.listAgents()).items).toMatchObject([{ adapter: "process" }]);
});
