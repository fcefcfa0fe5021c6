/** Results go to standard output and all else to standard error, so a pipe gets only results. */
import { sanitisedJson } from "../model/sanitise.js";
import { render, type Text, yellow } from "./text.js";

export interface Stream {
  readonly isTTY?: boolean;
  write(text: string): unknown;
}

export interface JsonOption {
  readonly json?: boolean;
}

export function usesColour(stream: Stream): boolean {
  return stream.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== "dumb";
}

export function writeLine(stream: Stream, text: Text): void {
  stream.write(`${render(text, usesColour(stream))}\n`);
}

/** A line of the result. */
export function print(...parts: Text[]): void {
  writeLine(process.stdout, parts);
}

/** A line about the result: progress, a default that was chosen, what to do next. */
export function note(...parts: Text[]): void {
  writeLine(process.stderr, parts);
}

export function warn(...parts: Text[]): void {
  note(yellow("warning: "), parts);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${sanitisedJson(value, 2)}\n`);
}

/** Prints `value` with `--json`, and otherwise what `describe` makes of it. */
export function printResult<T>(options: JsonOption, value: T, describe: (value: T) => Text): void {
  if (options.json) printJson(value);
  else print(describe(value));
}
