/** A URL and its token on disk: `connection.json` of `wakelock dev`, and the saved login. */
import { mkdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod";
import { systemCodeOf } from "../system/os-error.js";
import { writeState } from "./dev/state-file.js";
import { CliError } from "./errors.js";

const Credentials = z.object({
  url: z.url().transform((url) => url.replace(/\/+$/, "")),
  token: z.string().min(1),
});
export type Credentials = z.infer<typeof Credentials>;

export function devConnectionFile(dataDirectory: string): string {
  return join(dataDirectory, "connection.json");
}

export function loginFile(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "wakelock", "login.json");
}

/** Saves the login that commands use when nothing else names an API, and returns its path. */
export async function saveLogin(credentials: Credentials): Promise<string> {
  await writeConnectionFile(loginFile(), credentials);
  return loginFile();
}

/** Writes the file atomically, with mode 0600 from the start. */
export async function writeConnectionFile(file: string, credentials: Credentials): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  writeState(file, Credentials.parse(credentials));
}

/** Undefined if there is no such file. */
export async function readConnectionFile(file: string): Promise<Credentials | undefined> {
  try {
    return Credentials.parse(JSON.parse(await readFile(file, "utf8")));
  } catch (cause) {
    const code = systemCodeOf(cause);
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    // A parser's own message would quote the file, token and all.
    throw new CliError(`Cannot use ${file}: ${code ?? "it is not JSON with a url and a token"}.`, {
      exit: "unreachable",
      hint:
        file === loginFile()
          ? "Remove it, and run `wakelock login` again."
          : "Restart `wakelock dev`, which writes it again. If none is running, remove it.",
    });
  }
}
