/** Fills a `World` with one of everything that an export holds, and reads it back as users see it. */
import { collect, paginate } from "../../lib/client/client.js";
import { createDeliveryWorld, inspection, verify } from "./delivery.js";
import type { World } from "./world.js";

export const awkwardText = 'Ünïcödé 🚀 "quoted"\r\n\u2028\u0000\u001b[31m\\';

export async function createHistory() {
  const world = await createDeliveryWorld({ verify });
  const parent = await world.issue({
    title: "Parent",
    status: "backlog",
    description: awkwardText,
  });
  const changed = await world.issue({
    parent: parent.id,
    executionWorkspacePreference: "isolated_workspace",
  });
  const run = await world.start();
  const { leaseId } = run;
  const chunk = "x".repeat(60_000);
  for (let index = 0; index < 45; index++)
    await world.runnerApi.appendLog(run.id, { leaseId, offset: index * chunk.length, text: chunk });
  await world.runnerApi.appendDiff(run.id, { leaseId, offset: 0, text: "+new" });
  await run.finish({
    change: inspection("a", { diffBytes: 4 }),
    verification: { passed: true, head: inspection("a").head, output: "ok" },
    usage: { costUsd: 1.5, tokens: 900 },
    session: { id: "session-1", adapter: "process", cwd: run.workspace.path, totals: {} },
    summary: awkwardText,
    worktreeMade: true,
  });
  const talked = await world.issue({ project: "app", assignee: null });
  for (let index = 0; index < 45; index++) await world.comment(talked, `Comment ${index}`);
  const dependant = await world.issue({ blockedBy: [changed.id] });
  return { world, parent, changed, talked, dependant, run };
}

export async function exported({ client }: Pick<World, "client">) {
  const entries = [];
  for await (const entry of paginate((cursor) => client.exportRecords({ cursor })))
    entries.push(entry);
  return entries;
}

export async function viewOf({ client }: Pick<World, "client">, name: string) {
  const issue = await client.getIssue(name);
  const comments = await collect((page) => client.listComments(name, page));
  const change = issue.change && [await client.getChange(name), await client.readDiff(name)];
  const runs = (await client.listRuns({ issue: name, status: "succeeded" })).items;
  const logs = await Promise.all(runs.map(({ id }) => client.readLog(id, 2_300_000)));
  return { issue, comments, change, runs, logs };
}
