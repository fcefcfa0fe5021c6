import { writeFileSync } from "node:fs";
import { join } from "node:path";
import stringWidth from "string-width";
import { afterAll, beforeAll, expect, test } from "vitest";
import {
  type Installation,
  install,
  scripted,
  startInstallation,
} from "../support/installation.js";
import { relay, standIn } from "./stand-in.js";
import { against } from "./wakelock.js";

let wl: Installation;
const cli = against(() => wl);

beforeAll(async () => {
  const config = { agents: { coder: scripted() }, projects: { app: {} } };
  wl = await startInstallation({ config, runner: false });
});
afterAll(() => wl.close());

async function create(...flags: string[]) {
  return (await cli(["issue", "create", "A title", "--json", ...flags])).json();
}

test("an issue goes to the only project and agent, and the command says so", async () => {
  const { code, stdout, stderr } = await cli(["issue", "create", "Fix it"]);
  const [, identifier = ""] = /^Created (APP-\d+): Fix it\n$/.exec(stdout) ?? [];
  expect(code).toBe(0);
  expect(stderr).toContain("In app, the only project. For coder, the only agent.");
  expect(await wl.client.getIssue(identifier)).toMatchObject({ project: "app", assignee: "coder" });
  expect(await create("--no-project", "--no-assignee")).toMatchObject({
    project: null,
    assignee: null,
  });
});

test("among several, the project is this folder's and no agent is guessed", async () => {
  const projects = { web: { workspace: { cwd: "web" } }, api: { workspace: { cwd: "web-api" } } };
  const config = { agents: { a: scripted(), b: scripted() }, projects };
  const several = await install({ config, runner: false });
  const createIn = (cwd: string, ...flags: string[]) =>
    against(() => several)(["issue", "create", "Fix it", "--json", ...flags], { cwd });

  const inside = await createIn(join(several.root, "web-api"));
  expect(inside.json()).toMatchObject({ project: "api", assignee: null });
  expect(inside.stderr).toContain("--assignee takes a or b");
  expect((await createIn(several.root)).json().project).toBeNull();
  expect((await createIn(several.root, "--wait")).code).toBe(2);
  expect((await several.client.listIssues()).items).toHaveLength(2);
});

test.each(["In-Review", "IN_REVIEW", "in review", "inReview"])("%s is a status", async (status) => {
  expect((await create("--status", status)).status).toBe("in_review");
});

test("a description comes from a file or standard input, as Windows may write it", async () => {
  const file = join(wl.root, "spec.md");
  writeFileSync(file, Buffer.from("\ufeffZwölf\r\nlines\r\n", "utf16le"));
  expect((await create("--description-file", file)).description).toBe("Zwölf\nlines");
  const piped = await cli(["issue", "create", "T", "-d", "-", "--json"], {
    stdin: "\ufeffPiped\n",
  });
  expect(piped.json().description).toBe("Piped");
});

function* endless() {
  for (;;) yield Buffer.alloc(65_536, "y");
}

test.each([
  [["--status", "open"], "", 2, /Choose from: backlog, todo/],
  [["--description-file", "missing.md"], "", 2, /missing\.md: ENOENT/],
  [["-d", "a", "--description-file", "b"], "", 2, /not both/],
  [["-d", "-"], Buffer.from([0xe9, 0x20]), 2, /not UTF-8/],
  [["-d", "-"], "x".repeat(65_537), 2, /64 KiB/],
  [["-d", "-"], endless(), 2, /64 KiB/],
  [["--timeout", "soon"], "", 2, /such as 90s/],
  [["--wait", "--status", "backlog"], "", 2, /would never end/],
  [["--token", "wrong"], "", 5, /wakelock doctor/],
])("bad input %j is refused, and creates nothing (%#)", async (flags, stdin, code, complaint) => {
  const result = await cli(["issue", "create", "Refused", ...flags], { stdin });
  expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(complaint) });
  expect((await wl.client.listIssues()).items.map(({ title }) => title)).not.toContain("Refused");
});

test("a write whose reply was lost is sent again, and lands once", async () => {
  const lost = new Set<string>();
  const proxy = await standIn(async (response, request) => {
    const reply = await relay(wl.url, request);
    if (request.method === "GET" || lost.has(request.path)) return reply(response);
    lost.add(request.path);
    return response.destroy();
  });
  const through = against(() => ({ url: proxy.url, token: wl.token }));
  const { id } = (await through(["issue", "create", "Once", "--json"])).json();
  await through(["issue", "comment", id, "Once"]);
  await through(["wake", "coder", "--issue", id]);

  const posts = proxy.requests.filter(({ method }) => method === "POST");
  expect([posts.length, new Set(posts.map(({ body }) => body)).size]).toEqual([6, 3]);
  const { items } = await wl.client.listIssues();
  expect(items.filter(({ title }) => title === "Once")).toMatchObject([{ id, commentCount: 1 }]);
});

