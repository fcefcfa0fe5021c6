import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Command } from "commander";
import { expect, test } from "vitest";
import { createProgram } from "../../lib/cli/program.js";
import { Priority } from "../../lib/model/fields.js";
import { IssueStatus } from "../../lib/model/issue.js";
import { Role } from "../../lib/model/operations.js";
import { RunStatus } from "../../lib/model/run.js";
import { programs } from "../../lib/runner/machine/package-files.js";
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

test("starting loads no package but commander", () => {
  const hook = `export function load(url, context, next) {
    if (url.includes("/node_modules/") && !url.includes("/commander/")) throw new Error(url);
    return next(url, context);
  }`;
  const asModule = (source: string) => `data:text/javascript,${encodeURIComponent(source)}`;
  const register = `(await import("node:module")).register(${JSON.stringify(asModule(hook))})`;
  const args = ["--import", asModule(register), programs.cli, "--version"];
  expect(execFileSync(process.execPath, args, { encoding: "utf8" })).toMatch(/^\d+\.\d+\.\d+/);
});
