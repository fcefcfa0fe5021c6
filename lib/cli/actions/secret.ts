import { createInterface } from "node:readline";
import { shortestSecret } from "../../runner/logs/redaction.js";
import {
  checkSecretName,
  maxSecretBytes,
  openSecrets,
  SecretError,
  type Secrets,
} from "../../runner/machine/secrets.js";
import { CliError } from "../errors.js";
import { note, print, printJson, printResult, warn } from "../output.js";
import { runnerDataDirectory } from "../runner-data.js";
import { bold, dim } from "../text.js";

export interface SecretOptions {
  readonly data?: string;
  readonly json?: boolean;
}

export async function setSecret(name: string, options: SecretOptions): Promise<void> {
  await withSecrets(options, async (secrets, directory) => {
    checkSecretName(name);
    const value = process.stdin.isTTY ? await promptWithoutEcho(name) : await readPiped();
    secrets.set(name, value);
    printResult(options, { name }, () => ["Set ", bold(name), dim(` in ${directory}`)]);
    if (value.trim().length < shortestSecret) warn("It is too short to be redacted from logs.");
  });
}

export function listSecrets(options: SecretOptions): Promise<void> {
  return withSecrets(options, (secrets, directory) => {
    const names = secrets.list();
    if (options.json) printJson({ items: names.map((name) => ({ name })), nextCursor: null });
    else if (names.length === 0) note(`There are no secrets in ${directory}.`);
    else print(names.join("\n"));
  });
}

export function removeSecret(name: string, options: SecretOptions): Promise<void> {
  return withSecrets(options, (secrets, directory) => {
    if (!secrets.remove(name)) {
      const hint = "`wakelock secret list` has their names.";
      throw new CliError(`There is no secret ${name} in ${directory}.`, { exit: "notFound", hint });
    }
    printResult(options, { name }, () => ["Removed ", bold(name)]);
  });
}

async function withSecrets(
  options: SecretOptions,
  work: (secrets: Secrets, directory: string) => void | Promise<void>,
): Promise<void> {
  const directory = runnerDataDirectory(options.data);
  try {
    await work(openSecrets(directory), directory);
  } catch (error) {
    throw error instanceof SecretError ? new CliError(error.message, { cause: error }) : error;
  }
}

/** Drops the newline that `echo` adds to a single line. A multi-line key keeps its last one. */
async function readPiped(): Promise<string> {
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
async function promptWithoutEcho(name: string): Promise<string> {
  const lines = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`Value of ${name} (not shown): `);
  const value = await new Promise<string>((resolve) => {
    lines.once("line", resolve).once("close", () => resolve(""));
  });
  lines.close();
  note();
  return value;
}
