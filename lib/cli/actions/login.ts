import { createClient } from "../../client/client.js";
import { type Credentials, saveLogin } from "../connection-file.js";
import { CliError } from "../errors.js";
import { findConnection } from "../find-connection.js";
import { readText } from "../input.js";
import { type JsonOption, printResult, warn } from "../output.js";
import { bold } from "../text.js";
import type { StackOptions } from "./login-stack.js";

interface LoginOptions extends JsonOption, Partial<StackOptions> {
  readonly token?: string;
}

export async function login(options: LoginOptions): Promise<void> {
  const { stack, url } = options;
  if (stack !== undefined) {
    const { withNewAdminToken } = await import("./login-stack.js");
    return withNewAdminToken({ ...options, stack }, (made) => save(made, options));
  }
  const token = await readText("token", options.token, undefined);
  if (url === undefined || token === undefined) {
    throw new CliError("Say where to log in.", {
      hint: "Give --stack NAME if you have AWS credentials for it, or else --url and --token.",
    });
  }
  return save({ url, token }, options);
}

/** Checks the credentials first, so that a working login is never replaced by a broken one. */
async function save(given: Credentials, options: JsonOption): Promise<void> {
  const { url, token } = await findConnection(given);
  const { name, role } = await createClient({ url, token }).getCaller();
  const file = await saveLogin({ url, token });
  printResult(options, { url, name, role, file }, () => [
    `Logged in to ${url} as `,
    bold(name),
    ` (${role}). The token is in ${file}.`,
  ]);
  const overriding = ["WAKELOCK_URL", "WAKELOCK_TOKEN"].find((variable) => process.env[variable]);
  if (overriding) warn(`${overriding} is set, and commands use it before the saved login.`);
}
