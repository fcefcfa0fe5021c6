import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { unless } from "../../system/os-error.js";

export type Env = Readonly<Record<string, string>>;

/** A process to start. It gets no variable but those of `env`. */
export interface Launch {
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Env;
}

export function searchPathOf(env: Env): string[] {
  return (env.PATH ?? "")
    .split(delimiter)
    .flatMap((path) => (isAbsolute(path) ? [resolve(path)] : []));
}

/** The file that starting `command` would execute. */
export function findProgram(command: string, env: Env, cwd: string): string | undefined {
  const candidates = command.includes("/")
    ? [resolve(cwd, command)]
    : searchPathOf(env).map((directory) => join(directory, command));
  return candidates.find((path) => isFile(path, constants.X_OK));
}

export function isFile(path: string, access = constants.R_OK): boolean {
  const unusable = ["ENOENT", "ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG"];
  return unless(unusable, () => accessSync(path, access) ?? statSync(path).isFile()) ?? false;
}
