import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { createRepository, git } from "../support/scratch.js";
import { createOutside, npm, run } from "./outside.js";

const outside = createOutside();
const clone = outside.folder("clone");
const emptyApp = { "package.json": '{"private": true, "type": "module"}' };
let tarball: string;

beforeAll(async () => {
  git(clone, "clone", resolve("."), ".");
  await npm(clone, "ci");
  const packed = outside.folder("packed");
  await npm(clone, "pack", "--pack-destination", packed);
  tarball = join(packed, readdirSync(packed)[0]!);
});
afterAll(outside.remove);

/** `name@version`, of what the clone's lock file installed. */
function locked(name: string) {
  const manifest = readFileSync(join(clone, "node_modules", name, "package.json"), "utf8");
  return `${name}@${JSON.parse(manifest).version}`;
}

/** Checks the types strictly, the package's own declarations too, and emits JavaScript beside. */
function compile(app: string, file: string, source: string, ...flags: string[]) {
  writeFileSync(join(app, file), source);
  const tsc = join(clone, "node_modules/.bin/tsc");
  return run(app, [tsc, "--strict", "--module", "nodenext", "--types", "node", ...flags, file]);
}

async function newRepository(user: ReturnType<typeof outside.user>) {
  const repository = createRepository(join(outside.folder("work"), "app"));
  await user.wakelock(repository, "init");
  return repository;
}

describe.each([
  {
    source: "npm pack, globally",
    async install(folder: string) {
      await npm(folder, "install", "--global", "--prefix", folder, tarball);
      return { bin: join(folder, "bin"), modules: join(folder, "lib/node_modules") };
    },
  },
  {
    source: "a git URL, into a project",
    async install(folder: string) {
      await npm(folder, "install", `git+${pathToFileURL(clone)}`);
      return { bin: join(folder, "node_modules/.bin"), modules: join(folder, "node_modules") };
    },
  },
])("installed from $source", ({ install }) => {
  let installed: Awaited<ReturnType<typeof install>>;
  beforeAll(async () => {
    installed = await install(outside.folder("install", emptyApp));
  });

  test("the CLI comes without CDK or build tools", () => {
    const folders = [installed.modules, join(installed.modules, "wakelock/node_modules")];
    const names = folders.filter(existsSync).flatMap((folder) => readdirSync(folder));
    expect(names).toContain("commander");
    expect(names.filter((name) => /cdk|constructs|esbuild|typescript/.test(name))).toEqual([]);
  });

  test("it takes under 110 MiB of disk, with its dependencies", async () => {
    const kibibytes = Number.parseInt(await run(installed.modules, ["du", "-sk", "."]), 10);
    console.log(`Installed: ${(kibibytes / 1024).toFixed(1)} MiB`);
    expect(kibibytes / 1024).toBeLessThan(110);
  });

  test("the demo runs to its end with no overlap", async () => {
    const output = await outside.user(installed.bin).wakelock(outside.folder("empty"), "demo");
    expect(output).toMatch(/Overlaps: 0\./);
  });

  test("init, dev and issue create --wait finish a run in a new repository", async () => {
    const user = outside.user(installed.bin);
    const repository = await newRepository(user);
    await user.startDev(repository);
    const output = await user.wakelock(repository, "issue", "create", "Say hello", "--wait");
    expect(output).toContain("Hello from APP-1");
    const issue = await user.wakelock(repository, "issue", "show", "APP-1", "--json");
    expect(JSON.parse(issue).status).toBe("in_review");
    expect(await user.wakelock(repository, "doctor")).toContain("All is well.");
  });

  test("mcp, whose SDK is bundled, answers a tool call", async () => {
    const user = outside.user(installed.bin);
    const cwd = await newRepository(user);
    await user.startDev(cwd);
    const client = new Client({ name: "test", version: "1" });
    onTestFinished(() => client.close());
    const server = { command: "wakelock", args: ["mcp"], cwd, env: user.env };
    await client.connect(new StdioClientTransport(server));
    const { content } = await client.callTool({ name: "list_agents", arguments: {} });
    expect(content).toEqual([{ type: "text", text: expect.stringContaining("hello") }]);
  });

  test("dev serves the dashboard", async () => {
    const user = outside.user(installed.bin);
    const { connectionFile } = await user.startDev(await newRepository(user));
    const dashboard = await fetch(JSON.parse(readFileSync(connectionFile, "utf8")).url);
    expect(await dashboard.text()).toMatch(/^<!doctype html>/i);
  });
});

describe("an app that depends on the package", () => {
  const app = outside.folder("app", emptyApp);
  const user = outside.user(join(app, "node_modules/.bin"));
  beforeAll(() => npm(app, "install", tarball, locked("@types/node")));

  test("calls the API through wakelock/client, with its types", async () => {
    await compile(
      app,
      "client.ts",
      `import { readFileSync } from "node:fs";
      import { ApiError, createClient, type IssueView, WakeRequest } from "wakelock/client";

      const client = createClient(JSON.parse(readFileSync(process.argv[2] ?? "", "utf8")));
      const issue: IssueView = await client.createIssue({ title: "Typed", project: "app" });
      // @ts-expect-error: there is no such priority
      const refusal = await client.updateIssue(issue.id, { priority: "urgent" }).catch((e) => e);
      const wake = WakeRequest.parse({ agent: "hello", issue: issue.identifier });
      console.log(wake.issue, refusal instanceof ApiError && refusal.status);`,
    );
    const { connectionFile } = await user.startDev(await newRepository(user));
    expect(await run(app, ["node", "client.js", connectionFile], user.env)).toBe("APP-1 400\n");
  });

  test("can check a config against wakelock/config.schema.json", async () => {
    const print = "JSON.stringify(require('wakelock/config.schema.json'))";
    const schema = JSON.parse(await run(app, ["node", "--print", print]));
    const isValid = new Ajv2020({ validateFormats: false }).compile(schema);
    const config = readFileSync(join(await newRepository(user), "wakelock.yaml"), "utf8");
    expect(isValid(parse(config))).toBe(true);
    expect(isValid({ agent: {} })).toBe(false);
  });
});

test("a CDK app synthesises the construct, with the bundles that the package ships", async () => {
  const app = outside.folder("cdk", emptyApp);
  await npm(app, "install", tarball, ...["aws-cdk-lib", "constructs", "@types/node"].map(locked));
  await compile(
    app,
    "app.ts",
    `import { App, Stack } from "aws-cdk-lib";
    import { Wakelock, type WakelockProps } from "wakelock/cdk";

    const app = new App({ outdir: "cdk.out" });
    const props: WakelockProps = {};
    new Wakelock(new Stack(app, "Agents"), "Wakelock", props);
    app.synth();`,
    "--skipLibCheck",
  );
  await run(app, ["node", "app.js"], outside.user(app).env);
  const template = JSON.parse(readFileSync(join(app, "cdk.out/Agents.template.json"), "utf8"));
  const resources = Object.values<{ Type: string }>(template.Resources);
  expect(resources.filter(({ Type }) => Type === "AWS::DynamoDB::Table")).toHaveLength(1);
  const bundles = readdirSync(join(app, "cdk.out")).filter((asset) =>
    existsSync(join(app, "cdk.out", asset, "index.mjs")),
  );
  expect(bundles).toHaveLength(5);
  // `cdk init` makes a CommonJS app.
  const required = await run(app, ["node", "--print", "require('wakelock/cdk').Wakelock.name"]);
  expect(required).toBe("Wakelock\n");
});
