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
