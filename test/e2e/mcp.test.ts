/** `wakelock mcp` as a process, under the official client. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { boundedJson, maxResultBytes } from "../../lib/cli/mcp/bounds.js";
import { programs } from "../../lib/runner/machine/package-files.js";
import { install, installAsProcess, scripted, stores } from "../support/installation.js";
import { git, scratchDirectory } from "../support/scratch.js";

const config = {
  agents: { coder: scripted("hold") },
  projects: {
    app: {
      workspace: { cwd: "app" },
      executionWorkspacePolicy: { defaultMode: "isolated_workspace" as const },
    },
    other: { workspace: { cwd: "other" } },
  },
};
const work = { title: "Greet", project: "app", assignee: "coder" };

async function startServer(env: Record<string, string>, ...flags: string[]) {
  const client = new Client({ name: "test", version: "1" });
  const args = [programs.cli, "mcp", ...flags];
  const home = { HOME: scratchDirectory() };
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: { ...home, ...env } }),
  );
  onTestFinished(() => client.close());

  async function attempt(name: string, input: Record<string, unknown> = {}) {
    const { content, isError } = await client.callTool({ name, arguments: input });
    return { isError, texts: (content as { text: string }[]).map(({ text }) => text) };
  }
  async function texts(name: string, input?: Record<string, unknown>) {
    const result = await attempt(name, input);
    expect(result.isError, result.texts.join()).toBeFalsy();
    return result.texts;
  }
  return {
    client,
    texts,
    json: async (name: string, input?: Record<string, unknown>) =>
      JSON.parse((await texts(name, input))[0]!),
    async refusal(name: string, input?: Record<string, unknown>) {
      const result = await attempt(name, input);
      expect(result.isError).toBe(true);
      return result.texts.join(" ");
    },
  };
}

const serverFor = ({ url, token }: { url: string; token: string }) =>
  startServer({ WAKELOCK_URL: url, WAKELOCK_TOKEN: token });

describe.each(stores)("on %s", (store) => {
  test("a client files an issue, follows it, reviews its diff and merges it", async () => {
    const wl = await install({ store, config });
    const mcp = await serverFor(wl);
    const created = await mcp.json("create_issue", work);
    const issue = created.identifier;
    const first = await wl.started(created);
    expect(await mcp.texts("wait_for_issue", { issue, timeoutSeconds: 1 })).toEqual([
      expect.stringContaining(first.runId),
      expect.stringContaining("The work goes on"),
    ]);
    expect((await mcp.json("why", { issue })).steps[0].reason).toBe("running");

    wl.release(first, "echo Hi > hello && git add . && git commit -qm Greet && echo Committed");
    const { change: stale, status } = await mcp.json("wait_for_issue", { issue });
    expect(status).toBe("in_review");
    expect((await mcp.texts("get_log", { run: first.runId.slice(0, 8) }))[0]).toMatch(/Committed/);

    await mcp.json("comment", { issue, body: "Be more formal." });
    const waited = mcp.json("wait_for_issue", { issue });
    wl.release(await wl.started(created, 2), "echo Hello > hello && git commit -qam Formal");
    const { head } = (await waited).change;
    expect(await mcp.texts("get_diff", { issue })).toEqual([
      expect.stringContaining("+Hello\n"),
      expect.stringContaining(head),
    ]);

    for (const tool of ["get_diff", "merge"])
      expect(await mcp.refusal(tool, { issue, head: stale.head })).toContain(head.slice(0, 7));
    await mcp.json("review", { issue, verdict: "approve", head });
    await mcp.json("merge", { issue, head });
    expect((await mcp.json("wait_for_issue", { issue })).status).toBe("done");
    expect(git(join(wl.root, "app"), "show", "main:hello")).toBe("Hello");
  });

  test("a long diff and a long log come in parts that add up to the whole", async () => {
    const wl = await install({ store, config });
    const mcp = await serverFor(wl);
    const issue = await wl.client.createIssue(work);
    const script = `seq -f 'línea € %g' 7000 | tee lines; printf '€%.0s' $(seq 20000) > one-line
      git add . && git commit -qm Lines`;
    wl.release(await wl.started(issue), script);
    const run = await wl.run(issue, "succeeded");

    async function readParts(name: string, input: object) {
      const parts: string[] = [];
      for (let offset: string | undefined = "0"; offset; ) {
        const [part = "", note = ""] = await mcp.texts(name, { ...input, offset: Number(offset) });
        expect(Buffer.byteLength(part)).toBeLessThanOrEqual(maxResultBytes);
        parts.push(part);
        offset = /offset (\d+) for more/.exec(note)?.[1];
      }
      expect(parts.length).toBeGreaterThan(2);
      return parts.join("");
    }
    expect(await readParts("get_diff", { issue: issue.id })).toBe(
      await wl.client.readDiff(issue.id),
    );
    const log = (await wl.client.readLog(run.id)).text;
    expect(await readParts("get_log", { run: run.id })).toBe(log);

    const [end = "", note] = await mcp.texts("get_log", { run: run.id });
    expect(end.slice(-1000)).toBe(log.slice(-1000));
    expect(note).toMatch(/This is cut.*offset 0 for the beginning.*run has ended/);
  });
});

test("a list that is too long for one result is paged, and nothing is skipped", async () => {
  const wl = await install({ config });
  const mcp = await serverFor(wl);
  const { id } = await wl.client.createIssue({ title: "Talk" });
  for (let n = 0; n < 7; n++) await wl.client.createComment(id, { body: "x".repeat(10_000) });
  const pages = [];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await mcp.json("list_comments", { issue: id, cursor });
    pages.push(page.items.map(({ number }: { number: number }) => number));
    cursor = page.nextCursor;
  }
  expect(pages.flat()).toEqual([1, 2, 3, 4, 5, 6, 7]);
  expect(Math.max(...pages.map((page) => page.length))).toBeLessThan(4);
});

test("any other long result has its lists cut, and says so", () => {
  const files = Array.from({ length: 1_000 }, (_, n) => `${n}`.padEnd(100, "x"));
  const [json = "", note] = boundedJson({ head: "abc", commits: [1, 2], files });
  expect(JSON.parse(json)).toEqual({ head: "abc", commits: [1, 2], files: files.slice(0, 250) });
  expect(note).toBe("This is cut: each list stops after 250 items.");
});

test("it has the rights of its token, and a refusal is a tool error in the API's words", async () => {
  const wl = await install({ config });
  const issue = await wl.client.createIssue(work);
  const foreign = await wl.client.createIssue({ title: "Elsewhere", project: "other" });

  const { token } = await wl.client.createToken({ name: "watcher", role: "viewer" });
  const viewer = await serverFor({ url: wl.url, token });
  expect((await viewer.json("list_issues")).items).toHaveLength(2);
  expect(await viewer.refusal("create_issue", work)).toContain("role viewer may not do this");
  expect(await viewer.refusal("get_issue", { issue: "APP-9" })).toContain("APP-9");
  expect(await viewer.refusal("list_issues", { status: "open" })).toContain("in_review");
  expect(await viewer.refusal("review", { issue: "APP-1", verdict: "request_changes" })).toContain(
    "must say which changes are wanted",
  );

  const live = await wl.started(issue);
  wl.release(live, `printf %s "$WAKELOCK_TOKEN" > "$CONTROL/token"; mark told; sleep 600`);
  await wl.eventually("the run's token", () => wl.marks().some(({ event }) => event === "told"));
  const run = await serverFor({
    url: wl.url,
    token: readFileSync(join(wl.control, "token"), "utf8"),
  });
  const comment = await run.json("comment", { issue: issue.identifier, body: "On it." });
  expect(comment.author).toEqual({ type: "agent", name: "coder", runId: live.runId });
  expect(await run.refusal("merge", { issue: issue.id })).toContain("role run may not do this");
  expect(await run.refusal("get_issue", { issue: foreign.id })).toContain("its own project");

  await wl.client.cancelRun(live.runId);
  await wl.run(issue, "cancelled");
  expect(await run.refusal("comment", { issue: issue.id, body: "Late." })).toMatch(/run/i);
  expect((await wl.client.getIssue(issue.id)).commentCount).toBe(1);
});

test("it starts before `wakelock dev` does, and finds it later", async () => {
  const wl = await installAsProcess({ config, runner: false });
  wl.dev.signal("SIGTERM");
  await wl.dev.finished();
  const mcp = await startServer({}, "--data", wl.data);
  expect(await mcp.refusal("list_agents")).toMatch(/No `wakelock dev` is running.*Start it with/);
  await wl.restart();
  expect((await mcp.json("list_agents")).items).toMatchObject([{ id: "coder" }]);
});

test("the manual names each tool, and a schema has its endpoint's fields", async () => {
  const { tools } = await (await startServer({})).client.listTools();
  const manual = readFileSync("docs/mcp.md", "utf8");
  for (const { name } of tools) expect(manual).toContain(`\`${name}\``);
  expect(tools.find(({ name }) => name === "merge")).toMatchObject({
    annotations: { readOnlyHint: false },
    inputSchema: {
      required: ["issue"],
      additionalProperties: false,
      properties: {
        issue: { type: "string" },
        head: { type: "string" },
        auto: { type: "boolean" },
      },
    },
  });
});

test("standard output is only protocol, and the end of input ends it during a wait", async () => {
  const wl = await install({ config, runner: false });
  const { id } = await wl.client.createIssue(work);
  const server = spawn(process.execPath, [programs.cli, "mcp"], {
    env: { WAKELOCK_URL: wl.url, WAKELOCK_TOKEN: wl.token, WAKELOCK_DEBUG: "1" },
  });
  onTestFinished(() => void server.kill());
  const exit = once(server, "exit");
  const send = (id: number, method: string, params: object) =>
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\r\n`);
  const clientInfo = { name: "test", version: "1" };
  send(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  server.stdin.write("not JSON\n");
  send(2, "tools/call", { name: "wait_for_issue", arguments: { issue: id } });
  send(3, "tools/call", { name: "get_diff", arguments: { issue: id } });

  const answered = [];
  for await (const line of createInterface(server.stdout)) {
    answered.push(JSON.parse(line).id);
    if (answered.includes(3)) server.stdin.end();
  }
  expect(answered).toEqual([1, 3]);
  expect(await exit).toEqual([0, null]);
});
