import type { Issue } from "../model/stored/issue.js";

const maxSlugLength = 48;

/**
 * A slug has only lower-case letters, digits and single hyphens, so any ref or path may hold it.
 */
export function slugOf(title: string): string {
  const words = title
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, maxSlugLength).replace(/-$/, "") ?? "issue";
}

export function branchName(template: string, issue: Issue, agent: string): string {
  const values = new Map([
    ["issue.identifier", issue.identifier],
    ["issue.id", issue.id],
    ["slug", slugOf(issue.title)],
    ["project", issue.project],
    ["agent", agent],
  ]);
  return template.replace(/\{\{\s*(.*?)\s*\}\}/g, (_, name: string) => values.get(name) ?? "");
}
