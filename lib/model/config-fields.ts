/** The field schemas and checks that the config shares with its table of environment kinds. */
import * as z from "zod";

export const Text = z.string().min(1, "must not be empty");
export const Argv = z.array(z.string(), "must be a list of arguments, such as [npm, run, lint]");

export type Findings = Generator<{ path: string[]; message: string; isError: boolean }>;

export function* error(path: string[], message: string): Findings {
  yield { path, message, isError: true };
}

export function* warning(path: string[], message: string): Findings {
  yield { path, message, isError: false };
}

export function* absolute(path: string[], value: string | undefined): Findings {
  if (value === undefined || value.startsWith("/")) return;
  const fix = "Use `wakelock apply`, which resolves paths against the config file.";
  yield* error(path, `"${value}" must be an absolute path. ${fix}`);
}

/** A program is either looked up on the PATH or named in full. */
export function* runnable(path: string[], argv: readonly string[] | undefined): Findings {
  const program = argv?.[0];
  if (program === "") yield* error(path, "must start with the name of a program.");
  else if (program?.includes("/")) yield* absolute(path, program);
}