test("an update changes only what it names, and can clear a field", async () => {
  const [first, second] = [await create(), await create()];
  const blockers = `${first.identifier},${second.identifier.toLowerCase()}`;
  const issue = await create("--blocked-by", blockers, "--workspace", "shared", "-d", "Kept");
  expect(issue.blockedBy).toEqual([first.id, second.id]);
  const flags = ["--no-blocked-by", "--no-assignee", "--concurrency", "Exclusive", "--json"];
  expect((await cli(["issue", "update", issue.identifier, ...flags])).json()).toMatchObject({
    blockedBy: [],
    assignee: null,
    description: "Kept",
    project: "app",
    executionWorkspaceSettings: {
      mode: "shared_workspace",
      sharedWorkspaceConcurrency: "exclusive",
    },
  });
  expect((await cli(["issue", "update", issue.identifier])).code).toBe(2);
});

test("show has the latest comments, and says how many it left out", async () => {
  const { id, identifier } = await create("--no-assignee");
  for (let n = 1; n <= 11; n++) await wl.client.createComment(id, { body: `Remark ${n}.` });
  await cli(["issue", "comment", identifier, "-"], { stdin: "Remark 12.\n" });
  const { stdout } = await cli(["issue", "show", identifier]);
  expect(stdout).toContain("2 earlier comments left out");
  expect(stdout.match(/(?<=Remark )\d+/g)?.join()).toBe("3,4,5,6,7,8,9,10,11,12");
  expect((await cli(["issue", "show", identifier, "--json"])).json().comments).toHaveLength(12);
});

test("an issue's text neither steers the terminal nor overflows it", async () => {
  const text = `\x1b[2J\x1b]0;owned\x07\u202e${"漢字 ".repeat(60)}`;
  const issue = await wl.client.createIssue({ title: text, description: text });
  await wl.client.createComment(issue.id, { body: text });
  for (const args of [
    ["issue", "list"],
    ["issue", "show", issue.id],
    ["why", issue.id],
  ]) {
    const { stdout } = await cli(args, { columns: 80, env: { NO_COLOR: "1" } });
    expect(stdout).toContain("␛[2J");
    expect(["\x1b", "\x07", "\u202e"].filter((code) => stdout.includes(code))).toEqual([]);
    expect(stdout.split("\n").filter((line) => stringWidth(line) > 80)).toEqual([]);
  }
});

test("a list says when there is more, and --all follows the pages", async () => {
  const parent = await create("--no-assignee");
  for (let n = 0; n < 5; n++) await wl.client.createIssue({ title: "Child", parent: parent.id });
  const smallPages = await standIn(async (response, request) => {
    const path = request.path.replace(/limit=(\d+)/, (_, limit) => `limit=${Math.min(limit, 2)}`);
    (await relay(wl.url, { ...request, path }))(response);
  });
  const list = (...flags: string[]) =>
    cli(["issue", "list", "--parent", parent.id, ...flags], {
      env: { WAKELOCK_URL: smallPages.url },
    });
  const short = await list("-n", "3");
  expect(short.stdout.trim().split("\n")).toHaveLength(4);
  expect(short.stderr).toContain("--all");
  expect((await list("--all", "--json")).json().items).toHaveLength(5);
});

test("an unknown issue exits with 4, and --json has the API's error", async () => {
  const { code, json } = await cli(["issue", "show", "APP-9999", "--json"]);
  expect(code).toBe(4);
  expect(json().error.message).toContain("APP-9999");
});

test("--workspace reuse binds a child to its parent's workspace, whatever it was bound to", async () => {
  const workspace = { cwd: "app" };
  const own = await install({ config: { projects: { app: { workspace } } }, runner: false });
  const run = async (...args: string[]) =>
    (await against(() => own)(["issue", ...args, "--json"])).json().executionWorkspaceId;
  for (const title of ["First", "Second"]) await own.client.createIssue({ title, project: "app" });
  await own.client.createIssue({
    title: "Child",
    parent: "APP-2",
    executionWorkspaceId: "project:app",
  });

  expect(await run("show", "APP-3")).toBe("project:app");
  expect(await run("update", "APP-3", "--workspace", "reuse")).toBe("worktree:app:APP-2");
});

test("one update changes several issues, and a refusal for one spares the others", async () => {
  const [a, b] = [(await create()).identifier, (await create()).identifier];
  const all = await cli(["issue", "update", `${a},${b}`, a.toLowerCase(), "--priority", "high"]);
  expect([all.code, all.stdout.match(/^Updated APP-\d+/gim)?.length]).toEqual([0, 2]);

  const some = await cli(["issue", "update", a, "APP-9999", b, "--parent", a, "--json"]);
  expect(some.code).not.toBe(0);
  expect(some.stderr).toContain("APP-9999");
  expect(some.json()).toMatchObject({
    items: [{ identifier: b, priority: "high" }],
    refused: [{ issue: a }, { issue: "APP-9999", error: { code: "issue_not_found" } }],
  });
});

test("a list can be searched", async () => {
  await cli(["issue", "create", "Mend the zebra crossing"]);
  const found = await cli(["issue", "list", "--search", "Crossing zebra", "--json"]);
  expect(found.json().items).toMatchObject([{ title: "Mend the zebra crossing" }]);
  expect((await cli(["issue", "list", "--search", "okapi"])).stderr).toBe("No issue matches.\n");
});
