import { resolve } from "node:path";
import type { ConnectionOptions } from "./command.js";
import { findConfigFile } from "./config/find.js";
import {
  type Credentials,
  devConnectionFile,
  loginFile,
  readConnectionFile,
} from "./connection-file.js";
import { findDefaultDataDirectory } from "./dev/data-directory.js";
import { CliError } from "./errors.js";

export interface ApiConnection extends Credentials {
  readonly source: "flags" | "environment" | "dev" | "login";
  /** The file that the connection was read from, if any. */
  readonly file?: string;
}

/**
 * The first of: the flags, the environment, a running `wakelock dev`, the saved login. A token is
 * only ever sent to the URL that it came with.
 */
export async function findConnection(options: ConnectionOptions): Promise<ApiConnection> {
  const envUrl = process.env.WAKELOCK_URL || undefined;
  const envToken = process.env.WAKELOCK_TOKEN || undefined;
  const givenUrl = options.url ?? envUrl;
  if (givenUrl === undefined) {
    const stored = await findStored(options);
    return { ...stored, token: checkedToken(options.token ?? envToken ?? stored.token) };
  }
  const url = normalUrl(givenUrl);
  const source = options.url === undefined ? "environment" : "flags";
  const envTokenFits = envUrl === undefined || baseOf(envUrl) === url;
  const token = options.token ?? (envTokenFits ? envToken : undefined);
  if (token !== undefined) return { url, token: checkedToken(token), source };
  for await (const stored of storedConnections(options)) {
    if (baseOf(stored.url) === url) return { ...stored, url };
  }
  throw new CliError(`There is no token for ${url}.`, {
    exit: "denied",
    hint: "Set WAKELOCK_URL and WAKELOCK_TOKEN together, pass --token, or run `wakelock login`.",
  });
}

async function findStored(options: ConnectionOptions): Promise<ApiConnection> {
  for await (const stored of storedConnections(options)) return stored;
  if (options.data !== undefined) {
    throw new CliError(
      `No \`wakelock dev\` is running with its data in ${resolve(options.data)}.`,
      {
        exit: "unreachable",
        code: "no_connection",
        hint: `Start it with \`wakelock dev --data ${options.data}\`.`,
      },
    );
  }
  throw new CliError("Found no Wakelock to talk to.", {
    exit: "unreachable",
    code: "no_connection",
    hint: "Start `wakelock dev`, run `wakelock login`, or set WAKELOCK_URL and WAKELOCK_TOKEN.",
  });
}

async function* storedConnections(options: ConnectionOptions): AsyncGenerator<ApiConnection> {
  const file = devConnectionFile(options.data ?? nearestDataDirectory(options.config));
  const dev = await readConnectionFile(file);
  if (dev) yield { ...dev, source: "dev", file };
  // `--data` selects a dev instance, so it never falls back to the saved login.
  if (options.data !== undefined) return;
  const login = await readConnectionFile(loginFile());
  if (login) yield { ...login, source: "login", file: loginFile() };
}

function nearestDataDirectory(configFile: string | undefined): string {
  return findDefaultDataDirectory(configFile ? resolve(configFile) : findConfigFile(process.cwd()));
}

function baseOf(url: string): string {
  return url.trim().replace(/(\/v1)?\/*$/, "");
}

function normalUrl(given: string): string {
  const url = baseOf(given);
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return url;
  throw new CliError(
    `"${given}" is not the URL of an API: it must start with http:// or https://.`,
  );
}

/** `fetch` refuses other characters too, but with a message that quotes the token. */
function checkedToken(token: string): string {
  if (/^[!-~]+$/.test(token.trim())) return token.trim();
  throw new CliError("The token is empty, or has a space or a stray character. Copy it again.");
}
