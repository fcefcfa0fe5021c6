/**
 * What command files share. Each `commands/NAME.ts` exports `register(program)`, and only declares
 * its flags and help. All of them load on every start, so each loads the code that does the work,
 * in `actions/` or a folder of its own, with `await import()`.
 */
import { Command, Option } from "commander";

export class CliCommand extends Command {
  override createCommand(name?: string): CliCommand {
    return new CliCommand(name);
  }

  /** Adds example command lines to the end of the help. */
  examples(...lines: string[]): this {
    return this.addHelpText("after", `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`);
  }
}

export interface ConnectionOptions {
  readonly url?: string;
  readonly token?: string;
  readonly data?: string;
  /** On a command that takes a config, this also selects the `wakelock dev` instance. */
  readonly config?: string;
}

/** The options of a command that went through `callsApi`. */
export interface ApiFlags extends ConnectionOptions {
  readonly json?: boolean;
}

const connectionFlags = [
  ["--url <url>", "the API (default: WAKELOCK_URL, a running `wakelock dev`, or the saved login)"],
  ["--token <token>", "its token; WAKELOCK_TOKEN keeps it out of `ps`"],
  ["--data <dir>", "the data directory of a running `wakelock dev`"],
] as const;

/** Adds `--url`, `--token` and `--data`, except any that the command already has. */
export function withConnection(command: CliCommand): CliCommand {
  for (const [flags, description] of connectionFlags) {
    const option = new Option(flags, description).helpGroup("Connection:");
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option);
  }
  return command;
}

/** Adds `--json` and the connection's flags. */
export function callsApi(command: CliCommand): CliCommand {
  return withConnection(command.option(...jsonOption));
}

export interface ListOptions extends ApiFlags {
  readonly limit: string;
  readonly all?: boolean;
}

/** `callsApi`, with `--limit` and `--all`. */
export function lists(command: CliCommand): CliCommand {
  const limit = new Option("-n, --limit <count>", "how many to show").default("30", "30");
  return callsApi(command.addOption(limit).option("--all", "show all of them"));
}

export interface WaitOptions extends ApiFlags {
  readonly wait?: boolean;
  readonly timeout?: string;
  readonly failIfBlocked?: boolean;
}

export function timeoutOption(): Option {
  const timeout = new Option("--timeout <duration>", "stop waiting after this long, such as 30m");
  return timeout.implies({ wait: true });
}

/** `callsApi`, with `--wait`, `--timeout` and `--fail-if-blocked`. */
export function canWait(command: CliCommand): CliCommand {
  const ifBlocked = new Option("--fail-if-blocked", "wait, and exit with 8 if the agent gave up");
  return callsApi(
    command
      .option("-w, --wait", "follow the work until the issue rests, and exit with its result")
      .addOption(timeoutOption())
      .addOption(ifBlocked.implies({ wait: true })),
  );
}

export const jsonOption = ["--json", "print the result as JSON"] as const;

export const configOption = [
  "-c, --config <file>",
  "the config (default: wakelock.yaml here or in a folder above)",
] as const;
