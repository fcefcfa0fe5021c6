/** Helpers for matching a CLI's messages. `anyOf` and `sequence` ignore letter case. */
import { stripVTControlCharacters } from "node:util";

/** One spelling for what varies between versions of a CLI: colours, spaces, quotes and dashes. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[‘’‛ʼ´`′＇]/g, "'")
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(/[\p{Pd}−]/gu, "-")
    .replace(/[^\S\n]+/g, " ")
    .trim();
}

export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "i");
}

export function sequence(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => `(?:${source})`).join(""), "i");
}

/** Matches an HTTP status that is labelled as one, and not any number in a line. */
export function status(codes: string): RegExp {
  const before = `\\b(?:status(?: code)?|http(?:/[\\d.]+)?|error|code|rejected)[ :=("]{1,4}|^`;
  return new RegExp(`(?:${before})(?:${codes})\\b(?![.,]?\\d)`);
}
