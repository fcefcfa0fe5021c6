import { existsSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { configFileNames } from "../config/find.js";
import { CliError } from "../errors.js";
import { details, wrap } from "../layout.js";
import { type JsonOption, printResult } from "../output.js";
import { bold, cyan, dim, green, suggest, yellow } from "../text.js";
import { survey } from "./survey.js";
import { agentsOf, configText } from "./template.js";

export async function init(cwd: string, options: JsonOption & { force?: boolean }): Promise<void> {
  const found = await survey(cwd);
  const file = join(found.folder, configFileNames[0]);
  const existing = configFileNames.map((name) => join(found.folder, name)).find(existsSync);
  if (existing !== undefined && !options.force) {
    const hint = "Edit it, or replace it with `wakelock init --force`.";
    throw new CliError(`${existing} already exists.`, { exit: "conflict", hint });
  }
  const backup = existing === undefined ? null : await setAside(existing);
  await writeFile(file, configText(found), { flag: "wx" });

  const { project, hasCommit, provisionCommand, copyFiles, tests, warnings } = found;
  const verify = tests && !tests.obstacle ? tests.command : null;
  const whyNot = tests
    ? `${tests.command} is commented out: ${tests.obstacle}`
    : "no test command was found";
  const agents = agentsOf(found);
  const create = `wakelock issue create "Say hello" --assignee ${agents[0]} --wait`;
  const standIn =
    found.agents.length === 0 && dim(" (a stand-in: no known agent CLI is installed)");
  printResult(options, { file, project, agents, verify, backup, warnings }, () => [
    [green("✓"), " Wrote ", bold(relative(cwd, file)), "\n\n"],
    details([
      ["  Project", project],
      ["  Agents", [agents.join(", "), standIn]],
      ["  Issues work in", hasCommit ? "a git worktree each" : "this folder, one at a time"],
      ["  Copied into each", copyFiles.join(", ") || null],
      ["  Prepared with", provisionCommand ?? null],
      ["  Verified with", verify ?? ["nothing ", dim(`(${whyNot})`)]],
      ["  Old config", backup && relative(cwd, backup)],
    ]),
    warnings.map(({ message, fix }) => [
      "\n\n",
      wrap([message, fix && ["\n", cyan(fix)]], [yellow("!"), " "]),
    ]),
    ["\n\nNext:\n  ", suggest("wakelock dev")],
    ["\n  ", suggest(create), dim("   # in another terminal")],
  ]);
}

async function setAside(file: string, copy = 1): Promise<string> {
  const backup = copy === 1 ? `${file}.bak` : `${file}.${copy}.bak`;
  if (existsSync(backup)) return setAside(file, copy + 1);
  await rename(file, backup);
  return backup;
}
