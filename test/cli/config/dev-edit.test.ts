import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { prepareEdit } from "../../../lib/cli/config/edit-file.js";
import { loadConfig } from "../../../lib/cli/config/load.js";
import { watchConfig } from "../../../lib/cli/dev/config-watch.js";
import { startInstance } from "../../../lib/cli/dev/instance.js";
import { settingKeys as keys } from "../../../lib/model/policy.js";
import { startAwsEndpoint } from "../../support/emulators.js";
import { stores } from "../../support/installation.js";
import { scratchDirectory } from "../../support/scratch.js";
import { until } from "../../support/until.js";

const original = `# Café
agents:
  coder: {adapter: process, command: ['true'], env: {KEY: s3cret, V: 1.10}}

projects:
  app:
    workspace: { cwd: ./app }
    executionWorkspacePolicy: &policy
      defaultMode:   isolated_workspace
      workspaceStrategy: { baseRef: 'main', worktreeParentDir: trees }  # shared
  web:
    workspace: { cwd: ./web }
    executionWorkspacePolicy: *policy
    merge: { push: true, env: { TOKEN: s3cret } }
`;
const verify = { [keys.verifyCommand]: "npm test" };
const withVerify = `${original}    verify:\n      command: npm test\n`;

/** `wakelock dev` without its watcher, so that a test decides when the file is read again. */
async function start(
  root: string,
  { aws = undefined, hasFile = true, data = "data", seed = undefined } = {},
) {
  const path = join(root, "wakelock.yaml");
  const file = await loadConfig(path);
  const logs: string[] = [];
  const note = (message: string) => void logs.push(message);
  const log = { info: note, warn: note, error: note };
  const options = { dataDirectory: join(root, data), port: 0, withRunners: false, aws, seed, log };
  const instance = await startInstance({
    ...options,
    config: file.config,
    file: hasFile ? file : undefined,
  });
  onTestFinished(instance.stop);
  const { client } = instance;
  return {
    client,
    logs,
    path,
    read: () => readFileSync(path, "utf8"),
    settings: async (project: string) => (await client.getPolicy(project)).settings,
    watch: () => onTestFinished(watchConfig(path, instance, log).stop),
    async edit(settings: object, { project = "web", ...more } = {}) {
      const { revision: ifRevision } = await client.getPolicy(project);
      return client.updatePolicy(project, { ifRevision, settings, ...more });
    },
  };
}

function folderWith(content: string | Buffer = original) {
  const root = scratchDirectory();
  writeFileSync(join(root, "wakelock.yaml"), content);
  return root;
}

async function openAws() {
  const aws = await startAwsEndpoint();
  onTestFinished(aws.close);
  return aws;
}

describe.each(stores)("on %s", (store) => {
  test("an edit goes to the file and takes effect, and the file may then undo it", async () => {
    const dev = await start(folderWith(), { aws: store === "aws" ? await openAws() : undefined });
    dev.watch();
    await dev.edit(verify, { dryRun: true });
    expect(dev.read()).toBe(original);
    const { revision } = await dev.edit(verify);
    expect(dev.read()).toBe(withVerify);
    expect(await dev.client.getConfig()).toMatchObject({
      revision,
      config: { projects: { web: { verify: { command: "npm test" } } } },
    });

    writeFileSync(dev.path, original);
    await until(
      "the file to be applied",
      async () => !(await dev.settings("web"))[keys.verifyCommand],
    );
  });
});

