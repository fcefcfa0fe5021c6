import ansiRegex from "ansi-regex";
import { sanitise } from "../model/sanitise.js";

const escapeSequence = ansiRegex();

/**
 * A program's output without its colours, cursor codes and link markup. Each line is cleaned by
 * itself, so that an unterminated sequence cannot hide the lines after it.
 */
export function plainText(output: string): string {
  return sanitise(output.replace(/[^\n]+/g, (line) => line.replace(escapeSequence, "")));
}
