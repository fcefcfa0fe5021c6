/** The field schemas and checks that the config shares with its table of environment kinds. */
import * as z from "zod";
import { durationPattern, toMs } from "./duration.js";

export const Text = z.string().min(1, "must not be empty");
export const Argv = z.array(z.string(), "must be a list of arguments, such as [npm, run, lint]");

export function duration(least: string, most = "365d"): z.ZodString {
  const advice = "must be a duration with a unit, such as 90s, 2m or 1h";
  return z
    .string(advice)
    .regex(durationPattern, { error: advice, abort: true })
    .refine((text) => toMs(text) >= toMs(least), `must be at least ${least}`)
    .refine((text) => toMs(text) <= toMs(most), `must be at most ${most}`);
}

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