test.each([
  ["CRLF", (text: string) => Buffer.from(text.replaceAll("\n", "\r\n"))],
  ["CR", (text: string) => Buffer.from(text.replaceAll("\n", "\r"))],
  ["a byte-order mark", (text: string) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16LE", (text: string) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["UTF-16BE", (text: string) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
])("a file with %s keeps it", async (_, encode) => {
  const dev = await start(folderWith(encode(original)));
  await dev.edit(verify);
  expect(readFileSync(dev.path)).toEqual(encode(withVerify));
});

test.each(["app", "web"])(
  "an edit of %s leaves alone the project that shares its anchor",
  async (project) => {
    const dev = await start(folderWith());
    const other = project === "app" ? "web" : "app";
    const before = await dev.settings(other);
    const { notes } = await dev.edit({ [keys.baseRef]: "next" }, { project });
    expect(await dev.settings(other)).toEqual(before);
    expect(await dev.settings(project)).toMatchObject({
      [keys.baseRef]: "next",
      [keys.worktreeParentDir]: before[keys.worktreeParentDir],
    });
    expect(notes).toEqual(project === "app" ? [expect.stringContaining("&policy")] : []);
    expect(dev.read()).toContain("worktreeParentDir: trees }  # shared");
    expect(dev.read()).not.toContain(dev.path.replace("/wakelock.yaml", ""));
  },
);

test("a link stays a link, its target keeps its mode, and a relative path stays relative", async () => {
  const root = scratchDirectory();
  const target = join(root, "dotfiles", "config.yaml");
  mkdirSync(join(root, "dotfiles"));
  writeFileSync(target, original);
  chmodSync(target, 0o664);
  symlinkSync(target, join(root, "wakelock.yaml"));
  const dev = await start(root);
  const { changes } = await dev.edit({ [keys.worktreeParentDir]: "./other" });
  expect(changes).toMatchObject([{ before: join(root, "trees"), after: join(root, "other") }]);
  expect(readFileSync(target, "utf8")).toContain("worktreeParentDir: ./other\n");
  expect([lstatSync(dev.path).isSymbolicLink(), statSync(target).mode & 0o777]).toEqual([
    true,
    0o664,
  ]);
  expect(readdirSync(join(root, "dotfiles"))).toEqual(["config.yaml"]);
});

test("a comment that was saved meanwhile is kept", async () => {
  const dev = await start(folderWith());
  writeFileSync(dev.path, `# New\n${original}`);
  await dev.edit(verify);
  expect(dev.read()).toBe(`# New\n${withVerify}`);
});

test.each([
  ["has changed", original.replace("'main'", "mine"), "config_file_changed"],
  ["is invalid", original.replace("KEY: s3cret", "KEY: “s3cret”"), "config_file_invalid"],
])("a file that %s is left alone, and none of it is quoted", async (_, text, code) => {
  const dev = await start(folderWith());
  writeFileSync(dev.path, text);
  await expect(dev.edit(verify)).rejects.toMatchObject({
    status: 409,
    code,
    message: expect.not.stringContaining("s3cret"),
  });
  expect(dev.read()).toBe(text);
  expect(await dev.settings("web")).not.toHaveProperty([keys.verifyCommand]);
});

test("a file that is saved between its reading and its writing is left alone", async () => {
  const path = join(folderWith(), "wakelock.yaml");
  const edit = await prepareEdit(await loadConfig(path), [{ path: ["directory"], value: "." }]);
  writeFileSync(path, withVerify);
  expect(edit.save).toThrow("changed meanwhile");
  expect(readFileSync(path, "utf8")).toBe(withVerify);
});

test("a config that was applied from elsewhere is shown, and an edit does not replace it", async () => {
  const dev = await start(folderWith());
  await dev.client.applyConfig({ config: { projects: { web: { verify: { command: "make" } } } } });
  expect((await dev.settings("web"))[keys.verifyCommand]).toBe("make");
  await expect(dev.edit(verify)).rejects.toMatchObject({ code: "config_file_changed" });
});

test("a seeded copy's own branch prefix does not reach the file", async () => {
  const root = folderWith();
  await start(root);
  const copy = await start(root, { data: "copy", seed: { from: join(root, "data"), here: [] } });
  expect((await copy.settings("web"))[keys.branchTemplate]).toBe("{{issue.identifier}}-{{slug}}");
  await copy.edit(verify);
  expect(copy.read()).toBe(withVerify);
  expect((await copy.client.listProjects()).items[1].branchTemplate).toMatch(/^copy-/);
});

test("dev does not overwrite an edit that an installation's table has, until the file has it", async () => {
  const [root, aws] = [folderWith(), await openAws()];
  const deployed = await start(root, { aws, hasFile: false, data: "deployed" });
  await deployed.edit(verify);
  const dev = await start(root, { aws });
  dev.watch();
  await until("the refusal", () => dev.logs.some((line) => line.includes("wakelock config pull")));
  expect(await deployed.settings("web")).toMatchObject(verify);

  writeFileSync(dev.path, `${withVerify}    review: {}\n`);
  await until(
    "the file to be applied",
    async () => (await deployed.settings("web"))[keys.reviewRounds],
  );
});
