import { createInterface } from "node:readline";
import type { Command } from "commander";
import type { Secrets } from "../../runner/secrets.js";
import { examples } from "../command.js";
import { CliError } from "../errors.js";
import { note, print, printJson, printResult, warn } from "../output.js";
import { bold, dim } from "../text.js";

interface Options {
  readonly data?: string;
  readonly json?: boolean;
}

export function register(program: Command): void {
  const secret = program
    .command("secret")
    .description("keep secrets for the agents that run on this machine")
    .addHelpText("after", examples("wakelock secret set GH_TOKEN", "wakelock secret list"));
  const subcommand = (usage: string, description: string) =>
    secret
      .command(usage)
      .description(description)
      .option("--data <dir>", "the data directory of the runner, or of `wakelock dev`")
      .option("--json", "print the result as JSON");

  subcommand("set <name>", "set a secret, typed unseen or read from standard input")
    .addHelpText(
      "after",
      examples("wakelock secret set NPM_TOKEN", "gh auth token | wakelock secret set GH_TOKEN"),
    )
    .action(set);
  subcommand("list", "list the secrets' names")
    .alias("ls")
    .addHelpText("after", examples("wakelock secret list --data /var/lib/wakelock"))
    .action(list);
  subcommand("rm <name>", "remove a secret")
    .alias("remove")
    .addHelpText("after", examples("wakelock secret rm NPM_TOKEN"))
    .action(remove);
}

async function set(name: string, options: Options): Promise<void> {
  const { checkSecretName } = await import("../../runner/secrets.js");
  const { shortestSecret } = await import("../../runner/execution/redaction.js");
  await withSecrets(options, async (secrets, directory) => {
    checkSecretName(name);
    const value = process.stdin.isTTY ? await askUnseen(name) : await readPiped();
    secrets.set(name, value);
    printResult(options, { name }, () => ["Set ", bold(name), dim(` in ${directory}`)]);
    if (value.trim().length < shortestSecret) warn("It is too short to be redacted from logs.");
  });
}

function list(options: Options): Promise<void> {
  return withSecrets(options, (secrets, directory) => {
    const names = secrets.list();
    if (options.json) printJson({ items: names.map((name) => ({ name })), nextCursor: null });
    else if (names.length === 0) note(`There are no secrets in ${directory}.`);
    else print(names.join("\n"));
  });
}

function remove(name: string, options: Options): Promise<void> {
  return withSecrets(options, (secrets, directory) => {
    if (!secrets.remove(name)) {
      const hint = "`wakelock secret list` has their names.";
      throw new CliError(`There is no secret ${name} in ${directory}.`, { exit: "notFound", hint });
    }
    printResult(options, { name }, () => ["Removed ", bold(name)]);
  });
}

async function withSecrets(
  options: Options,
  work: (secrets: Secrets, directory: string) => void | Promise<void>,
): Promise<void> {
  const { openSecrets, SecretError } = await import("../../runner/secrets.js");
  const { runnerDataDirectory } = await import("../runner-data.js");
  const directory = runnerDataDirectory(options.data);
  try {
    await work(openSecrets(directory), directory);
  } catch (error) {
    throw error instanceof SecretError ? new CliError(error.message, { cause: error }) : error;
  }
}

/** The line ending that `echo` adds is dropped. That of a key with many lines is part of it. */
async function readPiped(): Promise<string> {
  const { maxSecretBytes } = await import("../../runner/secrets.js");
  let text = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    text += chunk;
    if (text.length > 2 * maxSecretBytes) break;
  }
  if (text.includes("\uFFFD"))
    throw new CliError("The value is not UTF-8 text. Encode it, as with base64.");
  return text.replace(/^\uFEFF/, "").replace(/^([^\r\n]*)\r?\n$/, "$1");
}

/** With no output stream, the terminal is put in raw mode and nothing is echoed. */
async function askUnseen(name: string): Promise<string> {
  const lines = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`Value of ${name} (not shown): `);
  const value = await new Promise<string>((resolve) => {
    lines.once("line", resolve).once("close", () => resolve(""));
  });
  lines.close();
  note();
  return value;
}
