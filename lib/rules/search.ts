import type { Issue } from "../model/stored/issue.js";

function withoutCaseOrAccents(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();
}

/** Returns a test of whether an issue's identifier and title hold every word of `search`. */
export function matchesSearch(search: string): (issue: Issue) => boolean {
  const words = withoutCaseOrAccents(search).split(/\s+/);
  return ({ identifier, title }) => {
    const text = withoutCaseOrAccents(`${identifier} ${title}`);
    return words.every((word) => text.includes(word));
  };
}
