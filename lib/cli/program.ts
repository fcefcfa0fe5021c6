import { createRequire } from "node:module";
import { CommanderError } from "commander";
import { sanitise } from "../model/sanitise.js";
import { CliCommand } from "./command.js";
import * as account from "./commands/account.js";
import * as apply from "./commands/apply.js";
import * as archive from "./commands/archive.js";
import * as attach from "./commands/attach.js";
import * as change from "./commands/change.js";
import * as demo from "./commands/demo.js";
import * as dev from "./commands/dev.js";
import * as dlq from "./commands/dlq.js";
import * as doctor from "./commands/doctor.js";
import * as github from "./commands/github.js";
import * as init from "./commands/init.js";
import * as issue from "./commands/issue.js";
import * as login from "./commands/login.js";
import * as logs from "./commands/logs.js";
import * as mcp from "./commands/mcp.js";
import * as pause from "./commands/pause.js";
import * as pullRequest from "./commands/pull-request.js";
import * as run from "./commands/run.js";
import * as runner from "./commands/runner.js";
import * as secret from "./commands/secret.js";
import * as status from "./commands/status.js";
import * as token from "./commands/token.js";
import * as wake from "./commands/wake.js";
import * as why from "./commands/why.js";
import * as workspace from "./commands/workspace.js";
import { exitCodes } from "./errors.js";
import { printJson, usesColour } from "./output.js";
import { bold, render } from "./text.js";

/** The commands, under the headings and in the order that help shows. */
const groups: Record<string, { register(program: CliCommand): void }[]> = {
  "Start:": [demo, init, dev, doctor],
  "Work:": [issue, wake, logs, run, mcp],
  "Review and merge:": [change],
  "Watch and steer:": [status, why, attach, pause, account, workspace],
  "Operate:": [login, apply, runner, secret, token, dlq, archive],
  "GitHub:": [github, pullRequest],
};

/** Runs a command line, and leaves the result in `process.exitCode`. */
export async function runCli(args: readonly string[]): Promise<void> {
  try {
    await createProgram().parseAsync(args, { from: "user" });
  } catch (error) {
    process.exitCode = await exitCodeOf(error, args.includes("--json"));
  }
}

async function exitCodeOf(error: unknown, json: boolean): Promise<number> {
  if (!(error instanceof CommanderError)) {
    const { reportError } = await import("./report-error.js");
    return reportError(error, json);
  }
  // Commander has already printed its help or its error.
  if (error.exitCode === 0) return exitCodes.ok;
  if (json) printJson({ error: { code: "usage", message: error.message.replace(/^error: /, "") } });
  return exitCodes.usage;
}

export function createProgram(): CliCommand {
  const { version } = createRequire(import.meta.url)("wakelock/package.json");
  const program = new CliCommand("wakelock")
    .description("Wakes coding agents, and gives each run sole use of its issue and its folder.")
    .version(version)
    .exitOverride()
    .configureOutput({
      outputError: (text, write) => write(sanitise(text)),
      getOutHasColors: () => usesColour(process.stdout),
      getErrHasColors: () => usesColour(process.stderr),
    })
    .configureHelp({
      subcommandTerm: (command) => command.name(),
      styleTitle: (title) => render(bold(title), true),
    })
    .showHelpAfterError("Add --help to see the options and examples.")
    .examples(
      "wakelock init && wakelock dev",
      'wakelock issue create "Fix the flaky login test" --wait',
      "wakelock why APP-12",
    );
  for (const [heading, commands] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const command of commands) command.register(program);
  }
  return program.commandsGroup("Help:").helpCommand("help [command]", "show a command's help");
}
