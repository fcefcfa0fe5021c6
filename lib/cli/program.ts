import { createRequire } from "node:module";
import { Command } from "commander";
import { examples } from "./command.js";
import { harmless } from "./harmless.js";
import { usesColour } from "./output.js";

/** The commands, under the headings and in the order that help shows. */
const groups: Record<string, { register(program: Command): void }[]> = {};

export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)("wakelock/package.json");
  const program = new Command("wakelock")
    .description("Wakes coding agents, and gives each run sole use of its issue and its folder.")
    .version(version)
    .exitOverride()
    .configureOutput({
      outputError: (text, write) => write(harmless(text)),
      getOutHasColors: () => usesColour(process.stdout),
      getErrHasColors: () => usesColour(process.stderr),
    })
    .configureHelp({ styleTitle: (title) => `\x1b[1m${title}\x1b[0m` })
    .showHelpAfterError("Add --help to see the options and examples.")
    .addHelpText(
      "after",
      examples(
        "wakelock init && wakelock dev",
        'wakelock issue create "Fix the flaky login test" --wait',
        "wakelock why APP-12",
      ),
    );
  for (const [heading, commands] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const command of commands) command.register(program);
  }
  return program;
}
