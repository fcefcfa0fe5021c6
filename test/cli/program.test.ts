import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { expect, test } from "vitest";
import { createProgram } from "../../lib/cli/program.js";
import { Priority } from "../../lib/model/fields.js";
import { IssueStatus } from "../../lib/model/issue.js";
import { Role } from "../../lib/model/operations.js";
import { RunStatus } from "../../lib/model/run.js";
import { install } from "../support/installation.js";
import { spawnCli } from "../support/installation-process.js";
import { scratchDirectory } from "../support/scratch.js";
import { wakelock } from "./wakelock.js";

function pathsOf(command: Command, path: string[] = []): string[][] {
  return command.commands.flatMap((child) => {
    const own = [...path, child.name()];
    return [own, ...pathsOf(child, own)];
  });
}

const commands = pathsOf(createProgram()).map((path) => path.join(" "));

test.each(commands)("the help of %s has an example, and the manual names it", async (command) => {
  const { code, stdout } = await wakelock([...command.split(" "), "--help"]);
  expect(code).toBe(0);
  expect(stdout.split("Examples:")[1]).toContain(`wakelock ${command}`);
  expect(readFileSync("docs/cli.md", "utf8")).toContain(`\`${command}`);
});

// Help spells these out by itself, since loading the model would slow every start.
test.each([
  ["issue create", [...IssueStatus.options, ...Priority.options]],
  ["run list", RunStatus.options],
  ["token create", Role.options],
])("the help of %s lists every value that the model has", async (command, values) => {
  const { stdout } = await wakelock([...command.split(" "), "--help"]);
  expect(stdout.match(/\w+/g)).toEqual(expect.arrayContaining(values));
});

test("a mistyped command exits with 2 and names the nearest one", async () => {
  const { code, stdout, stderr } = await wakelock(["issue", "craete"]);
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain("Did you mean create?");
});

test("colour is only for a terminal, and NO_COLOR turns it off there", async () => {
  const isColoured = async (surroundings: object) =>
    (await wakelock(["why", "APP-1", "--url", "nowhere"], surroundings)).stderr.includes("\x1b");
  expect(await isColoured({ columns: 80 })).toBe(true);
  expect(await isColoured({})).toBe(false);
  expect(await isColoured({ columns: 80, env: { NO_COLOR: "1" } })).toBe(false);
  expect(await isColoured({ columns: 80, env: { TERM: "dumb" } })).toBe(false);
});

/** The packages that the built CLI imports for this command line, and what it prints. */
async function packagesLoadedBy(args: string[], env = {}) {
  const list = join(scratchDirectory(), "modules");
  const hook = `import { appendFileSync } from "node:fs";
  export function load(url, context, next) {
    appendFileSync(${JSON.stringify(list)}, url + "\\n");
    return next(url, context);
  }`;
  const asModule = (source: string) => `data:text/javascript,${encodeURIComponent(source)}`;
  const register = `(await import("node:module")).register(${JSON.stringify(asModule(hook))})`;
  const nodeOptions = `--import="${asModule(register)}"`;
  const { stdout } = await spawnCli(args, {
    env: { ...env, NODE_OPTIONS: nodeOptions },
  }).finished();
  const installedOrBundled = /(?<=\/node_modules\/)(@[^/]+\/)?[^/]+|mcp\/sdk\.js/g;
  const names = readFileSync(list, "utf8").match(installedOrBundled);
  return { stdout, packages: [...new Set(names)].sort() };
}

test("starting loads no package but commander", async () => {
  expect(await packagesLoadedBy(["--version"])).toEqual({
    stdout: expect.stringMatching(/^\d+\.\d+\.\d+/),
    packages: ["commander"],
  });
});

test("status loads no library of MCP, ACP, cron, Markdown, Kubernetes or AWS", async () => {
  const measureText = "string-width strip-ansi ansi-regex emoji-regex get-east-asian-width".split(
    " ",
  );
  const schedules = { nightly: { cron: "0 3 * * *", issue: { title: "Tidy up" } } };
  const { url, token } = await install({ config: { schedules }, runner: false });
  expect(await packagesLoadedBy(["status"], { WAKELOCK_URL: url, WAKELOCK_TOKEN: token })).toEqual({
    stdout: expect.stringContaining("nightly"),
    packages: [...measureText, "commander", "zod"].sort(),
  });
});
